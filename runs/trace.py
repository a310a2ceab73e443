"""A journal as a tree of spans: run > task > agent > model calls, tool calls, approvals and waits.

trace = Trace.of(run.spec, run.journal())
failed = [span for span in trace.of_kind("tool") if span.status == "error"]
trace.root.spend().cost
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Self

from common.schema import Failure
from runs.engine import events as ev
from runs.engine.request import RunSpec
from runs.engine.state import RunState, TaskState
from runs.engine.transcript import Transcripts
from runs.trace_span import Kind, Phase, Span, span_id
from teams.llm.types import Message

__all__ = ["Span", "Trace"]

DECISIONS = {"approve": "approved", "reject": "rejected", "revise": "rejected"}


class Trace:
    """Feed it every event in order. Its clock never goes back, so a reused step takes no time.

    `tasks` holds each task's span by task id, `events` the journal, and `times` and `owners` each event's
    moment and span.
    """

    def __init__(self, spec: RunSpec, created_ms: float) -> None:
        self.spec = spec
        self.state = RunState(spec)
        self.seq = 0
        self.now = created_ms
        self.spans: dict[str, Span] = {}
        self.tasks: dict[str, Span] = {}
        self.events: list[ev.Event] = []
        self.times: list[float] = []
        self.owners: list[Span] = []
        self._by_key: dict[tuple[Kind, str], Span] = {}
        self._by_change: dict[str, Span] = {}
        self._open: defaultdict[str | None, dict[str, Span]] = defaultdict(dict)
        self._last_before_start = created_ms
        self.root = self._add("run", "run", spec.team.name, None, None)
        self.root.start_seq, self.root.start = 0, created_ms
        self._enter(self.root, Phase(0, "queued"))

    @classmethod
    def of(cls, spec: RunSpec, events: Iterable[ev.Event], created_ms: float | None = None) -> Self:
        journal = list(events)
        trace = cls(spec, created_ms or next((event.at for event in journal if not event.reused), 0))
        for event in journal:
            trace.apply(event)
        return trace

    def of_kind(self, kind: Kind) -> list[Span]:
        return [span for span in self.spans.values() if span.kind == kind]

    def find(self, kind: Kind, key: str) -> Span | None:
        """The latest span under a journal key. A task's key is its id."""
        return self._by_key.get((kind, key))

    def prompt_of(self, call: Span) -> list[Message]:
        """The whole request of a model call, which the journal stores as a change to the one before."""
        transcripts, messages = Transcripts(), []
        for span in call.parent.children if call.parent else ():
            if span.position <= call.position and (started := span.last(ev.ModelStarted)):
                messages = transcripts.expand(started)
        return messages

    def changed_since(self, seq: int) -> Iterator[Span]:
        """Newest change first."""
        return takewhile(lambda span: span.changed_seq > seq, reversed(self._by_change.values()))

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStarted):
            self._last_before_start = self.now
        self.seq, self.now = event.seq, max(self.now, event.at)
        self.state.apply(event)
        self._follow_tasks(event)
        owner = self._step(event) or self._task_event(event) or self._run_event(event)
        owner.events.append(event)
        self._touch(owner)
        self.events.append(event)
        self.times.append(self.now)
        self.owners.append(owner)

    def _run_event(self, event: ev.Event) -> Span:
        match event:
            case ev.RunStarted():
                self._stop_waiting(self.root)
                self._enter(self.root, Phase(self.seq, "running"))
            case ev.RunSuspended():
                self._wait(self.root, "Suspended")
                self._enter(self.root, Phase(self.seq, "suspended"))
            case ev.RunFinished():
                for task in list(self._open):
                    self._interrupt(task)
                self._enter(self.root, Phase(self.seq, event.status))
                self._finish(self.root, event.status, event.error)
        return self.root

    def _task_event(self, event: ev.Event) -> Span | None:
        task = self.tasks.get(event.task or "")
        if task and isinstance(event, ev.TaskStarted) and task.start is None:
            task.start_seq, task.start = self.seq, self.now
        elif task and isinstance(event, ev.TaskRetried) and not event.reused:
            self._wait(task, "Waiting to retry")
        return task

    def _step(self, event: ev.Event) -> Span | None:
        match event:
            case ev.AgentStarted():
                return self._start("agent", event, event.agent, self._parent(event, event.parent))
            case ev.ModelStarted():
                return self._start("model", event, event.model, self._parent(event, event.parent))
            case ev.ToolStarted():
                return self._start("tool", event, event.name, self._parent(event, event.parent))
            case ev.ApprovalRequested():
                span = self._start("approval", event, f"{event.kind} approval", self._parent(event, event.parent))
                span.status = "pending"
                return span
            case ev.AgentFinished():
                return self._end("agent", event, "error" if event.error else "ok", event.error)
            case ev.ModelFinished():
                span = self._end("model", event, "error" if event.error else "ok", event.error)
                span.usage, span.cost = event.usage, event.cost
                if event.retry_in_ms and span.parent and not event.reused:
                    self._wait(span.parent, "Waiting to retry")
                return span
            case ev.ToolFinished():
                span = self._end("tool", event, "error" if event.error or event.result.is_error else "ok", event.error)
                span.usage = event.usage
                return span
            case ev.ApprovalDecided():
                return self._end("approval", event, DECISIONS[event.decision])
            case ev.ApprovalWithdrawn():
                return self._end("approval", event, "withdrawn")
        return None

    def _follow_tasks(self, event: ev.Event) -> None:
        for task in sorted(self.state.changed, key=lambda task: task.position):
            self._follow_task(task)
        self.state.changed.clear()
        if isinstance(event, ev.PlanMade):
            for task_id in self.tasks.keys() - self.state.tasks.keys():
                self._enter(self.tasks.pop(task_id), Phase(self.seq, "removed"))

    def _follow_task(self, task: TaskState) -> None:
        span = self.find("task", task.id) or self._add("task", task.id, task.spec.title, self.root, task.id)
        self.tasks[task.id] = span
        if span.name != task.spec.title:
            span.name = task.spec.title
            self._touch(span)
        self._enter(span, Phase(self.seq, task.status, task.assignee, task.spec.depends_on))
        if task.ended and span.end is None:
            self._interrupt(task.id)
            self._finish(span, task.status, task.error)
            span.reused = task.reused

    def _enter(self, span: Span, phase: Phase) -> None:
        if not span.phases or span.phases[-1][1:] != phase[1:]:
            span.phases.append(phase)
            span.status = phase.status
            self._touch(span)

    def _parent(self, event: ev.Event, key: str | None) -> Span:
        step = key and (self.find("agent", key) or self.find("tool", key))
        return step or self.tasks.get(event.task or "", self.root)

    def _add(self, kind: Kind, key: str, name: str, parent: Span | None, task: str | None) -> Span:
        earlier = self.find(kind, key)
        span = Span(
            span_id(kind, key, earlier and earlier.id), key, kind, name, parent, task, self.seq, len(self.spans)
        )
        self.spans[span.id] = self._by_key[kind, key] = span
        if parent:
            parent.children.append(span)
        self._touch(span)
        return span

    def _start(self, kind: Kind, event: ev.Event, name: str, parent: Span) -> Span:
        self._stop_waiting(parent)
        earlier = self.find(kind, event.key)
        if earlier and earlier.end is None:
            if earlier.children or kind == "agent":
                return earlier
            # A crash cut the step short, some time after the last event of the worker that died.
            self._finish(earlier, "interrupted")
            earlier.end = max(self._last_before_start, earlier.start or 0)
        return self._begin(self._add(kind, event.key, name, parent, event.task))

    def _begin(self, span: Span) -> Span:
        span.start_seq, span.start = self.seq, self.now
        self._open[span.task][span.id] = span
        return span

    def _end(self, kind: Kind, event: ev.Event, status: str, error: Failure | None = None) -> Span:
        span = self.find(kind, event.key)
        span = span or self._start(kind, event, kind, self._parent(event, getattr(event, "parent", None)))
        self._stop_waiting(span)
        self._finish(span, status, error)
        span.reused = event.reused
        return span

    def _finish(self, span: Span, status: str, error: Failure | None = None) -> None:
        span.end_seq, span.end, span.status, span.error = self.seq, self.now, status, error
        self._open[span.task].pop(span.id, None)
        self._touch(span)

    def _interrupt(self, task: str | None) -> None:
        for span in list(self._open[task].values()):
            self._finish(span, {"wait": "ok", "approval": "withdrawn"}.get(span.kind, "interrupted"))

    def _wait(self, parent: Span, name: str) -> None:
        self._stop_waiting(parent)
        self._begin(self._add("wait", parent.id, name, parent, parent.task))

    def _stop_waiting(self, parent: Span) -> None:
        if (wait := self.find("wait", parent.id)) and wait.end is None:
            self._finish(wait, "ok")

    def _touch(self, span: Span) -> None:
        span.changed_seq = self.seq
        self._by_change.pop(span.id, None)
        self._by_change[span.id] = span
