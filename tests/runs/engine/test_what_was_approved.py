"""What runs is what the reviewer was shown."""

import pytest

from common.text import digest
from runs.engine import events as e
from tests.support.engine import calls_tool, says, spec_of
from tests.support.teams import task


@pytest.mark.parametrize("together", [False, True])
async def test_an_approved_write_does_not_replace_a_file_that_the_reviewer_never_saw(engine, together):
    engine.stub.script([says(name, calls_tool("file_write", path="r.md", content=name), "Done") for name in "ab"])
    agents = [{"name": name, "tools": ["file_write"]} for name in "ab"]
    run = await engine.drive(spec_of([task("A", assignee="a"), task("B", assignee="b")], agents))
    decisions = [run.decision(), run.decision(index=1)]
    for mail in [decisions] if together else [[each] for each in decisions]:
        run = await engine.resume(run, *mail)
    written, refused = sorted((each.result for each in run.of(e.ToolFinished)), key=lambda result: result.is_error)
    assert run.state.files == written.writes
    assert refused.output.startswith("The file changed while this call waited")


async def test_where_every_task_needs_approval_so_does_every_delegation(engine):
    engine.stub.script([says("lead", calls_tool("delegate_to_agent", target_agent="deployer", prompt="Ship."), "Done")])
    agents = [{"name": "lead", "tools": ["delegate_to_agent"]}, "deployer"]
    run = await engine.drive(spec_of([task("A", assignee="lead")], agents, {"approvals": {"task": True}}))
    run = await engine.resume(run, run.decision())
    assert (run.status, engine.models_called()) == ("run.suspended", ["lead"])


async def test_a_single_agent_is_handed_the_result_of_a_task_that_the_reviewer_put_first(engine):
    engine.stub.script([says("researcher", "Tides follow the moon.")])
    run = await engine.drive(spec_of(goal="Write a brief", agent="writer", settings={"approvals": {"plan": True}}))
    (request,) = run.state.pending_approvals.values()
    facts = task("Facts", id="facts", assignee="researcher")
    edited = {**request.content, "tasks": [facts, {**request.content["tasks"][0], "dependsOn": ["facts"]}]}
    await engine.resume(run, run.decision(content=edited, request_hash=digest(edited)))
    assert "Tides follow the moon." in engine.prompts("writer")[0]


async def test_editing_a_write_does_not_let_it_replace_an_unseen_file(engine):
    engine.stub.script([says(name, calls_tool("file_write", path="r.md", content=name), "Done") for name in "ab"])
    agents = [{"name": name, "tools": ["file_write"]} for name in "ab"]
    run = await engine.drive(spec_of([task("A", assignee="a"), task("B", assignee="b")], agents))
    run = await engine.resume(run, run.decision())
    (request,) = run.state.pending_approvals.values()
    edited = {**request.content, "arguments": {"path": "r.md", "content": "Edited"}, "preview": {}}
    after = await engine.resume(run, run.decision(content=edited, request_hash=digest(edited)))
    assert (after.status, after.state.files) == ("ok", run.state.files)
