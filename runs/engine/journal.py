"""A run's journal as the engine sees it: what is recorded already, and where new events go."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Literal, Protocol, TypeVar, cast

from runs.engine.events import Event, ModelStarted, ToolStarted
from runs.engine.state import RunState
from runs.engine.transcript import Transcripts

E = TypeVar("E", bound=Event)


class Sink(Protocol):
    def queue(self, event: Event) -> None:
        """Make the event durable soon, after those before it."""

    async def flush(self) -> None:
        """Wait until all that is queued is durable. Never returns if the run now belongs to another worker."""

    def stream(self, key: str, kind: Literal["text", "reasoning"], text: str) -> None:
        """Show part of a step's reply to whoever is watching."""


class Journal:
    """Every outward action first commits its own start, and with it every earlier event.

    So a result is durable before anything depends on it, a hop between two tasks costs one commit,
    and a worker that has lost the run starts nothing.
    """

    def __init__(self, state: RunState, history: Iterable[Event], sink: Sink) -> None:
        self.state = state
        self.sink = sink
        self.transcripts = Transcripts()
        self.tool_starts: Counter[str] = Counter()
        self.last_seq = 0
        self._recorded: dict[tuple[type[Event], str], Event] = {}
        for event in history:
            self._remember(event)

    def find(self, kind: type[E], key: str = "") -> E | None:
        return cast(E | None, self._recorded.get((kind, key)))

    def append(self, event: E) -> E:
        event.seq = self.last_seq + 1
        event.at = event.at or round(time.time() * 1000, 1)
        self._remember(event)
        self.sink.queue(event)
        return event

    def once(self, event: E) -> E:
        """The event of this type and key that is recorded already, or else this one, appended."""
        return self.find(type(event), event.key) or self.append(event)

    async def commit(self, event: E) -> E:
        self.append(event)
        await self.sink.flush()
        return event

    def _remember(self, event: Event) -> None:
        self.last_seq = event.seq
        self._recorded[type(event), event.key] = event
        self.state.apply(event)
        if type(event) is ModelStarted:
            self.transcripts.expand(event)
        elif type(event) is ToolStarted:
            self.tool_starts[event.key] += 1
