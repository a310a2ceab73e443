import pytest

from runs.engine import events as e
from tests.support.engine import says, spec_of
from tests.support.teams import task

SPECIALISTS = [{"name": "chef", "capabilities": ["cooking"]}, {"name": "dba", "capabilities": ["databases"]}]


def slow(title, *depends_on, ms=200, **fields):
    return task(title, *depends_on, description=f"[[sleep {ms}]]", **fields)


def started(run):
    return [run.state.tasks[event.task].spec.title for event in run.of(e.TaskStarted)]


def most_at_once(run):
    running = peak = 0
    for event in run.events:
        running += isinstance(event, e.ModelStarted) - isinstance(event, e.ModelFinished)
        peak = max(peak, running)
    return peak


async def test_a_task_starts_while_an_unrelated_one_from_the_same_ready_set_still_runs(engine):
    run = await engine.drive(spec_of([slow("Slow", ms=1500), task("Quick"), task("Next", "Quick")]))
    assert [event.task for event in run.of(e.TaskFinished)] == ["quick", "next", "slow"]


@pytest.mark.parametrize(("limit", "overlap"), [(None, 3), (2, 2)])
async def test_one_agent_runs_several_tasks_at_once_up_to_its_own_limit(engine, limit, overlap):
    run = await engine.drive(spec_of([slow(t) for t in "ABC"], agents=[{"name": "solo", "maxConcurrency": limit}]))
    assert most_at_once(run) == overlap


async def test_an_agent_at_its_limit_does_not_hold_up_other_agents(engine):
    tasks = [slow("A", assignee="solo"), slow("B", assignee="solo"), task("C", assignee="free")]
    run = await engine.drive(spec_of(tasks, agents=[{"name": "solo", "maxConcurrency": 1}, "free"]))
    assert started(run) == ["A", "C", "B"]


async def test_a_providers_limit_holds_too(engine):
    engine.providers["openai"].max_concurrency = 2
    assert most_at_once(await engine.drive(spec_of([slow(title, ms=50) for title in "ABCDE"]))) == 2


async def test_a_join_runs_once_with_both_results(engine):
    engine.stub.script([says("", "left half", when="Task: L"), says("", "right half", when="Task: R")])
    await engine.drive(spec_of([task("L"), task("R"), task("Join", "L", "R")]))
    [join] = engine.prompts()[2:]
    assert "left half" in join
    assert "right half" in join


@pytest.mark.parametrize(
    ("strategy", "order"), [("dependency-first", "UCABD"), ("composite", "UCABD"), ("round-robin", "UACBD")]
)
async def test_scarce_slots_go_by_priority_and_then_by_the_strategy(engine, strategy, order):
    tasks = [task("A"), task("B", "C"), task("C"), task("D", "C", priority="low"), task("U", priority="critical")]
    run = await engine.drive(spec_of(tasks, settings={"maxConcurrency": 1, "schedulingStrategy": strategy}))
    assert "".join(started(run)) == order


@pytest.mark.parametrize(
    ("settings", "assignees"),
    [
        ({"schedulingStrategy": "round-robin"}, ["chef", "dba", "chef"]),
        ({"schedulingStrategy": "least-busy"}, ["chef", "dba", "chef"]),
        ({"schedulingStrategy": "capability-match"}, ["dba", "dba", "dba"]),
        ({"schedulingStrategy": "dependency-first"}, ["dba", "dba", "dba"]),
        ({"schedulingStrategy": "composite"}, ["dba", "dba", "dba"]),
        ({"schedulingStrategy": "composite", "schedulingWeights": {"fit": 0.1, "load": 1}}, ["dba", "chef", "dba"]),
    ],
)
async def test_each_strategy_chooses_as_documented_and_says_why(engine, settings, assignees):
    run = await engine.drive(spec_of([task(f"Tune databases {n}") for n in range(3)], SPECIALISTS, settings))
    assert [event.agent for event in run.of(e.TaskAssigned)] == assignees
    assert all(event.reason for event in run.of(e.TaskAssigned))


async def test_a_failure_fails_its_dependents_at_once_and_other_branches_go_on(engine):
    engine.stub.script([says("", {"status": 400, "error": {"message": "bad request"}}, when="Task: A")])
    run = await engine.drive(spec_of([task("A"), task("B", "A"), task("C", "B"), slow("Other")]))
    assert run.statuses == {"A": "failed", "B": "failed", "C": "failed", "Other": "completed"}
    assert (run.task("C").error.code, run.status) == ("DEPENDENCY_FAILED", "error")
    assert "bad request" in run.task("C").error.message
    assert run.ending.output == run.task("Other").output


async def test_a_task_that_waits_for_approval_holds_no_slot(engine):
    settings = {"maxConcurrency": 1, "approvals": {"task": {"priorities": ["critical"]}}}
    run = await engine.drive(spec_of([task("Risky", priority="critical"), task("Safe")], settings=settings))
    assert (run.status, run.statuses) == ("run.suspended", {"Risky": "pending", "Safe": "completed"})
    assert (await engine.resume(run, run.decision())).status == "ok"


async def test_a_decision_reaches_a_run_whose_other_branches_are_still_going(engine):
    def approve(driven, event):
        if isinstance(event, e.ModelStarted) and driven.state.pending_approvals:
            driven.run.receive(driven.decision())

    tasks = [task("Risky", role="deploy"), slow("Safe", ms=1000)]
    run = await engine.drive(spec_of(tasks, settings={"approvals": {"task": {"roles": ["Deploy"]}}}), on_event=approve)
    assert [event.task for event in run.of(e.TaskFinished)] == ["risky", "safe"]


async def test_rounds_wait_for_each_other_and_for_a_reviewer(engine):
    tasks = [task("A"), slow("B", ms=50), task("C", "A"), task("D", "C")]
    run = await engine.drive(spec_of(tasks, settings={"approvals": {"round": True}}))
    assert run.statuses == {"A": "completed", "B": "completed", "C": "pending", "D": "blocked"}
    run = await engine.resume(run, run.decision())
    run = await engine.resume(run, run.decision("reject"))
    assert (run.status, run.statuses["C"], run.statuses["D"]) == ("rejected", "completed", "skipped")
