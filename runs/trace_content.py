"""What may leave the server in a file or an export: a journal with credentials redacted, or without content."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

from common.redaction import redact, redact_json
from common.schema import Spec
from runs.engine.events import Event, PlanMade, PlanRevised, ToolStarted
from runs.engine.handoff import SHORT_CIRCUIT
from runs.engine.plan import PlannedTask

S = TypeVar("S", bound=Spec)

LEFT_OUT = "[left out]"

# What ties events together, which must stay as it is.
_LINKS = {"type", "key", "parent", "task", "id", "depends_on", "supersede", "reassign", "budgets"}
# The names and codes that give a run its shape. Any other text, in fields to come too, counts as content.
_SHAPE = {
    *("agent", "assignee", "judge", "sender", "to", "reviewers", "provider", "model", "name", "tools", "title"),
    *("status", "code", "kind", "decision", "mode", "source", "purpose", "priority", "role", "flags", "request_hash"),
    *("memory_scope", "dependency_payload", "on_dissent"),
}
_EMPTIED: dict[str, Any] = {"messages": [], "structured": None, "arguments": None, "reads": []}


def redacted_journal(journal: Iterable[Event]) -> list[Event]:
    """A plan may give a task an id that is a credential. It gets another, wherever it appears."""
    events = list(journal)
    secret = dict.fromkeys(task.id for task in _planned(events) if redact(task.id) != task.id)
    # Names, statuses and results recur throughout a journal.
    redact_text = cache(redact)
    events = [_redacted(event, redact_text) for event in events]
    if not secret:
        return events
    aliases = {task_id: f"redacted-{number}" for number, task_id in enumerate(secret, 1)}
    pattern = re.compile("|".join(map(re.escape, sorted(aliases, key=len, reverse=True))))
    return [_renamed(event, pattern, aliases) for event in events]


def _planned(events: list[Event]) -> Iterator[PlannedTask]:
    for event in events:
        if isinstance(event, PlanMade):
            yield from event.tasks
        elif isinstance(event, PlanRevised):
            yield from event.patch.add


def _renamed(value: Any, pattern: re.Pattern[str], aliases: dict[str, str]) -> Any:
    def within(each: Any) -> Any:
        return _renamed(each, pattern, aliases)

    match value:
        case Spec():
            return value.model_copy(update={name: within(each) for name, each in value})
        case dict():
            return {within(name): within(each) for name, each in value.items()}
        case list() | tuple():
            return type(value)(map(within, value))
        case str():
            return pattern.sub(lambda found: aliases[found[0]], value)
    return value


def _redacted(value: Any, redact_text: Callable[[str], str]) -> Any:
    match value:
        case None | int() | float():
            return value
        case str():
            return redact_text(value)
        case list():
            return [_redacted(each, redact_text) for each in value]
        case Spec():
            changes = {name: _redacted(each, redact_text) for name, each in value if name not in _LINKS}
            return value.model_copy(update=changes)
    return redact_json(value)


def without_content(spec: S) -> S:
    changes = {name: _EMPTIED.get(name, _blank(value)) for name, value in spec if name not in _LINKS | _SHAPE}
    if isinstance(spec, PlannedTask) and _is_titled_with_its_goal(spec):
        changes["title"] = spec.id
    # An external agent names its calls in prose, such as the command that it runs.
    if isinstance(spec, ToolStarted) and not (spec.external or re.fullmatch(r"[\w-]+", spec.name)):
        changes["name"] = "tool"
    return spec.model_copy(update=changes)


def _is_titled_with_its_goal(task: PlannedTask) -> bool:
    """A one-agent run's task is, also after a fork or an edit has changed its description."""
    return task.id == SHORT_CIRCUIT or task.title == task.description.strip()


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
