"""Pages and list calls with 1,000 stored runs, and with 100,000."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from statistics import median

import httpx

from benchmarks import workloads
from benchmarks.client import TEAM, body_of, save_team
from tests.support.server import Server
from tests.support.stub import Stub

SIZES = (1_000, 100_000)
REPEATS = 31
OLD_RUNS = 500
WORDS = ["invoice", "audit", "migrate", "review", "contract", "launch", "pricing", "incident", "report", "hiring"]
SEARCHES = ["q=contract", "q=4242", "q=zq", "q=e", "q=c%2B%2B", "q=quarterly", "q=legacy"]
FILTERS = ["", *SEARCHES, "status=error", "team=team-3", "person=admin", "metadata=customer%3D7"]
PAGES = [
    "/",
    "/runs/{id}",
    "/teams",
    f"/teams/{TEAM}",
    "/plans",
    "/inbox",
    "/evals",
    "/settings/status",
    "/settings/audit",
]
CALLS = ["/runs/{id}", "/teams", "/approvals", "/evalsets"]
COPIED = (
    "started_by_id, idempotency_key, request_hash, parent_id, root_id, relation, background, routing, output, "
    "input_tokens, output_tokens, usage_estimated, cost, task_count, tasks_ended, last_seq, worker, epoch, crashes"
)


def measure(server: Server, stub: Stub) -> Iterator[tuple[str, str]]:
    """A server of each size, asked in turn, so that a slow spell of the machine falls on both."""
    with ExitStack() as stack:
        larger = Server(stack.enter_context(tempfile.TemporaryDirectory()), stub, server.postgres)
        stack.callback(larger.close)
        both = [_filled(each, size, stack) for each, size in zip((server, larger), SIZES, strict=True)]
        paths = [*PAGES, *(f"/api/v1{call}" for call in CALLS)]
        for path in paths + [f"{prefix}/runs?{query}" for prefix in ("", "/api/v1") for query in FILTERS]:
            pairs = [[_milliseconds(client, path.format(id=run)) for client, run in both] for _ in range(REPEATS)]
            few, many = map(median, zip(*pairs, strict=True))
            yield path, f"{few:.1f} ms and {many:.1f} ms: {many / few:.2f} times"


def _filled(server: Server, size: int, stack: ExitStack) -> tuple[httpx.Client, str]:
    save_team(server, workloads.AGENTS)
    run_id = server.run(body_of(workloads.build("chain10")))["id"]
    _store_copies(server, run_id, range(size))
    cookies = {"sessionid": server.credentials("admin")[1]}
    client = httpx.Client(base_url=server.url, headers=server.api.headers, cookies=cookies, trust_env=False)
    return stack.enter_context(client), run_id


def _milliseconds(client: httpx.Client, path: str) -> float:
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000


def _store_copies(server: Server, run_id: str, numbers: range) -> None:
    """Rows like that of a real run, a minute apart going back. A filter finds as much at both sizes."""
    rng, now = random.Random(numbers.start), datetime.now(UTC)
    rows = []
    for number in numbers:
        moment = now - timedelta(minutes=number + 1)
        identity = f"{int(moment.timestamp() * 1e6):014x}{number:018x}"
        title = f"{' '.join(rng.sample(WORDS, 4))} {4242 if number == 500 else 10**6 + number * 10}"
        title += " quarterly" * (number % 25 == 0) + " legacy" * (number >= numbers.stop - OLD_RUNS)
        status = "error" if number % 10 == 0 else "ok"
        values = (identity, f"team-{number % 8}", title, status, f'{{"customer": {number % 12}}}')
        rows.append("({})".format(", ".join(f"'{value}'" for value in (*values, f"{moment:%Y-%m-%d %H:%M:%S}"))))
    as_json, as_time = ("::jsonb", "::timestamptz") if server.postgres else ("", "")
    for start in range(0, len(rows), 5000):
        server.sql(
            f"WITH given (a, b, c, d, e, f) AS (VALUES {', '.join(rows[start : start + 5000])}) "
            "INSERT INTO runs_run (id, team_name, title, status, metadata, created_at, started_at, ended_at, "
            f"{COPIED}) "
            f"SELECT a, b, c, d, e{as_json}, f{as_time}, f{as_time}, f{as_time}, {COPIED} FROM given, runs_run "
            "WHERE runs_run.id = %s",
            [run_id],
        )
    if server.postgres:
        server.sql("VACUUM ANALYZE")
