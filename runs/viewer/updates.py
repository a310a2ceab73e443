"""What the browser is told of a trace: the spans that changed after its cursor. Times count from the run's start."""

import time
from collections.abc import Iterator
from typing import Any

import orjson
from django.utils.safestring import SafeString, mark_safe

from common.text import excerpt
from runs.engine.events import ToolStarted, VerdictGiven
from runs.trace import Span, Trace
from runs.viewer import wording

Json = dict[str, Any]

# Daphne refuses a message over 1 MiB.
MESSAGE_BYTES = 256 * 1024
ERROR_LENGTH = 200


def update_after(trace: Trace, cursor: int) -> Json:
    """With a cursor of -1, the whole trace."""
    origin, known = trace.root.start or 0, max(cursor, 0)
    # A judge's row says its verdict, which is recorded after the judge has finished.
    judges = [trace.find("agent", event.key) for event in trace.events[known:] if isinstance(event, VerdictGiven)]
    by_position = {span.position: span for span in (*trace.changed_since(cursor), *judges) if span}
    changed = [by_position[position] for position in sorted(by_position)]
    events = zip(trace.times[known:], trace.events[known:], strict=True)
    return {
        "spans": [_described(trace, span, origin) for span in changed],
        "events": [(round(at - origin, 1), event.type) for at, event in events],
        "now": time.time() * 1000 - origin,
    }


def whole_trace(trace: Trace) -> SafeString:
    """For a <script> element, which only a `<` could end. Django's `json_script` takes ten times as long."""
    return mark_safe(orjson.dumps(update_after(trace, -1)).decode().replace("<", "\\u003c"))


def messages_of(update: Json) -> Iterator[str]:
    """An update in parts that a socket accepts. Only the last has `now`."""
    whole = orjson.dumps(update)
    if len(whole) <= MESSAGE_BYTES or len(update["spans"]) + len(update["events"]) == 1:
        yield whole.decode()
        return
    spans, events = len(update["spans"]) // 2, (len(update["events"]) + 1) // 2
    yield from messages_of({"spans": update["spans"][:spans], "events": update["events"][:events]})
    yield from messages_of(update | {"spans": update["spans"][spans:], "events": update["events"][events:]})


def _described(trace: Trace, span: Span, origin: float) -> Json:
    fields: Json = {
        "id": span.id,
        "parent": span.parent and span.parent.id,
        "kind": span.kind,
        "name": excerpt(wording.name_of(span), 500),
        "note": wording.note_of(span),
        "noteIsOutcome": wording.note_is_outcome(span) or None,
        "status": wording.status_of(span),
        "error": span.error and excerpt(span.error.message, ERROR_LENGTH),
        "reused": span.reused or None,
        "seq": span.seq,
        "startSeq": span.start_seq,
        "endSeq": span.end_seq,
        "start": None if span.start is None else round(span.start - origin, 1),
        "end": None if span.end is None else round(span.end - origin, 1),
    }
    if span.phases:
        fields |= {"phases": list(_phases(trace, span)), "word": wording.word_of(span) if span.task else None}
    if span.usage and not span.reused:
        tokens = span.usage.input_tokens + span.usage.output_tokens
        fields |= {"tokens": tokens, "cost": span.cost, "estimated": span.usage.estimated or None}
    if span.kind == "tool" and (started := span.last(ToolStarted)) and started.external:
        fields["external"] = True
    return {name: value for name, value in fields.items() if value is not None}


def _phases(trace: Trace, span: Span) -> Iterator[tuple[int, str, str | None, list[str] | None]]:
    """A phase names its dependencies only when they differ from the one before."""
    previous: tuple[str, ...] = ()
    for seq, status, agent, depends_on in span.phases:
        needs = [task.id for key in depends_on if (task := trace.find("task", key))] if depends_on != previous else None
        yield seq, status, agent, needs
        previous = depends_on
