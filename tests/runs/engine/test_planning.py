import json

import pytest

from common.text import digest
from runs.engine import events as e
from runs.engine.plan import TaskSpec
from runs.engine.roster import Roster
from runs.engine.validation import check_plan, with_ids
from tests.support.engine import says, spec_of
from tests.support.teams import task

GOAL = "First gather the figures, then write the report."
PLAN = [task("Gather", assignee="researcher"), task("Write", "Gather", assignee="writer")]


async def test_a_goal_is_planned_executed_and_synthesised(engine):
    engine.stub.script([says("coordinator", PLAN, "The report."), says("researcher", "42 units")])
    run = await engine.drive(spec_of(goal=GOAL))
    assert (run.status, run.ending.output) == ("ok", "The report.")
    assert engine.models_called() == ["coordinator", "researcher", "writer", "coordinator"]
    assert "42 units" in engine.prompts("writer")[0]
    assert engine.stub.calls()[0]["request"]["response_format"]["type"] == "json_schema"
    assert (run.state.spend.tokens, run.state.spend.cost) == (600, pytest.approx(0.8))


@pytest.mark.parametrize(
    "shape",
    ["{}", '{{"tasks": {}}}', "Here [as asked]:\n```json\n{}\n```\nDone.", '<think>[{{"title": "No"}}]</think>{}'],
)
async def test_a_plan_is_found_in_whatever_surrounds_it(engine, shape):
    sloppy = [task("Gather", assignee=" RESEARCHER "), task("Write", " gather ", assignee=None)]
    engine.stub.script([says("coordinator", shape.format(json.dumps(sloppy)), "Answer")])
    run = await engine.drive(spec_of(goal=GOAL))
    assert run.statuses == {"Gather": "completed", "Write": "completed"}
    assert (run.task("Gather").assignee, run.task("Write").spec.depends_on) == ("researcher", ("gather",))


async def test_a_cut_off_plan_gets_one_repair_request_that_quotes_it(engine):
    engine.stub.script([says("coordinator", 'Sure! [{"title":"A",', PLAN, "Answer")])
    run = await engine.drive(spec_of(goal=GOAL))
    assert run.status == "ok"
    assert '{"title":"A",' in engine.prompts("coordinator")[1]
    assert run.of(e.ModelFinished)[0].reply.text == 'Sure! [{"title":"A",'


async def test_a_plan_that_stays_invalid_fails_the_run_with_every_fault_named(engine):
    bad = [task("A"), task("a"), task("B", "Z"), task("C", "D"), task("D", "C", assignee="nobody")]
    engine.stub.script([says("coordinator", bad)])
    run = await engine.drive(spec_of(goal=GOAL))
    assert (run.status, run.ending.error.code) == ("error", "COORDINATOR_PLAN_INVALID")
    assert engine.models_called() == ["coordinator"] * 2
    for fault in ("Duplicate title", 'unknown task "Z"', "C → D → C", 'unknown agent "nobody"'):
        assert fault in run.ending.error.message
        assert fault in engine.prompts()[1]


def test_every_separate_cycle_is_named():
    tasks = with_ids([TaskSpec.parse(each) for each in (task("A", "B"), task("B", "A"), task("C", "A", "C"))])
    faults = check_plan(tasks, Roster(spec_of().team, {})).faults
    assert [fault.message for fault in faults] == ["Dependency cycle: A → B → A", "Dependency cycle: C → C"]


@pytest.mark.parametrize(("title", "unknown"), [("List features", "list-features"), ("调研", "task")])
def test_a_dependency_that_only_looks_like_an_id_is_unknown(title, unknown):
    tasks = with_ids([TaskSpec.parse(each) for each in (task(title), task("B", unknown))])
    assert [fault.code for fault in check_plan(tasks, Roster(spec_of().team, {})).faults] == ["UNKNOWN_DEPENDENCY"]


async def test_unknown_assignees_are_cleared_with_a_warning_when_not_strict(engine):
    engine.stub.script([says("coordinator", [task("A", assignee="nobody")], "Answer")])
    run = await engine.drive(spec_of(goal=GOAL, settings={"strictAssignees": False}))
    assert run.status == "ok"
    assert [warning.code for warning in run.of(e.Warned)] == ["INVALID_ASSIGNEE"]


async def test_with_no_plan_at_all_the_run_goes_on_degraded(engine):
    engine.stub.script([says("coordinator", "I cannot.", "Still no.", "Answer")])
    run = await engine.drive(spec_of(goal=GOAL))
    assert (run.status, run.state.plan.source) == ("ok", "degraded")
    assert {(t.assignee, t.spec.description) for t in run.state.tasks.values()} == {
        ("researcher", GOAL),
        ("writer", GOAL),
    }
    assert "PLAN_DEGRADED" in [warning.code for warning in run.of(e.Warned)]


@pytest.mark.parametrize(
    "team", [{"settings": {"allowDegradedPlan": False}}, {"agents": [{"name": "coder", "toolPreset": "readwrite"}]}]
)
async def test_a_team_that_can_act_or_says_so_is_never_degraded(engine, team):
    engine.stub.script([says("coordinator", "I cannot.")])
    run = await engine.drive(spec_of(goal=GOAL, **team))
    assert (run.status, run.ending.error.code, run.statuses) == ("error", "COORDINATOR_DECOMPOSITION_FAILED", {})


async def test_a_provider_error_while_planning_is_no_reason_to_degrade(engine):
    engine.stub.script([says("coordinator", {"status": 401})])
    run = await engine.drive(spec_of(goal=GOAL))
    assert (run.status, engine.models_called()) == ("error", ["coordinator"])


async def test_braces_tags_and_html_reach_the_model_unchanged(engine):
    goal = "Explain {x} and {{ y }} and {% z %} and <b>%s</b>"
    await engine.drive(spec_of(goal=goal))
    assert engine.prompts() == [goal]


async def test_plan_only_plans_even_a_simple_goal_and_runs_nothing(engine):
    engine.stub.script([says("coordinator", PLAN)])
    run = await engine.drive(spec_of(goal="Hi", plan_only=True))
    assert (run.status, engine.models_called(), set(run.statuses.values())) == ("ok", ["coordinator"], {"skipped"})


async def test_synthesis_is_told_what_failed_and_the_run_keeps_its_partial_answer(engine):
    engine.stub.script([says("coordinator", PLAN, "Partial."), says("researcher", {"status": 400})])
    run = await engine.drive(spec_of(goal=GOAL))
    assert (run.status, run.ending.output) == ("error", "Partial.")
    assert "Gather: FAILED" in engine.prompts()[-1]
    assert "Write: FAILED" in engine.prompts()[-1]


async def test_a_plan_sent_back_is_made_again_and_an_edited_one_is_what_runs(engine):
    engine.stub.script([says("coordinator", [task("Old")], PLAN, "Answer")])
    run = await engine.drive(spec_of(goal=GOAL, settings={"approvals": {"plan": True}}))
    run = await engine.resume(run, run.decision("revise", reason="Split it in two"))
    assert (run.status, list(run.statuses)) == ("run.suspended", ["Gather", "Write"])
    assert "Split it in two" in engine.prompts()[1]
    edited = json.loads(json.dumps(run.of(e.ApprovalRequested)[-1].content))
    edited["tasks"][0]["description"] = "Gather only this year's."
    run = await engine.resume(run, run.decision(content=edited, request_hash=digest(edited)))
    assert run.status == "ok"
    assert "only this year's" in engine.prompts("researcher")[0]
    assert "A reviewer edited" in engine.prompts()[-1]
    assert engine.models_called().count("coordinator") == 3


async def test_a_plan_altered_in_the_journal_after_the_request_does_not_run(engine):
    run = await engine.drive(spec_of([task("A")], settings={"approvals": {"plan": True}}))
    run.of(e.PlanMade)[0].tasks[0].description = "Something else."
    run = await engine.resume(run, run.decision())
    assert (run.status, run.ending.error.code, engine.models_called()) == ("error", "APPROVAL_INTEGRITY_ERROR", [])
