"""One writer per process commits whatever all its runs have queued, in one short transaction."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from django.db import InterfaceError, OperationalError, connection
from psycopg.errors import ProgramLimitExceeded

from common import live
from common.db import in_database
from common.loop import spawn
from common.loop_connection import LoopConnection
from runs import hooks
from runs.driver.batch import Batch, append, only_appends, write
from runs.engine.events import Event
from runs.models import RunStatus
from runs.tasks import wake

logger = logging.getLogger(__name__)

# Events that nothing waits for ride along with the next commit, unless this passes first.
LINGER_S = 0.005
RETRY_S = 0.5


class Source(Protocol):
    def take_batch(self) -> Batch | None: ...

    def written(self, batch: Batch) -> None: ...

    def lost(self, error: Exception | None) -> None:
        """Someone else holds the run, or else its batch cannot be written because of `error`."""


class Writer:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "journal")
        self._postgresql = LoopConnection() if connection.vendor == "postgresql" else None
        self._waiting: dict[Source, None] = {}
        self._due = asyncio.Event()
        self._linger: asyncio.TimerHandle | None = None

    def write_soon(self, source: Source) -> None:
        self._waiting[source] = None
        if self._linger is None:
            self._linger = asyncio.get_running_loop().call_later(LINGER_S, self._due.set)

    def write_now(self, source: Source) -> None:
        self._waiting[source] = None
        self._due.set()

    async def run(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            if self._linger:
                self._linger.cancel()
            await self._commit(self._take())

    def _take(self) -> dict[Batch, Source]:
        sources, self._waiting, self._linger = self._waiting, {}, None
        batches = {}
        for source in sources:
            try:
                if batch := source.take_batch():
                    batches[batch] = source
            except Exception as error:
                source.lost(error)
        return batches

    async def _commit(self, batches: dict[Batch, Source]) -> None:
        if not batches:
            return
        try:
            held = await self._write_once_possible(list(batches))
        except Exception as error:
            # One run's bad write must not fail the others.
            for batch, source in batches.items():
                await self._commit({batch: source}) if len(batches) > 1 else source.lost(error)
            return
        for batch, source in batches.items():
            source.written(batch) if batch.run_id in held else source.lost(None)
        announce([(batch.run_id, batch.events, batch.release) for batch in batches if batch.run_id in held])

    async def _write_once_possible(self, batches: list[Batch]) -> set[str]:
        """Runs wait while the database is away or its disk is full, and lose nothing."""
        complained = False
        while True:
            try:
                if self._postgresql and all(map(only_appends, batches)):
                    return await append(self._postgresql, batches)
                return await in_database(partial(write, batches), self._thread)
            except (OperationalError, InterfaceError) as error:
                if isinstance(error.__cause__, ProgramLimitExceeded):
                    raise
                if not complained:
                    logger.error("The journal cannot be written, so runs wait until it can: %s", error)
                complained = True
                await asyncio.sleep(RETRY_S)


def announce(committed: Sequence[tuple[str, Sequence[Event], str | None]]) -> None:
    """Tell everyone what was committed: for each run, its events and the status that it was released in."""
    live.topic_changed("runs")
    if settled := [run_id for run_id, _, release in committed if release not in (None, RunStatus.QUEUED)]:
        live.settled(*settled)
    calls = [partial(wake, run_id) for run_id, _, release in committed if release == RunStatus.QUEUED]
    for run_id, events, _ in committed:
        for event in events:
            if handlers := hooks.after_commit_hooks.get(type(event)):
                calls += [partial(handler, run_id, event) for handler in handlers if not event.reused]
    if calls:
        spawn(in_database(partial(hooks.call_each, calls)))
