"""Each kind of request's content, typed and in a few words."""

import json
from typing import Any, NamedTuple

from django.template.defaultfilters import pluralize

from approvals.hidden import revealed
from common.text import excerpt
from runs.engine.approvals import PlanContent, RevisionContent, RoundContent, TaskContent, ToolContent

AnyContent = PlanContent | RevisionContent | TaskContent | RoundContent | ToolContent

CONTENT_TYPES: dict[str, type[AnyContent]] = {
    "plan": PlanContent,
    "revision": RevisionContent,
    "task": TaskContent,
    "round": RoundContent,
    "tool": ToolContent,
    "recovery": ToolContent,
}
SUMMARY_LENGTH = 200


class Summary(NamedTuple):
    """Only the `title` leaves the app in notifications, so arguments belong in the `detail`."""

    title: str
    detail: str


def typed(kind: str, content: dict[str, Any]) -> AnyContent:
    return CONTENT_TYPES[kind].model_validate(content)


def stored(content: dict[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False)


def summary_of(kind: str, content: dict[str, Any]) -> Summary:
    parts = _describe(kind, typed(kind, content))
    return Summary(*(excerpt(revealed(part[: SUMMARY_LENGTH * 4]), SUMMARY_LENGTH) for part in parts))


def _describe(kind: str, content: AnyContent) -> tuple[str, str]:
    match content:
        case PlanContent(tasks=tasks):
            return f"Plan of {len(tasks)} task{pluralize(tasks)}", ", ".join(task.title for task in tasks)
        case RevisionContent():
            return f"New plan after “{content.failed_task.title}” failed", content.patch.reason
        case TaskContent():
            return f"Start “{content.task.title}” with {content.agent.name}", content.task.description
        case RoundContent(next=tasks):
            return f"Next round of {len(tasks)} task{pluralize(tasks)}", ", ".join(task.title for task in tasks)
        case ToolContent():
            wish = "was interrupted in" if kind == "recovery" else "wants to call"
            detail = content.preview.get("command") or content.preview.get("path") or stored(content.arguments)
            return f"{content.agent} {wish} {content.tool}", detail
