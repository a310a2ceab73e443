"""The coordinator turns a goal into tasks, with one chance to repair them."""

from collections.abc import Sequence
from typing import Any

from common.errors import Issue, Refusal
from common.limits import enforce_limit
from runs.engine import prompts
from runs.engine.conversation import UNUSABLE_REPLY, Conversation
from runs.engine.outcomes import Failed
from runs.engine.plan import TaskSpec
from runs.engine.roster import Roster
from runs.engine.run import ActiveRun
from runs.engine.schemas import object_of
from runs.engine.seat import Seat
from runs.engine.structured import UnreadableReply, read_json_reply
from runs.engine.validation import CheckedPlan, check_plan, with_ids

NO_PLAN = "COORDINATOR_DECOMPOSITION_FAILED"
NOT_FOR_THE_COORDINATOR = ("metadata", "dependencyPayload", "dependency_payload", "verify")


def tasks_schema(roster: Roster) -> dict[str, Any]:
    text, assignee = {"type": "string"}, {"type": "string", "enum": list(roster.names)}
    task = object_of(title=text, description=text, assignee=assignee, dependsOn={"type": "array", "items": text})
    return {"type": "array", "items": task}


def read_tasks(entries: Sequence[Any]) -> tuple[list[TaskSpec], list[Issue]]:
    """The entries that are tasks, and what is wrong with the others."""
    enforce_limit("max_tasks", len(entries), "tasks in a run")
    tasks, faults = [], []
    for index, entry in enumerate(entries):
        if isinstance(entry, dict):
            faults += [Issue("Unknown field", f"tasks.{index}.{n}") for n in NOT_FOR_THE_COORDINATOR if entry.get(n)]
            entry = {name: value for name, value in entry.items() if value is not None}
        try:
            tasks.append(TaskSpec.parse(entry))
        except Refusal as refusal:
            faults += [issue._replace(path=f"tasks.{index}.{issue.path}".rstrip(".")) for issue in refusal.issues]
    return tasks, faults


async def ask_for_a_plan(run: ActiveRun, key: str, feedback: str) -> CheckedPlan:
    """Fails with NO_PLAN if neither reply held a plan at all."""
    seat = Seat(run, key, run.roster.coordinator, "coordinator")
    schema = {"title": "plan", **object_of(tasks={**tasks_schema(run.roster), "minItems": 1})}
    prompt, code = prompts.sections(prompts.goal_prompt(run.spec), feedback), NO_PLAN
    async with Conversation(seat, prompts.coordinator_prompt(run.roster, prompts.PLAN_FORMAT)) as conversation:
        for chance in ("first", "last"):
            try:
                return _read_plan(await conversation.say(prompt, schema), run.roster)
            except Refusal as invalid:
                fault, code = invalid.message, "COORDINATOR_PLAN_INVALID"
            except UnreadableReply as unreadable:
                fault = str(unreadable)
            except Failed as failed:
                if failed.failure.code not in UNUSABLE_REPLY:
                    raise
                fault = failed.failure.message
            if chance == "first":
                run.warn(f"{key}/repair", "PLAN_REPAIR", f"The coordinator was asked to repair its plan: {fault}")
                prompt = prompts.plan_repair(fault)
        raise Failed(code, f"The coordinator gave no usable plan, even after a repair: {fault}")


def _read_plan(text: str, roster: Roster) -> CheckedPlan:
    found = read_json_reply(text, repair=True, wanted=_looks_like_a_plan)
    tasks, faults = read_tasks(found["tasks"] if isinstance(found, dict) else found)
    checked = check_plan(with_ids(tasks), roster)
    if faults or checked.faults:
        raise Refusal(" ".join(f"{fault}." for fault in [*faults, *checked.faults][:50]))
    return checked


def _looks_like_a_plan(value: Any) -> bool:
    tasks = value.get("tasks") if isinstance(value, dict) else value
    return isinstance(tasks, list) and any(isinstance(task, dict) for task in tasks)
