import pytest

from runs.engine import events as e
from tests.support.engine import CANCEL, calls_tool, says, spec_of
from tests.support.teams import task

AGENTS = [{"name": "lead", "tools": ["delegate_to_agent", "send_message"]}, {"name": "coder", "tools": ["file_write"]}]


async def busy_run(engine):
    plan = [task("A", assignee="lead"), task("B"), task("C", "A", "B", assignee="coder", memoryScope="all")]
    engine.stub.script(
        [
            says("coordinator", plan, "Answer"),
            says("", {"status": 503, "headers": {"Retry-After": "0"}}, "B done", when="Task: B"),
            says("lead", calls_tool("delegate_to_agent", target_agent="coder", prompt="Write it."), "A done"),
            says("coder", calls_tool("file_write", path="a.txt", content="a"), "Written"),
        ]
    )
    run = await engine.drive(spec_of(None, AGENTS, {"mode": "team", "approvals": {"plan": True}}, goal="Go"))
    while run.state.pending_approvals:
        run = await engine.resume(run, run.decision())
    engine.stub.script([])
    return run


async def test_a_replay_calls_no_provider_touches_no_file_and_asks_nobody(engine):
    run = await busy_run(engine)
    replay = await engine.replay(run)
    assert (replay.status, replay.ending.output, replay.statuses) == ("ok", "Answer", run.statuses)
    assert (engine.prompts(), replay.state.spend.tokens, replay.state.files) == ([], 0, run.state.files)
    assert not replay.run.resources.workspace.root.exists()
    assert (await engine.replay(replay)).ending.output == "Answer"


async def test_a_replay_stops_at_the_first_request_that_differs_and_shows_how(engine):
    run = await busy_run(engine)
    team = run.run.spec.team.model_copy(deep=True)
    team.agents[1].system_prompt = "Be terse."
    replay = await engine.replay(run, team=team)
    assert (replay.status, replay.ending.error.code, engine.prompts()) == ("error", "REPLAY_DIVERGED", [])
    assert any(line.startswith("+") and "Be terse." in line for line in replay.ending.error.message.splitlines())


@pytest.mark.parametrize("stop", ["cancel", "budget", "failure", "agent timeout"])
async def test_a_run_that_ended_badly_replays_to_the_same_end(engine, stop):
    def cancel(driven, event):
        if stop == "cancel" and isinstance(event, e.ModelStarted) and event.task == "b":
            driven.run.receive(CANCEL)

    second = {"failure": {"status": 400}, "budget": "Fine"}.get(stop, {"text": "Late", "delayMs": 60_000})
    engine.stub.script([says("", second, when="Task: B")])
    agents = ["steady", {"name": "hasty", "timeoutMs": 300 if stop == "agent timeout" else None}]
    tasks = [task("A", assignee="steady"), task("B", "A", assignee="hasty"), task("C", "B")]
    run = await engine.drive(spec_of(tasks, agents, {"maxTokenBudget": 200}), on_event=cancel)
    replay = await engine.replay(run)
    assert run.status != "ok"
    assert (replay.status, replay.ending.error, replay.statuses) == (run.status, run.ending.error, run.statuses)


@pytest.mark.parametrize("approvals", [{"task": {"priorities": ["high"]}}, {"round": True}, {"plan": True}])
async def test_a_rejected_run_replays_the_work_that_was_done_before_the_rejection(engine, approvals):
    tasks = [task("Risky", priority="high"), task("Safe"), task("Later", "Safe")]
    run = await engine.drive(spec_of(tasks, settings={"approvals": approvals}))
    run = await engine.resume(run, run.decision("reject"))
    replay = await engine.replay(run)
    assert (replay.status, replay.statuses, replay.ending.output) == ("rejected", run.statuses, run.ending.output)


async def test_a_task_behind_two_failures_names_the_same_cause_in_a_replay(engine):
    plan = [task("Slow"), task("Quick"), task("Join", "Slow", "Quick")]
    slow = says("", {"status": 400, "delayMs": 150}, when="Task: Slow")
    engine.stub.script([says("coordinator", plan, "Answer"), slow, says("", {"status": 400})])
    run = await engine.drive(spec_of(goal="Go", settings={"mode": "team"}))
    replay = await engine.replay(run)
    assert (replay.ending.output, replay.task("Join").error) == ("Answer", run.task("Join").error)


@pytest.mark.parametrize(
    "change", [{"supersede": [{"task": "Queued"}]}, {"reassign": [{"task": "Queued", "assignee": "writer"}]}]
)
async def test_a_revision_of_a_task_that_was_waiting_for_a_slot_replays(engine, change):
    tasks = [task("Slow", description="[[sleep 300]]"), task("Breaks"), task("Queued")]
    engine.stub.script([says("coordinator", change), says("", {"status": 400}, when="Task: Breaks")])
    run = await engine.drive(spec_of(tasks, settings={"recovery": {"mode": "repairable"}, "maxConcurrency": 2}))
    replay = await engine.replay(run)
    assert (len(replay.state.revisions), replay.ending.error, replay.statuses) == (1, run.ending.error, run.statuses)


async def test_a_patch_that_came_too_late_is_too_late_in_a_replay(engine):
    late = {"text": '{"supersede": [{"task": "Second"}]}', "delayMs": 300}
    engine.stub.script([says("coordinator", late), says("", {"status": 400}, when="Task: Breaks")])
    tasks = [task("Breaks", priority="high"), task("First"), task("Second", "First")]
    run = await engine.drive(spec_of(tasks, settings={"recovery": {"mode": "repairable"}}))
    replay = await engine.replay(run)
    assert "already started" in run.of(e.Warned)[0].message
    assert (replay.statuses, len(replay.of(e.ModelFinished))) == (run.statuses, len(run.of(e.ModelFinished)))
