import copy
import json
import socket
import subprocess
from xml.etree import ElementTree

import pytest

from tests.evals.cast import (
    BAD_PROMPT,
    EXACT,
    FILES,
    JUDGE,
    ONLY_ERRORS,
    POLICY,
    TRIAGE,
    TRIAGE_SCRIPT,
    Gates,
    calls_to,
    kinds,
    numbered,
    records,
    router,
    says,
)
from tests.evals.test_verdict import VECTORS
from tests.support.programs import need
from tests.support.teams import team
from tests.support.waiting import eventually

TOLERANT = {"thresholds": [], "maxTargetErrorRate": 1, "maxScorerErrorRate": 1, "onFailure": "warn"}


def curl_check(server, gate_id):
    address = f"{server.url}/api/v1/gates/{gate_id}/check?wait=60"
    token = f"Authorization: Bearer {server.credentials('admin')[0]}"
    command = [need("curl"), "--fail-with-body", "-sS", "--noproxy", "*", "-H", token, address]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_worsened_prompt_fails_the_gate_by_curl_and_by_the_command_naming_the_cases(any_server, stub, tmp_path):
    stub.script(TRIAGE_SCRIPT)
    gates = Gates(any_server)
    eval_set, name = gates.save_set(), gates.save_team(router())
    good = gates.start(evalSet=eval_set, team=name, policy=POLICY)
    assert curl_check(any_server, good).returncode == 0
    arguments = ["gate", "--set", eval_set, "--policy", FILES / "gate-policy.json", "--scorers", "exact"]
    assert any_server.command(*arguments, "--team", name, cwd=tmp_path).returncode == 0

    worse = router(BAD_PROMPT, name)
    by_curl = curl_check(any_server, gates.start(evalSet=eval_set, team=worse, policy=POLICY, baseline=good))
    assert by_curl.returncode == 22
    assert "Cases that fell: double-charge, late-fee." in by_curl.stdout

    (tmp_path / "team.json").write_text(json.dumps(worse))
    by_command = any_server.command(*arguments, "--team", "team.json", "--baseline", good, cwd=tmp_path)
    assert by_command.returncode == 1, by_command.stderr
    assert "Cases that fell: double-charge, late-fee." in by_command.stderr
    written = {kind: (tmp_path / path).read_text() for kind, path in json.loads(by_command.stdout)["reports"].items()}
    assert "| late-fee | exact | 1 | 0 |" in written["markdown"]
    assert ElementTree.fromstring(written["junit"].encode()).get("failures") == "2"
    assert json.loads(written["json"])["aggregates"][0]["byTag"]["billing"]["passRate"] == 0
    assert BAD_PROMPT not in gates.api.get(f"/teams/{name}").text


def test_open_multi_agent_s_files_work_unchanged(gates, stub):
    stub.script([says("billing", when="charged"), says("technical")])
    gates.post("/evalsets", TRIAGE, 201)
    gate = gates.run(evalSet="ticket-triage@1.0.0", team=json.loads((FILES / "team.json").read_text()), policy=POLICY)
    assert (gate["status"], gate["verdict"]["pass"], len(gate["verdict"]["warnings"])) == ("passed", True, 1)
    assert gate["report"]["totals"]["tokens"] == {"input_tokens": 300, "output_tokens": 150}
    last = gate["report"]["records"][-1]
    assert last["metadata"] == {"locale": "en", "eval_case": "late-fee", "eval_repeat": 1}
    assert gates.api.get(f"/runs/{last['runRef']['runId']}").json()["output"] == "billing"
    again = {"report": gate["report"], "policy": POLICY, "baseline": gate["report"]}
    assert gates.post("/gates/verdict", again, 200) == {"pass": True, "failures": [], "warnings": []}


def test_the_verdict_call_gives_open_multi_agent_s_verdicts(gates):
    for vector in VECTORS:
        body = {key: vector[key] for key in ("report", "policy", "baseline") if key in vector}
        given = gates.post("/gates/verdict", body, 200)
        failures = [{key: value for key, value in each.items() if key != "message"} for each in given["failures"]]
        assert {"pass": given["pass"], "failures": failures, "warningCount": len(given["warnings"])} == vector[
            "verdict"
        ]


def test_a_report_whose_scores_are_percentages_is_refused_rather_than_passed(gates):
    report = copy.deepcopy(VECTORS[0]["report"])
    report["aggregates"][0]["avg"] = 40
    refused = gates.post("/gates/verdict", {"report": report, "policy": VECTORS[0]["policy"]}, 422)
    assert "report.aggregates.0.avg" in refused["error"]["message"]


def test_an_unreachable_provider_fails_the_gate(gates):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        gates.post("/providers", {"name": "deaf", "kind": "openai-compatible", "baseURL": url, "apiKey": "k"}, 201)
        gate = gates.run(team=team(agents=[{"name": "a", "provider": "deaf"}]), options={"maxCallRetries": 0})
    assert (kinds(gate), gates.check(gate["id"]).status_code) == (["target_health"], 412)
    assert {(each["scorer"]["name"], each["status"]) for each in gate["report"]["records"]} == {
        ("_target", "target_error")
    }


@pytest.mark.parametrize(
    "reply", [{"text": '{"reason":"bad"}'}, {"status": 401}, {"text": '{"score": 1}', "finishReason": "length"}]
)
def test_a_broken_judge_fails_the_gate(gates, stub, reply):
    stub.script([{"model": "judge", "replies": [reply]}, *TRIAGE_SCRIPT])
    gate = gates.run(scorers=[JUDGE], policy={"metrics": {"judge": {"max": 1}}, "onFailure": "warn"})
    assert kinds(gate) == ["missing_scorer", "scorer_health"]
    assert not any("score" in record for record in records(gate, "judge"))


def test_a_judge_that_passes_with_a_score_of_zero_fails_the_gate(gates, stub):
    stub.script([says({"pass": True, "score": 0}, model="judge"), *TRIAGE_SCRIPT])
    gate = gates.run(scorers=[JUDGE], policy={"thresholds": [{"scorer": "judge", "metric": "passRate", "min": 0.1}]})
    assert kinds(gate) == ["threshold"]


@pytest.mark.parametrize("slow", ["router", "judge"])
def test_a_cancelled_eval_stops_at_once_and_fails_the_gate(gates, stub, slow):
    stub.script([says("Late.", model=slow, delay=600_000), *TRIAGE_SCRIPT])
    gate_id = gates.start(scorers=[JUDGE], policy=TOLERANT, concurrency=1)
    eventually(lambda: calls_to(stub, slow))
    assert gates.check(gate_id, wait=0.1).status_code == 409
    assert gates.get(gate_id)["verdict"] is None
    gates.post(f"/gates/{gate_id}/cancel", None, 202)
    gate = gates.wait(gate_id)
    assert (gate["status"], kinds(gate), gate["report"]["aborted"]) == ("cancelled", ["incomplete"], True)
    assert (gates.check(gate_id).status_code, len(calls_to(stub, "router"))) == (412, 1)
    gates.post(f"/gates/{gate_id}/cancel", None, 409)
    gates.post(f"/gates/{gate_id}/rescore", {"scorers": [EXACT], "policy": TOLERANT}, 409)


@pytest.mark.parametrize("tags", [["smoek"], ["billing", "smoek"]])
def test_a_misspelt_tag_fails_the_gate(gates, tags):
    gate = gates.run(tags=tags, policy=TOLERANT)
    assert (kinds(gate), gates.check(gate["id"]).status_code) == (["incomplete"], 412)
    assert "No case has the tag smoek." in gate["verdict"]["failures"][0]["message"]


def test_a_case_with_any_of_the_tags_is_run_once(gates):
    records = gates.run(tags=["billing", "smoke"])["report"]["records"]
    assert [each["caseId"] for each in records] == ["double-charge", "crash", "late-fee"]


def test_tags_choose_the_cases_and_repeats_run_each_again_within_the_concurrency_limit(gates, stub):
    stub.script([says("billing", delay=100)])
    gate = gates.run(tags=["billing"], repeats=3, concurrency=2)
    expected = [(case, repeat) for case in ("double-charge", "late-fee") for repeat in (1, 2, 3)]
    assert [(each["caseId"], each["repeat"]) for each in gate["report"]["records"]] == expected
    calls = stub.calls()
    assert max(sum(other["start"] <= call["start"] < other["end"] for other in calls) for call in calls) <= 2


def test_input_that_is_not_text_reaches_the_chosen_agent_as_canonical_json(gates, stub):
    gates.run(evalSet=gates.save_set([{"id": "a", "input": {"b": 1.0, "a": "é"}}]), team=team(), agent="writer")
    [call] = calls_to(stub, "writer")
    assert '{"a":"é","b":1}' in call["request"]["messages"][-1]["content"]


def test_a_saved_plan_gets_each_case_as_its_goal(gates, stub):
    name = gates.save_team(router())
    tasks = [{"id": "a", "title": "Route", "description": "Pick the queue.", "assignee": "router"}]
    gates.post("/plans", {"name": name, "team": name, "plan": {"version": 1, "tasks": tasks}}, 201)
    assert gates.run(team=name, plan=name, policy=POLICY)["status"] == "passed"
    assert all("Pick the queue." in json.dumps(call["request"]) for call in stub.calls())


def test_a_run_that_needs_approval_is_an_error_unless_the_eval_approves_it(gates):
    name = gates.save_team(router(orchestrator={"approvals": {"plan": True}}))
    assert kinds(gates.run(team=name, agent="router")) == ["target_health"]
    assert kinds(gates.run(team=router(name=name), agent="router")) == ["target_health"]
    assert kinds(gates.run(team=name, agent="router", autoApprove=True)) == []


def test_an_eval_never_approves_a_tool_call(gates, stub):
    write = {"name": "file_write", "arguments": '{"path": "a.txt", "content": "x"}'}
    stub.script([{"replies": [{"toolCalls": [write]}, {"text": "Done."}]}])
    writer = team(agents=[{"name": "writer", "tools": ["file_write"]}])
    scorers = [{"type": "tool_call_success"}]
    gate = gates.run(evalSet=gates.save_set(numbered(1)), team=writer, scorers=scorers, autoApprove=True)
    [record] = gate["report"]["records"]
    assert record["pass"] is False
    assert gates.api.get(f"/runs/{record['runRef']['runId']}/files").json()["items"] == []


def test_editing_the_team_does_not_change_a_running_eval(gates, stub):
    stub.script([{**rule, "replies": [{**rule["replies"][0], "delayMs": 200}]} for rule in TRIAGE_SCRIPT])
    name = gates.save_team(router())
    gate_id = gates.start(team=name, policy=POLICY, concurrency=1)
    gates.save_team(router(BAD_PROMPT, name))
    assert gates.wait(gate_id)["status"] == "passed"


def test_runs_and_judges_count_against_the_budget_and_crossing_it_fails_the_gate(gates, stub):
    stub.script([says({"score": 1}, model="judge"), *TRIAGE_SCRIPT])
    gate = gates.run(scorers=[JUDGE], policy=TOLERANT, concurrency=1, budget={"maxTokens": 450})
    assert (kinds(gate), gate["progress"]["tokens"], stub.count()) == (["incomplete"], 450, 3)
    assert "budget of 450 tokens" in gate["verdict"]["failures"][0]["message"]


def test_a_used_up_budget_cancels_the_runs_in_flight_when_no_case_is_left_to_start(gates, stub):
    stub.script([says("Late.", when="Ticket <1>", delay=600_000), says("technical")])
    gate_id = gates.start(evalSet=gates.save_set(numbered(2)), budget={"maxTokens": 150})
    gate = gates.get(gate_id, wait=30)
    assert (gate["status"], gate["progress"]["skipped"]) == ("failed", 1)


def test_a_judge_s_retried_tries_are_charged_too(gates, stub):
    stub.script([{"model": "judge", "replies": [{"text": ""}, {"text": '{"score": 1}'}]}, *TRIAGE_SCRIPT])
    judge = {"type": "judge", "judges": [{"provider": gates.priced_provider(stub), "model": "judge"}]}
    totals = gates.run(evalSet=gates.save_set(numbered(1)), scorers=[judge])["report"]["totals"]
    assert (totals["judgeTokens"], totals["judgeCosts"][0]["amount"]) == (300, pytest.approx(0.04))


def test_a_record_names_the_root_span_that_its_run_exports(gates):
    ref = records(gates.run(), "exact")[0]["runRef"]
    assert ref["rootSpanId"] == gates.api.get(f"/runs/{ref['runId']}/receipt").json()["rootSpanId"]


def test_a_dollar_budget_stops_the_eval(gates, stub):
    priced = team(agents=[{"name": "router", "provider": gates.priced_provider(stub)}])
    gate = gates.run(team=priced, concurrency=1, budget={"maxCost": 0.04})
    assert (kinds(gate), stub.count()) == (["incomplete"], 2)


def test_a_judge_obeys_the_team_s_egress_policy(gates, stub):
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{other.getsockname()[1]}/v1"
        gates.post("/providers", {"name": "outside", "kind": "openai-compatible", "baseURL": url, "apiKey": "k"}, 201)
        fenced = router(orchestrator={"egressPolicy": {"mode": "allowlist", "allowedOrigins": [stub.url]}})
        gate = gates.run(team=fenced, scorers=[{"type": "judge", "judges": [{"provider": "outside", "model": "m"}]}])
    assert "EGRESS_POLICY_DENIED" in records(gate, "judge")[0]["error"]["message"]


def test_scoring_again_obeys_an_egress_policy_that_the_team_has_gained_since(gates, stub):
    first = gates.run(team=(name := gates.save_team(router())))
    gates.save_team(router(name=name, orchestrator={"egressPolicy": {"mode": "allowlist"}}))
    body = {"scorers": [JUDGE], "policy": ONLY_ERRORS}
    again = gates.wait(gates.post(f"/gates/{first['id']}/rescore", body, 202)["id"])
    assert calls_to(stub, "judge") == []
    assert "EGRESS_POLICY_DENIED" in records(again, "judge")[0]["error"]["message"]


def test_a_finished_eval_is_scored_again_without_running_the_team(gates, stub):
    first = gates.run()
    stub.script([says({"score": 0.9, "pass": True}, model="judge")])
    body = {"scorers": [JUDGE, {"type": "tool_call_success"}], "policy": ONLY_ERRORS}
    again = gates.wait(gates.post(f"/gates/{first['id']}/rescore", body, 202)["id"])
    assert again["averages"] == pytest.approx({"judge": 0.9, "tool_call_success": 1})
    assert [call["request"]["model"] for call in stub.calls()] == ["judge"] * 3
    assert gates.get(first["id"])["report"] == first["report"]


def test_a_pinned_baseline_is_compared_and_decides_only_under_baseline_rules(gates):
    eval_set = gates.save_set()
    good = gates.run(evalSet=eval_set)
    gates.api.put(f"/evalsets/{eval_set}/baseline", json={"gate": good["id"]}).raise_for_status()
    worse = {"evalSet": eval_set, "team": router(BAD_PROMPT)}
    shown = gates.run(**worse)
    assert (kinds(shown), [each["caseId"] for each in shown["comparison"]["changes"]]) == (
        [],
        ["double-charge", "late-fee"],
    )
    rules = {"baseline": {"maxRegression": 0.1}}
    assert kinds(gates.run(**worse, policy=rules)) == ["regression"]
    assert kinds(gates.run(**worse, policy=rules, baseline=good["report"], tags=["billing"])) == ["regression"]
    assert kinds(gates.run(**worse, policy=rules, baseline="none")) == []
    gates.save_set(name=eval_set, version="2")
    assert kinds(gates.run(evalSet=eval_set, policy=rules)) == ["baseline_mismatch"]


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"evalSet": "nothing"}, 404, "no eval set called nothing"),
        ({"policy": "nothing"}, 404, "no policy called nothing"),
        ({"baseline": "nothing"}, 404, "no gate with the id nothing"),
        ({"policy": {"treshold": []}}, 422, "policy.treshold: Unknown field"),
        ({"scorers": []}, 422, "Add a scorer"),
        ({"scorers": [EXACT, EXACT]}, 422, "Two scorers are called exact"),
        ({"scorers": [{"type": "exakt"}]}, 422, "must be one of exact"),
        ({"scorers": [{"type": "regex", "pattern": "("}]}, 422, "scorers.0.pattern: Not a regular expression"),
        ({"scorers": [{"type": "judge", "judges": [{"provider": "nobody"}]}]}, 422, "judges.0.provider"),
        ({"budget": {"maxCost": 1}}, 422, "needs a price"),
        ({"options": {"planOnly": True}}, 422, "no answer to score"),
    ],
)
def test_a_gate_that_cannot_work_is_refused_before_anything_runs(gates, stub, fields, status, named):
    assert named in gates.post("/gates", gates.body(**fields), status)["error"]["message"]
    assert stub.count() == 0


def test_a_viewer_reads_gates_and_changes_nothing(gates):
    gate, viewer = gates.run(), gates.server.api_as("vera", "viewer")
    name = gate["evalSet"]["name"]
    assert viewer.get(f"/gates/{gate['id']}/check").status_code == 200
    assert [each["id"] for each in viewer.get("/gates", params={"evalSet": name}).json()["items"]] == [gate["id"]]
    changes = [
        viewer.post("/gates", json=gates.body(evalSet=name)),
        viewer.post("/evalsets", json=TRIAGE),
        viewer.post("/policies", json={"name": "p", "policy": POLICY}),
        viewer.post(f"/gates/{gate['id']}/cancel"),
        viewer.post(f"/gates/{gate['id']}/rescore", json={"policy": POLICY}),
        viewer.put(f"/evalsets/{name}/baseline", json={"gate": gate["id"]}),
        viewer.delete(f"/evalsets/{name}"),
    ]
    assert {response.status_code for response in changes} == {403}


def test_a_verdict_that_leaves_out_pass_is_judged_by_its_score(gates, stub):
    wrong, right = {"score": 0, "reason": "Wrong."}, {"score": 1, "pass": True}
    stub.script([says(wrong, model="judge", when="Ticket <1>"), says(right, model="judge"), *TRIAGE_SCRIPT])
    policy = {"thresholds": [{"scorer": "judge", "metric": "passRate", "min": 1}]}
    assert kinds(gates.run(evalSet=gates.save_set(numbered(2)), scorers=[JUDGE], policy=policy)) == ["threshold"]
