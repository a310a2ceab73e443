"""The pages and calls that write, import or export, and the commands: on small data, and on data near the limits."""

import json
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

import httpx

from benchmarks.stored import WORDS
from common.documents import write_yaml
from tests.support.server import Server
from tests.support.stub import Stub

T = TypeVar("T")

SHARES = (0.01, 1)
LARGE = {
    "agents": 100,
    "planned": 5000,
    "reviewed": 1000,
    "run": 1000,
    "files": 100,
    "cases": 50_000,
    "samples": 1000,
    "entries": 1000,
}
CSRF = "x" * 32
POLICY = {"metrics": {"exact": {"min": 0}, "toolCallSuccess": {"min": 1}}, "baseline": {"maxRegression": 1}}


class Timer:
    """Acts as an admin would, by page, API and command, and keeps the seconds that each act took."""

    def __init__(self, server: Server, stub: Stub, folder: Path) -> None:
        self.server, self.stub, self.folder, self.seconds = server, stub, folder, defaultdict[str, list[float]](list)
        cookies = {"sessionid": server.credentials("admin")[1], "csrftoken": CSRF}
        headers = {"X-CSRFToken": CSRF}
        self.browser = httpx.Client(base_url=server.url, cookies=cookies, headers=headers, timeout=180, trust_env=False)

    def timed(self, name: str, act: Callable[[], T]) -> T:
        began = perf_counter()
        result = act()
        self.seconds[name].append(perf_counter() - began)
        return result

    def api(self, name: str, method: str, path: str, body: Any = None, **more: Any) -> httpx.Response:
        request = self.server.api.build_request(method, path, json=body, **more)
        response = self.timed(f"API: {name}", lambda: self.server.api.send(request))
        assert response.is_success, response.text[:1000]
        return response

    def page(self, name: str, path: str, form: Any = None, **more: Any) -> httpx.Response:
        request = self.browser.build_request("GET" if form is None else "POST", path, data=form, **more)
        response = self.timed(f"Page: {name}", lambda: self.browser.send(request))
        assert not response.is_error, f"{path} answered {response.status_code}"
        return response

    def command(self, name: str, *arguments: object, **more: Any) -> None:
        ran = self.timed(f"omaweb {name}", lambda: self.server.command(*arguments, cwd=self.folder, **more))
        assert ran.returncode == 0, ran.stderr


def measure(server: Server, stub: Stub) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        timer = Timer(server, stub, Path(folder))
        with timer.browser:
            for share in SHARES:
                sizes = {name: max(2, round(size * share)) for name, size in LARGE.items()}
                yield "Sizes", ", ".join(f"{size:,} {name}" for name, size in sizes.items())
                for scene in SCENES:
                    scene(timer, f"of-{sizes['cases']}", sizes)
    for name, (small, large) in timer.seconds.items():
        yield name, f"{small * 1000:,.0f} ms and {large * 1000:,.0f} ms"


def teams(timer: Timer, name: str, sizes: dict[str, int]) -> None:
    agents = [
        {"name": f"agent-{n}", "provider": "openai", "model": "stub", "systemPrompt": _prose(n, 40, 10)}
        for n in range(sizes["agents"])
    ]
    timer.api("save a team", "POST", "/teams", {"name": name, "agents": agents})
    timer.page("a team", url := f"/teams/{name}")
    timer.page("an agent's form", f"{url}/agent?name=agent-1")
    timer.page("remove an agent", f"{url}/agent/remove", {"agent": "agent-1"})
    file = timer.page("export a team as YAML", f"{url}/export.yaml").content
    edited = {"file": ("team.yaml", file.replace(b"hiring audit", b"audit"))}
    timer.page("import a team as YAML", "/teams/-/import", {"replace": "on"}, files=edited)
    timer.page("compare a team's versions", f"{url}/versions")
    timer.page("restore a team's version", f"{url}/versions/1/restore", {})
    timer.page("move a team to another model", f"{url}/provider", {"provider": "openai", "model": "other"})


def plans(timer: Timer, name: str, sizes: dict[str, int]) -> None:
    body = {"name": name, "team": name, "tasks": _tasks(sizes["planned"], sizes["agents"])}
    tasks = timer.api("save a plan", "POST", "/plans", body).json()["plan"]["tasks"]
    form = {"name": f"{name}-copy", "team": name, "tasks": json.dumps(tasks)}
    timer.page("check a plan", "/plans/check", form)
    timer.page("a plan's editor", url := timer.page("save a plan", "/plans/new", form).headers["location"])
    file = timer.api("export a plan as YAML", "GET", f"/plans/{name}/export?format=yaml").content
    timer.page("import a plan as YAML", "/plans/import", {"team": name}, files={"file": ("plan.yaml", file)})
    timer.page("delete a plan", f"{url}/delete", {})


def approvals(timer: Timer, name: str, sizes: dict[str, int]) -> None:
    body = {"team": name, "tasks": _tasks(sizes["reviewed"], sizes["agents"]), "options": {"approvals": {"plan": True}}}
    timer.server.wait(run := timer.api("start a task list", "POST", "/runs", body).json()["id"])
    [request] = timer.api("list a run's requests", "GET", f"/approvals?run={run}").json()["items"]
    url, tasks = f"/inbox/{request['id']}", request["content"]["tasks"]
    timer.page("a plan to approve", url)
    timer.page("a request's editor", f"{url}/edit")
    timer.page("edit a plan to approve", f"{url}/edit", {"tasks": json.dumps(tasks[:-1])})
    path = f"/approvals/{request['id']}"
    edit = {"requestHash": timer.api("read a request", "GET", path).json()["requestHash"], "tasks": tasks}
    edited = timer.api("edit a plan to approve", "POST", f"{path}/edit", edit).json()
    timer.page("a plan edited twice", url)
    timer.command("approvals show", "approvals", "show", request["id"])
    timer.page("approve a plan", f"{url}/decision", {"decision": "approve", "requestHash": edited["requestHash"]})
    timer.api("cancel a run", "POST", f"/runs/{run}/cancel")
    timer.server.wait(run)


def runs(timer: Timer, name: str, sizes: dict[str, int]) -> None:
    files = [("files", (f"{n}.bin", random.randbytes(500_000))) for n in range(sizes["files"])]
    attached = timer.api("upload files of 500 kB", "POST", "/files", files=files).json()
    body = {"team": name, "tasks": _tasks(sizes["run"], sizes["agents"]), **attached}
    ended = timer.server.wait(timer.api("start with attachments", "POST", "/runs", body).json()["id"])
    path, fork = f"/runs/{ended['id']}", {"task": ended["tasks"][-1]["id"], "output": "Changed."}
    timer.page("a run's files", f"{path}/files")
    timer.api("download a file", "GET", f"{path}/files/1.bin")
    timer.api("download a workspace", "GET", f"{path}/files.zip")
    timer.api("export a run's plan", "GET", f"{path}/plan")
    timer.api("preview a fork", "POST", f"{path}/fork/preview", fork)
    timer.server.wait(timer.api("fork a run", "POST", f"{path}/fork", fork).json()["id"])
    timer.server.wait(timer.api("replay a run", "POST", f"{path}/replay").json()["id"])
    timer.api("delete a run", "DELETE", path)


def eval_sets(timer: Timer, name: str, sizes: dict[str, int]) -> None:
    timer.api("save an eval set", "POST", "/evalsets", {"name": name, "version": "1", "cases": _cases(sizes["cases"])})
    timer.api("read an eval set", "GET", path := f"/evalsets/{name}")
    for ending in ("json", "jsonl", "csv", "yaml"):
        file = timer.api(f"export an eval set as {ending}", "GET", f"{path}/export?format={ending}").content
        upload = {"data": {"name": f"{name}-{ending}"}, "files": {"file": (f"cases.{ending}", file)}}
        timer.api(f"import an eval set as {ending}", "POST", "/evalset-files", **upload)
    gate = timer.api("start an eval", "POST", "/gates", {"evalSet": name, "team": name, "policy": POLICY}).json()["id"]
    timer.api("cancel an eval", "POST", f"/gates/{gate}/cancel")
    timer.server.api.get(f"/gates/{gate}", params={"wait": 60})
    [(key,)] = timer.server.sql("SELECT id FROM evals_evalset WHERE name = %s", [name])
    timer.page("search a set's cases", f"/evals/sets/{key}/cases?q=absent")
    timer.page("edit a case of a used set", f"/evals/sets/{key}/case?id=c1", {"id": "c1", "input": "Ticket"})
    timer.api("delete an eval set", "DELETE", path)


def gates(timer: Timer, name: str, sizes: dict[str, int]) -> None:
    cases, policy = timer.folder / f"gated-{name}.json", timer.folder / "policy.json"
    cases.write_text(json.dumps(_cases(sizes["samples"])))
    policy.write_text(json.dumps(POLICY))
    timer.stub.script([{"replies": [{"text": "audit"}]}])
    asked = ["--set", cases, "--team", name, "--agent", "agent-0", "--policy", policy, "--concurrency", 50]
    timer.command("gate", "gate", *asked)
    path = f"/gates/{timer.server.api.get('/gates').json()['items'][0]['id']}"
    report = timer.api("a report as json", "GET", f"{path}/report").json()
    for kind in ("markdown", "junit"):
        timer.api(f"a report as {kind}", "GET", f"{path}/report?format={kind}")
    timer.api("judge a report", "POST", "/gates/verdict", {"report": report, "baseline": report, "policy": POLICY})
    again = {"policy": POLICY, "baseline": report, "scorers": [{"type": "exact", "value": "audit"}]}
    gate = timer.api("score again", "POST", f"{path}/rescore", again).json()["id"]
    timer.api("wait for those scores and their comparison", "GET", f"/gates/{gate}/check?wait=170")
    timer.page("the cases that got better", f"/evals/gates/{gate}?show=better")


def administration(timer: Timer, name: str, sizes: dict[str, int]) -> None:
    timer.page("invite a person", "/settings/people/new", {"username": name, "roles": ["viewer"]})
    timer.page("make a token", "/settings/tokens", {"name": name})
    timer.page("export the audit log", "/settings/audit/export")
    for words in ("--help", "run --help", "gate --help", "approvals list"):
        timer.command(words, *words.split())
    timer.command("run --detach", "run", "Say hello.", "--team", name, "--detach")
    timer.command("run", "run", "Say hello.", "--team", name)
    for command in ("token", "password-link"):
        timer.command(command, command, name)
    timer.command("worker-health", "worker-health")
    timer.command("backup", "backup", f"{name}.zip")
    empty = {"OMAWEB_DATA_DIR": str(timer.folder / name)}
    if timer.server.postgres:
        empty["OMAWEB_DATABASE_URL"] = timer.server.postgres.new_database()
    timer.command("restore", "restore", f"{name}.zip", env=empty)
    timer.command("prune", "prune", "--days", 0)


def settings(timer: Timer, name: str, sizes: dict[str, int]) -> None:
    """Each has `entries` of whatever it lists. The first save is by API where there is one, and the second by page."""
    numbers, price = range(sizes["entries"]), {"input": 1, "output": 2}
    models = [f"model-{n}" for n in numbers]
    provider = {"name": name, "baseURL": timer.stub.url, "models": models, "prices": dict.fromkeys(models, price)}
    timer.api("save a provider", "POST", "/providers", {**provider, "apiKey": "stub-key"})
    [(key,)] = timer.server.sql("SELECT id FROM teams_provider WHERE name = %s", [name])
    form = {f"prices-{n}-{field}": value for n in numbers for field, value in {**price, "model": models[n]}.items()}
    form |= {"prices-TOTAL_FORMS": len(models), "prices-INITIAL_FORMS": len(models), "models": "\n".join(models)}
    form |= {
        "base_url": timer.stub.url,
        "response_format": "none",
        "max_tokens_field": "none",
        "thinking_field": "none",
    }
    timer.page("a provider's form", url := f"/settings/providers/{key}")
    assert timer.page("save a provider", url, form).is_redirect

    origins = [f"https://{name}-{n}.invalid" for n in numbers]
    connector = {"name": name, "kind": "http", "origins": origins, "headers": {"Authorization": "Bearer made-up"}}
    timer.api("save a connector", "POST", "/connectors", connector)
    timer.page("save a connector", f"/settings/connectors/{name}", {"origins": "\n".join(origins[1:])})

    url, paused = "/settings/notifications/new", {"requests": "on", "endings": "all"}
    recipients = "\n".join(f"person-{n}@example.invalid" for n in numbers)
    timer.page("save an email destination", f"{url}/email", {**paused, "name": name, "recipients": recipients})
    timer.page("save a webhook", f"{url}/webhook", {**paused, "name": f"hook-{name}", "new_url": origins[0]})

    policy = {"thresholds": [{"scorer": "exact", "metric": "avg", "min": 0.5, "tag": f"t{n}"} for n in numbers]}
    timer.api("save a policy", "POST", "/policies", {"name": name, "policy": policy})
    timer.page("save a policy as YAML", "/evals/policies/new", {"name": f"{name}-yaml", "source": write_yaml(policy)})


SCENES = [teams, plans, approvals, runs, eval_sets, gates, administration, settings]


def _prose(seed: int, lines: int, words: int) -> str:
    rng = random.Random(seed)
    return "\n".join(" ".join(rng.choices(WORDS, k=words)) for _ in range(lines))


def _tasks(count: int, agents: int) -> list[dict[str, Any]]:
    rng = random.Random(count)
    return [
        {
            "title": f"Step {n}",
            "description": _prose(n, 3, 10),
            "assignee": f"agent-{n % agents}",
            "dependsOn": [f"Step {parent}" for parent in rng.sample(range(n), min(n, 2))],
        }
        for n in range(count)
    ]


def _cases(count: int) -> list[dict[str, Any]]:
    return [
        {"id": f"c{n}", "input": _prose(n, 1, 10), "expected": WORDS[n % 3], "tags": [f"t{n % 7}"]}
        for n in range(count)
    ]
