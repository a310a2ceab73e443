"""Every scorer, failing and passing on runs that really happened."""

import pytest

from tests.evals.cast import JUDGE, TRIAGE_SCRIPT, calls_to, kinds, numbered, records, router, says
from tests.support.teams import team


def plan(*tasks):
    listed = [{"title": each["id"], "description": f"Do {each['id']}.", "assignee": "router", **each} for each in tasks]
    return {"version": 1, "tasks": listed}


def calling(*paths):
    return {"toolCalls": [{"name": "file_read" if path else "glob", "arguments": path or "{}"} for path in paths]}


@pytest.fixture
def score(gates):
    def run(scorer, **fields):
        gate = gates.run(evalSet=gates.save_set(numbered(1)), scorers=[scorer], **fields)
        [record] = gate["report"]["records"]
        assert record["status"] == "scored", record
        return record

    return run


def test_the_rules_fail_a_wrong_answer_and_pass_a_right_one(gates):
    scorers = [
        {"type": "exact"},
        {"type": "contains"},
        {"type": "regex", "pattern": "^bill"},
        {"type": "json_schema", "schema": {"type": "object"}},
    ]
    cases = [{"id": name, "input": text, "expected": "billing"} for name, text in [("ok", "charged"), ("no", "crash")]]
    gate = gates.run(evalSet=gates.save_set(cases), scorers=scorers)
    passes = {scorer["type"]: [each["pass"] for each in records(gate, scorer["type"])] for scorer in scorers}
    assert passes == {name: [name != "json_schema", False] for name in passes}


def test_tool_call_success_counts_the_calls_that_failed(score, stub):
    stub.script([{"replies": [calling("", '{"path": "missing.txt"}'), {"text": "Done."}]}])
    record = score({"type": "tool_call_success"}, team=team(agents=[{"name": "router", "toolPreset": "readonly"}]))
    assert (record["score"], record["pass"], record["reason"]) == (0.5, False, "1 of 2 tool calls failed: file_read.")


def test_structured_output_compliance_needs_a_structured_answer_that_fits(score, stub):
    stub.script([says({"queue": "billing"})])
    structured = team(agents=[{"name": "router", "outputSchema": {"type": "object"}}])
    scorer = {"type": "structured_output_compliance"}
    assert score(scorer, team=structured)["pass"]
    assert not score({**scorer, "schema": {"required": ["urgency"]}}, team=structured)["pass"]
    assert not score(scorer)["pass"]


def test_cost_budget_sees_what_the_run_cost(score, gates, stub):
    priced = team(agents=[{"name": "router", "provider": gates.priced_provider(stub)}])
    record = score({"type": "cost_budget", "maxCostAmount": 0.01}, team=priced)
    assert (record["pass"], record["usage"]["cost"]) == (False, {"amount": 0.02, "currency": "USD"})
    assert score({"type": "cost_budget", "maxCostAmount": 0.02, "maxTokens": 150}, team=priced)["pass"]
    assert not score({"type": "cost_budget", "maxTokens": 149})["pass"]


def test_duplicate_work_finds_tasks_that_said_the_same(score, stub):
    stub.script([says("Prices rose in May.", when="Do c."), says("The  findings hold UP.")])
    record = score({"type": "duplicate_work"}, plan=plan({"id": "a"}, {"id": "b"}, {"id": "c"}))
    assert (record["score"], record["reason"]) == (2 / 3, "1 of 3 pairs of outputs are duplicates: a and b.")


def test_no_progress_finds_a_streak_of_failed_attempts(score, stub):
    stub.script([{"replies": [*[{"text": "Half", "finishReason": "length"}] * 4, {"text": "Done."}]}])
    assert score({"type": "no_progress"}, plan=plan({"id": "a", "maxRetries": 4, "retryDelayMs": 0}))["score"] == 0.5


def test_dependency_utilization_finds_a_dependent_task_that_had_to_be_replaced(score, stub):
    patch = {
        "add": [{"title": "c", "description": "Do c.", "dependsOn": ["a"]}],
        "supersede": [{"task": "b", "by": "c"}],
    }
    stub.script([says(patch, model="planner"), {"model": "router", "when": "Do b.", "replies": [{"status": 400}]}])
    repairing = router(orchestrator={"recovery": {"mode": "repairable"}}, coordinator={"model": "planner"})
    tasks = plan({"id": "a"}, {"id": "b", "dependsOn": ["a"]})
    assert score({"type": "dependency_utilization"}, team=repairing, plan=tasks)["score"] == 0.5


def test_a_judge_sees_the_case_and_its_reason_reaches_the_report(score, stub):
    stub.script([says({"score": 0.2, "pass": False, "reason": "Wrong queue."}, model="judge"), says("{{ it }}")])
    record = score({**JUDGE, "judgePrompt": "Is {this} polite?"})
    assert (record["score"], record["pass"], record["reason"]) == (0.2, False, "Wrong queue.")
    system, material = (message["content"] for message in calls_to(stub, "judge")[0]["request"]["messages"])
    assert "Is {this} polite?" in system
    assert all(text in material for text in ("Ticket <0>", "technical", "{{ it }}"))


def test_the_short_form_brings_its_scorers_and_each_can_fail_the_gate(gates, stub):
    stub.script([says({"score": 0.4, "reason": "Off topic."}, when="impartial judge"), *TRIAGE_SCRIPT])
    policy = """
    metrics:
      answerRelevancy: {min: 0.8}
      toolCallSuccess: {min: 0.95}
      costBudget: {max: 0.03}
      duplicateWork: {max: 0.1}
    """
    priced = team(agents=[{"name": "router", "provider": gates.priced_provider(stub)}])
    gate = gates.run(team=priced, plan=plan({"id": "a"}, {"id": "b"}), scorers=[], policy=policy)
    failed = {failure["scorer"]: failure["actual"] for failure in gate["verdict"]["failures"]}
    assert failed == pytest.approx({"answer_relevancy": 0.4, "cost_budget": 0.04, "duplicate_work": 1})
    assert gate["report"]["totals"]["judgeCosts"][0]["amount"] == pytest.approx(0.06)


def test_a_gated_scorer_that_applied_to_no_case_fails_the_gate(gates):
    gate = gates.run(policy={"metrics": {"duplicateWork": {"max": 0.1}}})
    assert kinds(gate) == ["missing_scorer"]
    assert "Fewer than two tasks" in gate["verdict"]["failures"][0]["message"]
