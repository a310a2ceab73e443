from itertools import pairwise

import pytest

from runs.engine import events as e
from runs.engine.validation import check_plan
from tests.support.engine import says, spec_of
from tests.support.teams import task

TASKS = [task("Fetch", assignee="researcher"), task("Write", "Fetch", assignee="researcher"), task("Extra", "Fetch")]
BREAKS = says("", {"status": 400}, when="Task: Fetch")
REPAIR = {
    "reason": "Use the mirror.",
    "add": [task("Mirror", assignee="writer")],
    "reassign": [{"task": "write", "assignee": "WRITER"}],
    "supersede": [{"task": "Fetch", "by": "Mirror"}, {"task": "Extra", "by": ""}],
}


def repairable(**settings):
    return spec_of(TASKS, settings={"recovery": {"mode": "repairable"}, **settings})


async def test_a_repaired_run_ends_ok_and_keeps_its_history(engine):
    engine.stub.script([says("coordinator", REPAIR), BREAKS, says("", "mirrored", when="Task: Mirror")])
    run = await engine.drive(repairable())
    assert run.status == "ok"
    assert run.statuses == {"Fetch": "failed", "Write": "completed", "Extra": "skipped", "Mirror": "completed"}
    assert "mirrored" in engine.prompts("writer")[-1]
    assert [task.id for task in run.state.live_plan()] == ["write", "mirror"]
    for position in range(len(run.events)):
        assert (await engine.drive(run.run.spec, run.events[:position])).statuses == run.statuses


async def test_without_opting_in_the_coordinator_is_not_asked(engine):
    engine.stub.script([BREAKS])
    await engine.drive(spec_of(TASKS))
    assert engine.models_called() == ["researcher"]


@pytest.mark.parametrize(
    ("patch", "reason"),
    [
        ({"reason": "Hopeless."}, "Hopeless."),
        ({"add": [task("Loop", "Write")], "supersede": [{"task": "Fetch", "by": "Loop"}]}, "cycle"),
        ({"add": [task("After", "Fetch")]}, "did not complete"),
        ({"reassign": [{"task": "Fetch", "assignee": "writer"}]}, "already started"),
        ({"supersede": [{"task": "Fetch", "by": "Nothing"}]}, "Nothing"),
        ({"add": [task(f"T{n}") for n in range(21)]}, "maxAddedTasks"),
    ],
)
async def test_a_patch_that_is_empty_or_invalid_leaves_the_failure_to_spread(engine, patch, reason):
    engine.stub.script([says("coordinator", patch), BREAKS])
    run = await engine.drive(repairable())
    assert (run.status, set(run.statuses.values())) == ("error", {"failed"})
    assert reason in run.of(e.Warned)[0].message


async def test_a_plan_is_revised_at_most_three_times(engine):
    names = ["Fetch", *(f"Fetch {n}" for n in range(5))]
    patches = [{"add": [task(new)], "supersede": [{"task": old, "by": new}]} for old, new in pairwise(names)]
    engine.stub.script([says("coordinator", *patches), BREAKS])
    run = await engine.drive(repairable())
    assert (run.status, len(run.state.revisions), run.task("Write").error.code) == ("error", 3, "DEPENDENCY_FAILED")


@pytest.mark.parametrize(("decision", "ends"), [("approve", "ok"), ("reject", "error")])
async def test_a_revision_needs_approval_if_the_plan_did(engine, decision, ends):
    engine.stub.script([says("coordinator", REPAIR), BREAKS])
    run = await engine.drive(repairable(approvals={"plan": True}))
    run = await engine.resume(run, run.decision())
    assert (run.of(e.ApprovalRequested)[-1].kind, run.statuses["Write"]) == ("revision", "blocked")
    run = await engine.resume(run, run.decision(decision))
    assert (run.status, engine.models_called().count("coordinator")) == (ends, 1)


async def test_the_plan_stays_whole_when_a_superseded_task_has_a_dependent_that_already_failed(engine):
    patch = {"add": [task("Mirror")], "supersede": [{"task": "Fetch", "by": "Mirror"}]}
    tasks = [task("Hopeless"), task("Fetch"), task("Join", "Hopeless", "Fetch")]
    engine.stub.script([says("coordinator", {}, patch), BREAKS, says("", {"status": 400}, when="Task: Hopeless")])
    run = await engine.drive(spec_of(tasks, settings={"recovery": {"mode": "repairable"}, "maxConcurrency": 1}))
    assert check_plan(run.state.live_plan(), run.run.roster).faults == []


def replaces(old, new, **fields):
    return {"add": [task(new, assignee="writer", **fields)], "supersede": [{"task": old, "by": new}]}


async def test_a_replacement_faces_the_judges_and_the_approval_of_the_task_that_it_replaces(engine):
    dissent = says("critic", {"accept": False, "critique": "Wrong."})
    engine.stub.script([says("coordinator", replaces("Fetch", "Mirror"), {"reason": "No."}), BREAKS, dissent])
    guarded = task(
        "Fetch", assignee="writer", priority="critical", verify={"judges": ["critic"], "onDissent": "reject"}
    )
    settings = {"recovery": {"mode": "repairable"}, "approvals": {"task": {"priorities": ["critical"]}}}
    run = await engine.drive(spec_of([guarded], ["writer", "critic"], settings))
    run = await engine.resume(run, run.decision())
    assert [request.task for request in run.state.pending_approvals.values()] == ["mirror"]
    run = await engine.resume(run, run.decision())
    assert (run.status, run.task("Mirror").error.code) == ("error", "CONSENSUS_REJECTED")


@pytest.mark.parametrize("by", ["Fetch", "Fetch again", ""])
async def test_a_repair_that_leaves_nothing_to_do_the_work_is_no_repair(engine, by):
    engine.stub.script([says("coordinator", {"supersede": [{"task": "Fetch", "by": by}]}), BREAKS])
    tasks = [task("Fetch"), task("Other")] if by else [task("Fetch")]
    run = await engine.drive(spec_of(tasks, settings={"recovery": {"mode": "repairable"}}))
    assert (run.status, [each.code for each in run.of(e.Warned)]) == ("error", ["PLAN_NOT_REPAIRED"])


async def test_two_revisions_that_wait_together_give_their_tasks_different_ids(engine):
    repairs = says("coordinator", replaces("调研", "重新调研"), replaces("写作", "重新写作"))
    engine.stub.script([repairs, says("researcher", {"status": 400})])
    settings = {"recovery": {"mode": "repairable"}, "approvals": {"plan": True}, "maxConcurrency": 1}
    run = await engine.drive(
        spec_of([task(title, assignee="researcher") for title in ("调研", "写作")], settings=settings)
    )
    run = await engine.resume(run, run.decision())
    run = await engine.resume(run, run.decision(), run.decision(index=1))
    assert (run.status, run.statuses["重新调研"], run.statuses["重新写作"]) == ("ok", "completed", "completed")
    assert (await engine.replay(run)).statuses == run.statuses
