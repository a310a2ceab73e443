"""After a task fails, and before its dependents hear of it, the coordinator may revise the plan."""

from collections.abc import Iterator
from typing import Any

from common.errors import Issue, Refusal
from common.limits import enforce_limit
from common.schema import Spec, Text
from runs.engine import events as e
from runs.engine import prompts
from runs.engine.approvals import RevisionContent
from runs.engine.conversation import Conversation
from runs.engine.coordinator import read_tasks, tasks_schema
from runs.engine.outcomes import Failed
from runs.engine.plan import PlannedTask, PlanPatch
from runs.engine.review import Question, rejection, review
from runs.engine.run import ActiveRun
from runs.engine.schemas import object_of
from runs.engine.seat import Seat
from runs.engine.state import WAITING, TaskState
from runs.engine.structured import UnreadableReply, read_json_reply
from runs.engine.validation import check_plan, title_key, with_ids

SAFEGUARDS = ("verify", "requires", "priority", "role")


class Reassignment(Spec):
    task: str
    assignee: str


class Supersession(Spec):
    task: str
    by: str | None = None


class Proposal(Spec):
    """A patch as the model writes it, naming tasks by title."""

    reason: Text = ""
    add: list[Any] = []
    reassign: list[Reassignment] = []
    supersede: list[Supersession] = []


async def try_to_repair(run: ActiveRun, failed: TaskState) -> None:
    key = f"{failed.key}/replan"
    settled = run.journal.find(e.PlanRevised, key) or run.journal.find(e.Warned, key)
    if run.settings.recovery.mode != "repairable" or settled:
        return
    try:
        patch = await _approved_patch(run, failed, key)
        # Other tasks ran on while the coordinator and the reviewer took their time.
        run.journal.append(e.PlanRevised(key=key, task=failed.id, patch=_checked(run, failed, patch, "final")))
    except (Failed, Refusal, UnreadableReply) as error:
        run.warn(key, "PLAN_NOT_REPAIRED", f"The plan was not repaired: {error}", failed.id)


async def _approved_patch(run: ActiveRun, failed: TaskState, key: str) -> PlanPatch:
    assert failed.error
    question = Question(f"{key}/approval", "revision", failed.id)
    if asked := run.journal.find(e.ApprovalRequested, question.key):
        patch = RevisionContent.model_validate(asked.content).patch
    else:
        _check_allowance(run, 0)
        patch = await _propose(run, failed, key)
    if run.settings.approvals.plan:
        decided = review(run, question, RevisionContent(failed_task=failed.spec, error=failed.error, patch=patch))[1]
        if decided.decision != "approve":
            raise Refusal(rejection(decided, "the revision"))
    return patch


async def _propose(run: ActiveRun, failed: TaskState, key: str) -> PlanPatch:
    seat, schema = Seat(run, key, run.roster.coordinator, "replan", failed), _schema(run)

    def read(text: str, chance: str) -> PlanPatch:
        return _checked(run, failed, _read_patch(run, text, f"{key}/{chance}", failed), chance)

    async with Conversation(seat, prompts.coordinator_prompt(run.roster, prompts.PATCH_FORMAT)) as conversation:
        text = await conversation.say(_report(run, failed, key), schema)
        try:
            patch = read(text, "first")
        except (Refusal, UnreadableReply) as fault:
            text = await conversation.say(prompts.plan_repair(str(fault)), schema)
            try:
                patch = read(text, "repaired")
            except (Refusal, UnreadableReply) as fault:
                raise Failed("COORDINATOR_PLAN_INVALID", str(fault)) from None
    if not (patch.add or patch.reassign or patch.supersede):
        raise Refusal(f"The coordinator saw no way to. {patch.reason}".strip())
    return patch


def _report(run: ActiveRun, failed: TaskState, key: str) -> str:
    tasks = (task for task in run.state.tasks.values() if not task.superseded)
    return run.read_context(key, failed.id, lambda: prompts.failure_report(run.spec, tasks, failed))


def _schema(run: ActiveRun) -> dict[str, Any]:
    text = {"type": "string"}
    fields = object_of(
        reason=text,
        add=tasks_schema(run.roster),
        reassign={"type": "array", "items": object_of(task=text, assignee=text)},
        supersede={"type": "array", "items": object_of(task=text, by=text)},
    )
    return {"title": "patch", **fields}


def _read_patch(run: ActiveRun, text: str, key: str, failed: TaskState) -> PlanPatch:
    proposal = Proposal.parse(read_json_reply(text, repair=True, wanted=lambda value: isinstance(value, dict)))
    tasks, faults = read_tasks(proposal.add)
    if faults:
        raise Refusal(issues=faults)
    existing = [task.spec for task in run.state.tasks.values()]
    proposed = run.read_context(key, failed.id, lambda: _ids_under_review(run)) if run.settings.approvals.plan else ""
    added = with_ids(tasks, existing, reserved=proposed.split())
    # An added task may take over the title of the one that it supersedes.
    old = {title_key(task.title): task.id for task in existing}
    new = old | {title_key(task.title): task.id for task in added}
    supersede = {
        old.get(title_key(each.task), each.task): new.get(title_key(each.by), each.by) if each.by else None
        for each in proposal.supersede
    }
    return PlanPatch(
        reason=proposal.reason,
        add=[_bound_like([each for each in existing if supersede.get(each.id) == task.id], task) for task in added],
        reassign={old.get(title_key(each.task), each.task): each.assignee for each in proposal.reassign},
        supersede=supersede,
    )


def _ids_under_review(run: ActiveRun) -> str:
    revisions = (each for each in run.state.pending_approvals.values() if each.kind == "revision")
    return " ".join(task.id for each in revisions for task in RevisionContent.model_validate(each.content).patch.add)


def _bound_like(replaced: list[PlannedTask], task: PlannedTask) -> PlannedTask:
    """Judges, requirements and approvals go by these fields, so replacing a task must not shed them."""
    for name in SAFEGUARDS:
        default = PlannedTask.model_fields[name].default
        if values := [value for each in replaced if (value := getattr(each, name)) != default]:
            if any(value != values[0] for value in values):
                raise Refusal(f'"{task.title}" replaces tasks that differ in `{name}`. Replace each by its own task.')
            task = task.model_copy(update={name: values[0]})
    return task


def _checked(run: ActiveRun, failed: TaskState, patch: PlanPatch, moment: str) -> PlanPatch:
    """The patch with agents' names as the team spells them, if the plan that results is valid."""
    _check_allowance(run, len(patch.add))
    kept = [task for task in run.state.tasks.values() if not task.superseded and task.id not in patch.supersede]
    waiting = [patch.applied_to(task.spec) for task in kept if task.status in WAITING]
    added = [patch.applied_to(task) for task in patch.add]
    begun = [task.spec.model_copy(update={"depends_on": ()}) for task in kept if task.status not in WAITING]
    checked = check_plan([*added, *waiting, *begun], run.roster)
    key = f"{failed.key}/replan/check/{moment}"
    too_late = run.read_context(key, failed.id, lambda: "\n".join(_rewrites_history(run, failed, patch)))
    if faults := [*too_late.splitlines(), *(fault.message for fault in checked.faults)]:
        raise Refusal(issues=[Issue(fault) for fault in faults])
    assignees = {task.id: task.assignee for task in checked.tasks}
    reassign = {task: agent for task in patch.reassign if (agent := assignees.get(task))}
    return patch.model_copy(update={"add": checked.tasks[: len(added)], "reassign": reassign})


def _rewrites_history(run: ActiveRun, failed: TaskState, patch: PlanPatch) -> Iterator[str]:
    tasks = run.state.tasks
    for task_id in [*patch.reassign, *(each for each in patch.supersede if each != failed.id)]:
        if task_id not in tasks:
            yield f'There is no task "{task_id}"'
        elif tasks[task_id].status not in WAITING or tasks[task_id].assigned:
            yield f'"{tasks[task_id].spec.title}" has already started, so it cannot be changed'
    remaining = {task.id for task in tasks.values() if not task.superseded} | {task.id for task in patch.add}
    remaining -= patch.supersede.keys()
    if not remaining:
        yield "No task would be left"
    for successor in patch.supersede.values():
        if successor and successor not in remaining:
            yield f'"{successor}" cannot take over. Add it as a new task'
    relied_on = {*patch.supersede.values(), *(parent for task in patch.add for parent in task.depends_on)}
    for task in tasks.values():
        if task.id in relied_on and task.id not in patch.supersede and task.status in ("failed", "skipped"):
            yield f'Nothing can depend on "{task.spec.title}", which did not complete'


def _check_allowance(run: ActiveRun, adding: int) -> None:
    recovery, revisions = run.settings.recovery, run.state.revisions
    if len(revisions) >= recovery.max_plan_revisions:
        raise Refusal(f"It has been revised {len(revisions)} times already (maxPlanRevisions).")
    if adding + sum(len(revision.patch.add) for revision in revisions) > recovery.max_added_tasks:
        raise Refusal(f"Revisions may add at most {recovery.max_added_tasks} tasks in all (maxAddedTasks).")
    enforce_limit("max_tasks", len(run.state.tasks) + adding, "tasks in a run")
