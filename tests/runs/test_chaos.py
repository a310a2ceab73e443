"""A seeded soak. `make chaos` runs it with 500 runs; CHAOS_SEED picks other faults."""

import os
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from runs.engine import events as e
from runs.engine.request import RunSpec
from runs.engine.state import RunState
from tests.support.engine import calls_tool
from tests.support.server import Server
from tests.support.services import Postgres
from tests.support.teams import task, team
from tests.support.waiting import eventually

RUNS = int(os.environ.get("CHAOS_RUNS", 40))
SEED = int(os.environ.get("CHAOS_SEED", 1))
LEASE_S = 3
FAULTS = ["kill", "freeze", "terminate", "redis", "postgres", "double"]


def provider_script(rng):
    def sometimes_broken(reply):
        faults = [{"status": 500}, {"status": 429, "headers": {"Retry-After": "0"}}, {**reply, "cut": True}]
        faults.append({**reply, "delayMs": 4000})
        return rng.choice(faults) if rng.random() < 0.15 else {**reply, "delayMs": rng.randrange(600)}

    count = RUNS * 40
    answers = [sometimes_broken({"text": f"Answer {n}"}) for n in range(count)]
    payments = [sometimes_broken(calls_tool("pay", receipt=f"r{n}")) for n in range(count)]
    return [
        {"when": "tool_call_id", "replies": answers},
        {"model": "payer", "replies": payments},
        {"replies": answers},
    ]


def request(number):
    agents = [{"name": "clerk", "callTimeoutMs": 3000}, {"name": "payer", "tools": ["pay"], "callTimeoutMs": 3000}]
    approvals = [{"waiveTools": ["pay"]}, {}, {"plan": True, "waiveTools": ["pay"]}][number % 3]
    tasks = [
        task(f"{title}-{number}", *(f"{parent}-{number}" for parent in parents), assignee=agent)
        for title, parents, agent in [
            ("A", "", "clerk"),
            ("B", "A", "payer"),
            ("C", "A", "payer"),
            ("D", "BC", "clerk"),
        ]
    ]
    return {
        "team": team(f"team-{number}", agents),
        "orchestrator": {"approvals": approvals, "maxCallRetries": 8},
        "tasks": tasks,
    }


class Soak:
    def __init__(self, server):
        self.server, self.rng = server, random.Random(SEED)
        self.accepted, self.decided, self.faults = [], {}, Counter()
        self.done = threading.Event()

    def call(self, method, path, **options):
        """Tries until the server can answer, as a client with an idempotency key may."""

        def answered():
            try:
                response = self.server.api.request(method, path, **options)
            except httpx.TransportError:
                return None
            return response if response.status_code < 500 else None

        return eventually(answered, timeout=120, interval=0.2)

    def submit(self, seconds):
        for number in range(RUNS):
            started = self.call("POST", "/runs", json=request(number), headers={"Idempotency-Key": str(number)})
            self.accepted.append(started.raise_for_status().json()["id"])
            time.sleep(seconds / RUNS)

    def review(self):
        rng = random.Random(SEED)
        while not self.done.wait(0.2):
            for each in self.call("GET", "/approvals", params={"status": "pending"}).json()["items"]:
                decision = "reject" if each["kind"] != "plan" and rng.random() < 0.3 else "approve"
                body = {"decision": decision, "requestHash": each["requestHash"]}
                if self.call("POST", f"/approvals/{each['id']}/decision", json=body).status_code == 200:
                    self.decided[each["id"]] = decision

    def break_things(self, laps):
        for _ in range(laps):
            for fault in self.rng.sample(FAULTS, len(FAULTS)):
                time.sleep(self.rng.uniform(0.3, 1.5))
                self.inflict(fault, self.rng.choice(self.server.workers))
                self.faults[fault] += 1

    def inflict(self, fault, worker):
        if fault in ("kill", "terminate"):
            getattr(worker, fault)()
            worker.wait(60)
            self.server.start()
        elif fault == "freeze":
            worker.send_signal(signal.SIGSTOP)
            time.sleep(LEASE_S * 2.5)
            worker.send_signal(signal.SIGCONT)
        elif fault in ("redis", "postgres"):
            service = getattr(self.server, fault)
            service.stop()
            time.sleep(1)
            service.start()
        else:
            with Celery(broker=self.server.redis.url, set_as_current=False) as celery, suppress(OperationalError):
                for run_id in self.accepted[-50:] * 2:
                    celery.send_task("runs.tasks.look_at_run", [run_id])


def check_run(server, run_id, paid, calls):
    [(definition,)] = server.sql("SELECT definition FROM runs_snapshot WHERE run_id = %s", [run_id])
    rows = server.sql("SELECT data FROM runs_runevent WHERE run_id = %s ORDER BY seq", [run_id])
    events, state = [e.read_event(data) for (data,) in rows], RunState(RunSpec.model_validate_json(definition))
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    finished, allowed, started = set(), Counter(), Counter()
    for event in events:
        state.apply(event)
        if isinstance(event, e.ModelStarted | e.ToolStarted | e.ModelFinished | e.ToolFinished):
            assert event.key not in finished, "A committed step ran again"
        if isinstance(event, e.ModelFinished | e.ToolFinished):
            finished.add(event.key)
        elif isinstance(event, e.ModelStarted):
            calls[state.tasks[event.task].spec.title] -= 1
        elif isinstance(event, e.ApprovalDecided) and "/recovery/" in event.key and event.decision == "approve":
            allowed[event.key.partition("/recovery/")[0]] += 1
        elif isinstance(event, e.ToolStarted) and event.consequential:
            started[event.key] += 1
            paid[event.arguments["receipt"]] -= 1
            assert started[event.key] <= 1 + allowed[event.key], "A consequential call ran again unasked"
    run = server.api.get(f"/runs/{run_id}").json()
    assert (run["status"], run["usage"]["inputTokens"]) == (state.finished.status, state.spend.input_tokens)
    shown = [(each["id"], each["status"], each["output"]) for each in run["tasks"]]
    assert shown == [(each.id, each.status, each.output) for each in state.tasks.values()]
    return events


@pytest.fixture
def cluster(tmp_path, stub):
    postgres = Postgres()
    env = {
        "OMAWEB_LEASE_SECONDS": str(LEASE_S),
        "OMAWEB_GRACE_SECONDS": "0.5",
        "OMAWEB_CUSTOM_TOOLS": "tests.support.chaos_tools",
        "CHAOS_LEDGER": str(tmp_path / "ledger"),
    }
    server = Server(tmp_path / "data", stub, postgres, workers=3, env=env)
    yield server
    server.close()
    postgres.remove()


def test_no_work_is_lost_or_repeated_whatever_fails(cluster, stub, tmp_path):
    soak, laps = Soak(cluster), max(1, RUNS // 100)
    stub.script(provider_script(random.Random(SEED)))
    with ThreadPoolExecutor() as pool:
        reviewer = pool.submit(soak.review)
        try:
            for work in [pool.submit(soak.submit, 24 * laps), pool.submit(soak.break_things, laps)]:
                work.result()
            eventually(lambda: not cluster.sql("SELECT id FROM runs_run WHERE ended_at IS NULL"), 200, interval=0.5)
        finally:
            soak.done.set()
        reviewer.result()

    assert Counter(status for (status,) in cluster.sql("SELECT status FROM runs_run")) == {"ok": RUNS}
    paid = Counter((tmp_path / "ledger").read_text().split())
    calls = Counter(re.search(r"Task: (\S+)", c["request"]["messages"][0]["content"])[1] for c in stub.calls())
    journals = {run_id: check_run(cluster, run_id, paid, calls) for run_id in soak.accepted}
    assert (+paid, +calls) == ({}, {}), "Something ran that no journal had started"
    recorded = {(i, ev.key): ev.decision for i, j in journals.items() for ev in j if isinstance(ev, e.ApprovalDecided)}
    places = {row[0]: row[1:] for row in cluster.sql("SELECT id, run_id, key FROM approvals_approval")}
    assert {each: recorded.get(places[each]) for each in soak.decided} == soak.decided
    types = Counter(getattr(event, "kind", event.type) for journal in journals.values() for event in journal)
    print(f"\n{RUNS} runs, faults {dict(soak.faults)}, {len(soak.decided)} decisions, events {dict(types)}")
