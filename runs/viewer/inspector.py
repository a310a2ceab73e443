"""The inspector's fragment for a span. It holds the span's whole story; the browser hides what a moment lacks."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import orjson
from django.template.loader import render_to_string

from runs.engine import events as ev
from runs.engine.state import DEPENDENCY_FAILED, Spend
from runs.models import Run
from runs.trace import Span, Trace
from runs.viewer import wording
from teams.llm.types import Message
from teams.tools.types import EVERYTHING

Context = dict[str, Any]

KINDS = {
    "run": ("Run", "play"),
    "task": ("Task", "workflow"),
    "agent": ("Conversation", "bot"),
    "model": ("Model call", "sparkles"),
    "tool": ("Tool call", "wrench"),
    "approval": ("Approval", "shield-check"),
    "wait": ("Wait", "hourglass"),
}
MOST_LINKS = 30
MOST_STREAMS = 5


@dataclass(frozen=True)
class Shown:
    """A span, as templates read it."""

    span: Span

    @property
    def name(self) -> str:
        return wording.name_of(self.span)

    @property
    def note(self) -> str | None:
        return wording.note_of(self.span)

    @property
    def events(self) -> dict[str, list[ev.Event]]:
        """By type, with `_` for `.`. A type that it lacks has none, which a template finds quicker than a gap."""
        by_type = defaultdict(list)
        for event in self.span.events:
            by_type[event.type.replace(".", "_")].append(event)
        return by_type

    @property
    def ancestors(self) -> "list[Shown]":
        return [*Shown(parent).ancestors, Shown(parent)] if (parent := self.span.parent) else []


@dataclass(frozen=True)
class Links:
    """The first of some spans. The waterfall lists them all. With `once_ended`, each shows only from its end."""

    spans: list[Span]
    once_ended: bool = False

    def __bool__(self) -> bool:
        return bool(self.spans)

    @property
    def first(self) -> str:
        return items([(self._seq(span), span.id) for span in self.spans[:MOST_LINKS]])

    @property
    def seq(self) -> int:
        return min(map(self._seq, self.spans))

    def _seq(self, span: Span) -> int:
        return (self.once_ended and span.end_seq) or span.seq

    @property
    def more(self) -> int:
        return max(0, len(self.spans) - MOST_LINKS)


def items(values: object) -> str:
    """What static/js/viewer/parts.js draws a part from. The browser knows every span's name and figures already."""
    return orjson.dumps(values).decode()


def render_message(message: Message) -> str:
    return render_to_string("runs/viewer/inspector/message.html", {"message": message})


def render_inspector(
    run: Run,
    trace: Trace,
    span: Span,
    *,
    may_operate: bool = False,
    offline: bool = False,
    show_message: Callable[[Message], str] = render_message,
) -> str:
    shown = Shown(span)
    context = {"run": run, "span": span, "shown": shown, "on": shown.events, "offline": offline}
    context["header"] = items([span.id, _fork_url(run, trace, span) if may_operate else None])
    context["body"] = f"runs/viewer/inspector/{span.kind}.html"
    # Templates get pairs, because `items` on a user's dict could be one of its keys.
    context["metadata"] = list(run.metadata.items())
    context |= {"cause": cause_of(trace, span), "streams": streams_under(span)}
    if span.kind == "model":
        context["prompt"] = [show_message(message) for message in trace.prompt_of(span)]
    else:
        context |= {"run": _run, "task": _task, "tool": _tool}.get(span.kind, _conversation)(trace, span)
    return render_to_string("runs/viewer/inspector/base.html", context)


def _fork_url(run: Run, trace: Trace, span: Span) -> str | None:
    """A step forks from its task."""
    task = trace.state.tasks.get(span.task or "")
    if not task or task.superseded or trace.root.end is None:
        return None
    return f"/runs/{run.id}/fork?task={quote(task.id, safe='')}"


def streams_under(span: Span) -> list[Shown]:
    """The calls whose replies may be arriving."""
    if span.end is not None:
        return []
    return [Shown(each) for each in span.walk() if each.end is None and _streams(each)][:MOST_STREAMS]


def failures(trace: Trace) -> list[Span]:
    """The tasks that failed by themselves."""
    return [trace.tasks[task.id] for task in trace.state.tasks.values() if task.failed_by_itself]


def _streams(span: Span) -> bool:
    return span.kind == "model" or any(started.external for started in span.each(ev.ToolStarted))


def cause_of(trace: Trace, span: Span) -> Shown | None:
    """Where a failure began: through failed dependencies to a task, and from there down to a step."""
    if not span.error:
        return None
    cause = span
    while cause.error and cause.error.code == DEPENDENCY_FAILED:
        failed = [trace.tasks[task] for task in cause.depends_on if trace.tasks[task].status == "failed"]
        if not failed:
            break
        cause = failed[0]
    if cause is span:
        cause = next((each for each in reversed(list(span.walk())) if each.error == span.error), span)
    return None if cause is span else Shown(cause)


def _run(trace: Trace, root: Span) -> Context:
    by_agent: defaultdict[str, Spend] = defaultdict(Spend)
    spent_by_seq = 0
    for span in trace.spans.values():
        if span.usage and span.parent and not span.reused:
            by_agent[span.parent.name].add(span.usage, span.cost)
            spent_by_seq = max(spent_by_seq, span.end_seq or 0)
    return {
        "spec": trace.spec,
        "state": trace.state,
        "failures": Links(failures(trace), once_ended=True),
        "flags": [wording.FLAGS.get(flag, flag) for flag in trace.state.route.flags] if trace.state.route else [],
        "steps": Links([span for span in root.children if span.kind in ("agent", "approval")]),
        "spent_by_seq": spent_by_seq,
        "by_agent": sorted(by_agent.items(), key=lambda pair: -pair[1].tokens),
        "revisions": [_revision(trace, event) for event in trace.state.revisions],
    }


def _revision(trace: Trace, event: ev.PlanRevised) -> Context:
    return {
        "event": event,
        "added": Links([trace.tasks[task.id] for task in event.patch.add]),
        "superseded": Links([trace.tasks[task] for task in event.patch.supersede]),
        "reassigned": Links([trace.tasks[task] for task in event.patch.reassign]),
    }


def _task(trace: Trace, span: Span) -> Context:
    task = trace.state.tasks.get(span.key)
    calls = [started for each in span.walk() if (started := each.last(ev.ModelStarted))]
    return {
        "task": task,
        "metadata": list(task.spec.metadata.items()) if task else [],
        "models": list({(call.provider, call.model): call for call in reversed(calls)}.values())[::-1],
        "needs": Links([needed for key in span.depends_on if (needed := trace.find("task", key))]),
        "dependents": Links([trace.tasks[each.id] for each in task.dependents] if task else []),
        "steps": Links([each for each in span.walk() if each is not span and each.kind != "agent"]),
        "revisions": [_revision(trace, event) for event in span.each(ev.PlanRevised)],
    }


def _tool(trace: Trace, span: Span) -> Context:
    started, finished = span.last(ev.ToolStarted), span.last(ev.ToolFinished)
    given = started and started.arguments
    named = given if isinstance(given, dict) else {"as sent": given} if given else {}
    return {
        "arguments": [(name, wording.as_text(value)) for name, value in named.items()],
        "reads_anything": finished and EVERYTHING in finished.result.reads,
        "writes": list(finished.result.writes.items()) if finished else [],
        "steps": Links(span.children),
    }


def _conversation(trace: Trace, span: Span) -> Context:
    replies = [finished for each in span.children if (finished := each.last(ev.ModelFinished)) and finished.reply]
    return {"steps": Links(span.children), "last_reply": replies[-1] if replies else None}
