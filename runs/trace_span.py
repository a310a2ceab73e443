"""One stretch of a run's work or waiting."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from common.schema import Failure
from runs.engine.events import Event
from runs.engine.state import Spend
from teams.llm.types import Usage

E = TypeVar("E", bound=Event)

Kind = Literal["run", "task", "agent", "model", "tool", "approval", "wait"]


def span_id(*parts: object) -> str:
    """16 hex digits, which are a valid W3C span id."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def exported_id(run_id: str, own_id: str) -> str:
    """A span's id outside its run. Some tracing backends want them unique across traces."""
    return span_id(run_id, own_id)


ROOT_ID = span_id("run", "run", None)


class Phase(NamedTuple):
    """What a run or a task was, from one event until its next phase."""

    seq: int
    status: str
    agent: str | None = None
    depends_on: tuple[str, ...] = ()


@dataclass(slots=True, eq=False)
class Span:
    """Times are in milliseconds since 1970.

    A span is known from `seq` on; a task's `start` stays None until it runs. Runs and tasks have their own
    statuses, and a task that a later plan dropped is `removed`. An approval is `pending`, then `approved`,
    `rejected` or `withdrawn`. The others are `running`, then `ok`, `error` or `interrupted`.
    """

    id: str
    key: str
    kind: Kind
    name: str
    parent: "Span | None" = field(repr=False)
    task: str | None
    seq: int
    position: int
    status: str = "running"
    start_seq: int | None = None
    start: float | None = None
    end_seq: int | None = None
    end: float | None = None
    changed_seq: int = 0
    error: Failure | None = None
    usage: Usage | None = None
    cost: float | None = None
    reused: bool = False
    phases: list[Phase] = field(default_factory=list)
    events: list[Event] = field(default_factory=list, repr=False)
    children: "list[Span]" = field(default_factory=list, repr=False)

    @property
    def duration_ms(self) -> float | None:
        return None if self.start is None or self.end is None else self.end - self.start

    @property
    def depends_on(self) -> tuple[str, ...]:
        """The ids of the tasks that a task needs."""
        return self.phases[-1].depends_on if self.phases else ()

    def each(self, event_type: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, event_type)]

    def last(self, event_type: type[E]) -> E | None:
        """For example, `span.last(ToolStarted).arguments`."""
        return next((event for event in reversed(self.events) if isinstance(event, event_type)), None)

    def walk(self) -> "Iterator[Span]":
        """This span and all below it, parents first."""
        yield self
        for child in self.children:
            yield from child.walk()

    def spend(self) -> Spend:
        """What this span and all below it cost the run, which leaves out reused steps."""
        spend = Spend()
        for span in self.walk():
            if span.usage and not span.reused:
                spend.add(span.usage, span.cost)
        return spend
