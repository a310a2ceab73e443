"""What may leave the server in a file or an export: a journal with credentials redacted, or without content."""

import re
from typing import Any, TypeVar

from common.redaction import redact_json
from common.schema import Spec
from common.text import excerpt
from runs.engine.events import ToolStarted
from runs.engine.plan import PlannedTask

S = TypeVar("S", bound=Spec)

LEFT_OUT = "[left out]"
GOAL_TITLE_LENGTH = 80

# What ties events together, which must stay as it is.
_LINKS = {"type", "key", "parent", "task", "id", "depends_on", "supersede", "reassign", "budgets"}
# The names and codes that give a run its shape. Any other text, in fields to come too, counts as content.
_SHAPE = {
    *("agent", "assignee", "judge", "sender", "to", "reviewers", "provider", "model", "name", "tools", "title"),
    *("status", "code", "kind", "decision", "mode", "source", "purpose", "priority", "role", "flags", "request_hash"),
    *("memory_scope", "dependency_payload", "on_dissent"),
}
_EMPTIED: dict[str, Any] = {"messages": [], "structured": None, "arguments": None, "reads": []}


def redacted(spec: S) -> S:
    changes = {name: _redacted(value) for name, value in spec if name not in _LINKS}
    return spec.model_copy(update=changes)


def _redacted(value: Any) -> Any:
    if isinstance(value, Spec):
        return redacted(value)
    return [_redacted(each) for each in value] if isinstance(value, list) else redact_json(value)


def without_content(spec: S) -> S:
    changes = {name: _EMPTIED.get(name, _blank(value)) for name, value in spec if name not in _LINKS | _SHAPE}
    # A task made from a goal is titled with the start of it.
    if isinstance(spec, PlannedTask) and spec.title == excerpt(spec.description, GOAL_TITLE_LENGTH):
        changes["title"] = spec.id
    # An external agent names its calls in prose, such as the command that it runs.
    if isinstance(spec, ToolStarted) and not (spec.external or re.fullmatch(r"[\w-]+", spec.name)):
        changes["name"] = "tool"
    return spec.model_copy(update=changes)


def _blank(value: Any) -> Any:
    match value:
        case Spec():
            return without_content(value)
        case list():
            return [_blank(each) for each in value]
        case dict():
            return {}
        case str() if value:
            return LEFT_OUT
    return value
