"""How a higher app reacts to runs. Register from its AppConfig.ready()."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.db import connection

from runs.engine.events import Event

logger = logging.getLogger(__name__)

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


def call_each(calls: Iterable[Callable[[], None]]) -> None:
    for call in calls:
        try:
            call()
        except Exception:
            logger.exception("A hook failed")
            connection.close_if_unusable_or_obsolete()
