from collections import Counter

import pytest

from tests.evals.cast import EXACT, Gates, calls_to, numbered, router, says
from tests.support.waiting import eventually

VERDICT = {"score": 1, "pass": True}
PANEL = {"type": "judge", "judges": [{"provider": "openai", "model": model} for model in ("first", "second")]}


def tickets(stub, model):
    return Counter(n for call in calls_to(stub, model) for n in range(100) if f"Ticket <{n}>" in str(call["request"]))


@pytest.mark.parametrize("profile", ["embedded", "scaled"])
def test_an_eval_resumes_after_a_crash_without_repeating_a_finished_case_or_judge(make_server, stub, profile):
    server = make_server(profile)
    gates = Gates(server)
    stuck_once = [{"text": "never", "delayMs": 600_000}]
    stub.script(
        [
            {"model": "second", "when": "Ticket <3>", "replies": stuck_once + says(VERDICT)["replies"]},
            {"model": "router", "when": "Ticket <4>", "replies": [*stuck_once, {"text": "technical"}]},
            says("technical", model="router"),
            says(VERDICT),
        ]
    )
    gate_id = gates.start(evalSet=gates.save_set(numbered(8)), scorers=[EXACT, PANEL], concurrency=2)
    eventually(lambda: tickets(stub, "second")[3] and tickets(stub, "router")[4])
    server.kill()
    server.start()

    gate = gates.wait(gate_id)
    assert (gate["status"], gate["averages"]) == ("passed", {"exact": 1, "judge": 1})
    once = Counter(range(8))
    assert tickets(stub, "first") == once
    assert tickets(stub, "second") == once + Counter([3])
    assert tickets(stub, "router") == once + Counter([4])
    assert server.sql("SELECT count(*) FROM runs_run") == [(8,)]
    assert gate["progress"]["tokens"] == 8 * 3 * 150


def test_several_workers_score_each_sample_once(make_server, stub):
    gates = Gates(make_server("scaled", workers=2))
    stub.script([says("technical", model="router"), says(VERDICT, delay=300)])
    gate = gates.run(evalSet=gates.save_set(numbered(60)), scorers=[PANEL], concurrency=20)
    assert gate["progress"]["passed"] == 60
    assert [tickets(stub, model) for model in ("router", "first", "second")] == [Counter(range(60))] * 3


def test_a_person_s_run_ends_while_an_eval_holds_all_the_runs_and_judges_that_it_may(make_server, stub):
    gates = Gates(make_server(env={"OMAWEB_MAX_RUNS": "4"}))
    stub.script(
        [says("Late.", model="first", delay=600_000), says("Late.", model="router", when="Slow", delay=600_000)]
    )
    cases = [*numbered(20), *({"id": f"slow-{n}", "input": "Slow"} for n in range(20))]
    gate_id = gates.start(evalSet=gates.save_set(cases), scorers=[PANEL], concurrency=40)
    eventually(lambda: len(calls_to(stub, "first")) == 20 and len(calls_to(stub, "router")) >= 22)
    assert gates.server.run({"team": router(), "goal": "Say hello."})["status"] == "ok"
    gates.post(f"/gates/{gate_id}/cancel", None, 202)
    assert gates.wait(gate_id)["progress"]["skipped"] == 40
    logged = gates.server.sql("SELECT changes FROM auditlog_logentry WHERE object_pk = %s AND actor_id > 0", [gate_id])
    assert "admin cancelled it" in str(logged)
