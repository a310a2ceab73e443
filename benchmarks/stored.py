"""Pages and list calls with 1,000 stored runs, and with 100,000."""

import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import httpx

from benchmarks import workloads
from benchmarks.client import TEAM, body_of, median_of, save_team
from tests.support.server import Server
from tests.support.stub import Stub

SIZES = (1_000, 100_000)
REPEATS = 31
WORDS = ["invoice", "audit", "migrate", "review", "contract", "launch", "pricing", "incident", "report", "hiring"]
FILTERS = ["", "q=contract", "q=4242", "status=error", "team=team-3", "person=admin", "metadata=customer%3D7"]
PAGES = ["/", "/teams", f"/teams/{TEAM}", "/plans", "/inbox", "/evals", "/settings/status", "/settings/audit"]
CALLS = ["/teams", "/approvals", "/evalsets"]
COPIED = (
    "started_by_id, idempotency_key, request_hash, parent_id, root_id, relation, background, routing, output, "
    "input_tokens, output_tokens, usage_estimated, cost, task_count, tasks_ended, last_seq, worker, epoch, crashes"
)


def measure(server: Server, stub: Stub) -> Iterator[tuple[str, str]]:
    save_team(server, workloads.AGENTS)
    run_id = server.run(body_of(workloads.build("chain10")))["id"]
    paths = [*PAGES, f"/runs/{run_id}", *(f"/api/v1{call}" for call in [*CALLS, f"/runs/{run_id}"])]
    paths += [f"{prefix}/runs?{query}" for prefix in ("", "/api/v1") for query in FILTERS]
    cookies, times = {"sessionid": server.credentials("admin")[1]}, []
    with httpx.Client(base_url=server.url, headers=server.api.headers, cookies=cookies, trust_env=False) as client:
        for before, size in zip((0, *SIZES), SIZES, strict=False):
            _store_copies(server, run_id, range(before, size))
            times.append({path: median_of(REPEATS, lambda path=path: _milliseconds(client, path)) for path in paths})
    for path in paths:
        few, many = (each[path] for each in times)
        yield path.replace(run_id, "{id}"), f"{few:.1f} ms and {many:.1f} ms: {many / few:.2f} times"


def _milliseconds(client: httpx.Client, path: str) -> float:
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000


def _store_copies(server: Server, run_id: str, numbers: range) -> None:
    """Rows like that of a real run, a minute apart going back. Every filter has a full page at both sizes."""
    rng, now = random.Random(numbers.start), datetime.now(UTC)
    rows = []
    for number in numbers:
        moment = now - timedelta(minutes=number + 1)
        identity = f"{int(moment.timestamp() * 1e6):014x}{number:018x}"
        title = f"{' '.join(rng.sample(WORDS, 4))} {4242 if number == 500 else 10**6 + number * 10}"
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
