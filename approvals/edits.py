"""What a reviewer may change in a request, and how the change is checked."""

from typing import Annotated, Any

from pydantic import Field

from approvals.errors import InvalidDecision
from approvals.models import Approval
from common.errors import Issue, Refusal
from common.schema import JsonObject, Spec
from common.text import digest
from runs.engine.approvals import EDITABLE, PlanContent, ToolContent
from runs.engine.plan import WITHIN_TASK_LIMIT, PlannedTask
from runs.engine.schemas import argument_faults
from runs.start import checked_tasks


class Change(Spec):
    """`tasks` for a plan, `arguments` for a tool call."""

    tasks: Annotated[list[PlannedTask], Field(min_length=1), WITHIN_TASK_LIMIT] | None = None
    arguments: JsonObject | None = None


def editable_field(kind: str, content: dict[str, Any]) -> str | None:
    return None if kind == "tool" and content.get("parameters") is None else EDITABLE.get(kind)


def edited(approval: Approval, content: dict[str, Any], change: Change) -> dict[str, Any]:
    field = editable_field(approval.kind, content)
    if field is None:
        raise InvalidDecision("This request cannot be edited. Approve or reject it as it is.")
    if field == "tasks" and change.tasks is not None and change.arguments is None:
        return {**content, **_edited_plan(approval, PlanContent.model_validate(content), change.tasks)}
    if field == "arguments" and change.arguments is not None and change.tasks is None:
        return {**content, **_edited_call(ToolContent.model_validate(content), change.arguments)}
    raise InvalidDecision(f"An edit to this request gives `{field}` and nothing else.")


def _edited_plan(approval: Approval, plan: PlanContent, tasks: list[PlannedTask]) -> dict[str, Any]:
    try:
        checked = checked_tasks(approval.run.spec.team, tasks)
    except Refusal as refusal:
        raise InvalidDecision(refusal.message, issues=refusal.issues) from None
    _refuse_no_change([task.to_json() for task in plan.tasks], [task.to_json() for task in checked])
    return {"tasks": [task.model_dump(mode="json") for task in checked]}


def _edited_call(call: ToolContent, arguments: dict[str, Any]) -> dict[str, Any]:
    if faults := argument_faults(call.parameters or {}, arguments):
        raise InvalidDecision(issues=[Issue(fault, "arguments") for fault in faults])
    _refuse_no_change(call.arguments, arguments)
    # A large file's preview is an excerpt. Only a rule that reproduces the old preview may make the new one.
    trusted = _preview(call, call.arguments) == call.preview
    return {"arguments": arguments, "preview": _preview(call, arguments) if trusted else {}}


def _preview(call: ToolContent, arguments: dict[str, Any]) -> dict[str, str]:
    """What these arguments would do, or nothing where that takes more than the request holds."""
    if "command" in call.preview and isinstance(command := arguments.get("command"), str):
        return {"command": command}
    same_file = "before" in call.preview and arguments.get("path") == call.arguments.get("path")
    if same_file and isinstance(after := arguments.get("content"), str):
        return {**call.preview, "after": after}
    return {}


def _refuse_no_change(before: Any, after: Any) -> None:
    if digest(before) == digest(after):
        raise InvalidDecision("That changes nothing, so the request stays as it is.")
