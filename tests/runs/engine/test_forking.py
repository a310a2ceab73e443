from runs.engine.forking import affected
from runs.engine.request import Fork
from tests.support.engine import calls_tool, says, spec_of
from tests.support.teams import task


async def fork(engine, run, **fields):
    spec = run.run.spec.model_copy(update={"fork": Fork(source="source", **fields)})
    return await engine.drive(spec, source=run.events)


async def test_a_fork_does_not_start_a_rejected_round_unasked(engine):
    run = await engine.drive(spec_of([task("A"), task("B", "A")], settings={"approvals": {"round": True}}))
    run = await engine.resume(run, run.decision("reject"))
    forked = await fork(engine, run, reuse=["a"])
    assert (forked.status, len(engine.prompts())) == ("run.suspended", 1)
    assert (await engine.resume(forked, forked.decision())).status == "ok"


async def test_a_failure_does_not_pass_through_a_task_whose_output_was_given(engine):
    engine.stub.script([says("", {"status": 400}, when="Task: A")])
    run = await engine.drive(spec_of([task("A"), task("B", "A"), task("C", "B")], settings={"maxConcurrency": 1}))
    forked = await fork(engine, run, reuse=[], outputs={"b": "Typed in."})
    assert forked.statuses == {"A": "failed", "B": "completed", "C": "completed"}


async def test_a_message_to_everyone_that_a_delegate_read_is_a_dependency(engine):
    engine.stub.script(
        [
            says("herald", calls_tool("send_message", to="*", content="News"), "Sent"),
            says(
                "lead", calls_tool("delegate_to_agent", target_agent="clerk", prompt="Look.") | {"delayMs": 300}, "Ok"
            ),
            says("clerk", calls_tool("read_messages"), "Read"),
        ]
    )
    tools = {"herald": "send_message", "lead": "delegate_to_agent", "clerk": "read_messages"}
    agents = [{"name": name, "tools": [tool]} for name, tool in tools.items()]
    run = await engine.drive(spec_of([task("Ask", assignee="lead"), task("Tell", assignee="herald")], agents))
    assert affected(run.state, run.events, {"tell"}, None) == {"tell", "ask"}
