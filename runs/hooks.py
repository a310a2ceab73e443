"""How a higher app reacts to runs. Register from its AppConfig.ready()."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from runs.engine.events import Event

E = TypeVar("E", bound=Event)
Handler = Callable[[str, E], None]

projectors: defaultdict[type[Event], list[Handler[Any]]] = defaultdict(list)
after_commit_hooks: defaultdict[type[Event], list[Handler[Any]]] = defaultdict(list)
sweeps: list[Callable[[], None]] = []


def project(event_type: type[E], handler: Handler[E]) -> None:
    """Call `handler(run_id, event)` inside the event's transaction. It holds up every run, so keep it brief."""
    projectors[event_type].append(handler)


def after_commit(event_type: type[E], handler: Handler[E]) -> None:
    """Call `handler(run_id, event)` on a database thread once the event is durable.

    An error is only logged, and a crash can lose the call. Work that must happen needs a sweep too.
    """
    after_commit_hooks[event_type].append(handler)


def sweep(handler: Callable[[], None]) -> None:
    """Call `handler()` every few seconds in every worker, on a database thread."""
    sweeps.append(handler)
