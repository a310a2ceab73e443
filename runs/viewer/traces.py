"""The traces of the runs that people are looking at. Each is folded once, then follows its journal."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from runs.models import Run
from runs.trace import Trace

KEPT_TRACES = 16


class Follower:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._lock = threading.RLock()
        self._trace = Trace(run.spec, run.created_at.timestamp() * 1000)

    @contextmanager
    def reading(self, at_least: int | None = None) -> Iterator[Trace]:
        """The trace, which holds still meanwhile. It is up to date, unless it has event `at_least` already."""
        with self._lock:
            trace = self._trace
            if trace.root.end is None and (at_least is None or trace.seq < at_least):
                for event in self._run.journal(after=trace.seq):
                    trace.apply(event)
            yield trace


# Django compares and hashes a model by its primary key.
follower_of = lru_cache(KEPT_TRACES)(Follower)
