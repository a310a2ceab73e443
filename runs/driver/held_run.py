"""A run that this worker holds: it drives the engine, and is the sink of its journal."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import aclosing
from functools import partial
from typing import Literal

from django.db import InterfaceError, OperationalError

from common.db import in_database
from common.errors import Refusal
from common.schema import Failure
from runs.driver.batch import Batch, task_row, totals_row
from runs.driver.claims import Claim
from runs.driver.give_up import give_up
from runs.driver.logs import current_run_id
from runs.driver.streams import Streams
from runs.driver.writer import Writer, announce
from runs.engine import events as e
from runs.engine.pipeline import drive
from runs.engine.request import RunSpec
from runs.engine.run import ActiveRun, Resources
from runs.files import workspace_of
from runs.models import Run, RunStatus
from teams.llm.egress import server_policies
from teams.llm.provider import ProviderSpec
from teams.tools.connector import ConnectorSpec

logger = logging.getLogger(__name__)

MOST_CRASHES = 6
RESULTS = (e.ModelFinished, e.ToolFinished, e.TaskFinished)


class HeldRun:
    def __init__(self, claim: Claim, writer: Writer, streams: Streams) -> None:
        self.id = claim.run_id
        self.claim = claim
        self.committed_seq = self._taken_seq = claim.last_seq
        self._writer, self._streams = writer, streams
        self._engine: ActiveRun | None = None
        self._driving: asyncio.Task[None] | None = None
        self._events: list[e.Event] = []
        self._flushes: list[asyncio.Future[None]] = []
        self._flushes_in_flight: list[asyncio.Future[None]] = []
        self._seen_mail: set[int] = set()
        self._read_mail: list[int] = []
        self._release: str | None = None
        self._handing_over = self._closed = self._lost = False
        self._write_error: Exception | None = None

    async def hold(
        self, name: str, providers: Mapping[str, ProviderSpec], connectors: Mapping[str, ConnectorSpec]
    ) -> None:
        """Returns once the run is released or lost."""
        current_run_id.set(self.id)
        self._driving = asyncio.create_task(self._drive(name, providers, connectors))
        try:
            await asyncio.wait([self._driving])
            if not self._driving.cancelled():
                self._driving.result()
            elif not self._lost:
                await self._release_unless_lost()
            if self._write_error:
                raise self._write_error
        except (OperationalError, InterfaceError) as error:
            logger.warning("The run is left for a later sweep: %s", error)
        except Exception as error:
            await self._give_up(error)
        finally:
            self._closed, self._engine = True, None
            self._streams.forget(self.id)

    def hand_over(self) -> None:
        self._handing_over = True
        if self._engine:
            self._engine.hand_over()

    def interrupt(self) -> None:
        """Abandon the steps in flight. Whoever resumes the run finds their starts without results."""
        if self._driving and not self._release:
            self._driving.cancel()

    def deliver(self, mail: list[tuple[int, str]]) -> None:
        if self._engine is None:
            self.claim.mail += mail
            return
        for mail_id, stored in mail:
            if mail_id not in self._seen_mail and not self._release:
                self._seen_mail.add(mail_id)
                self._read_mail.append(mail_id)
                self._engine.receive(e.read_event(stored))
                self._writer.write_soon(self)

    def queue(self, event: e.Event) -> None:
        self._events.append(event)
        self._writer.write_soon(self)
        if isinstance(event, RESULTS):
            self.claim.crashes = 0
            self._streams.end(self.id, event.key)

    async def flush(self) -> None:
        self._flushes.append(done := asyncio.get_running_loop().create_future())
        self._writer.write_now(self)
        await done

    def stream(self, key: str, kind: Literal["text", "reasoning"], text: str) -> None:
        self._streams.add(self.id, key, kind, text)

    def take_batch(self) -> Batch | None:
        if self._closed or self._engine is None:
            return None
        state, last_seq = self._engine.state, self._engine.journal.last_seq
        totals, tasks = totals_row(state, last_seq, self.claim.crashes), [task_row(self.id, t) for t in state.changed]
        batch = Batch(self.id, self.claim.epoch, self._taken_seq, self._events, totals, tasks, self._read_mail)
        batch.release = self._release
        state.changed.clear()
        self._events, self._read_mail, self._taken_seq, self._closed = [], [], last_seq, self._release is not None
        self._flushes_in_flight, self._flushes = self._flushes, []
        return batch

    def written(self, batch: Batch) -> None:
        self.committed_seq = self._taken_seq
        self._streams.committed(self.id, self.committed_seq)
        for done in self._flushes_in_flight:
            if not done.done():
                done.set_result(None)

    def lost(self, error: Exception | None) -> None:
        if error is None:
            logger.warning("Run %s now belongs to another worker", self.id)
        self._closed = True
        if not self._lost:
            self._lost, self._write_error = True, error
        if self._driving:
            self._driving.cancel()

    async def _drive(
        self, name: str, providers: Mapping[str, ProviderSpec], connectors: Mapping[str, ConnectorSpec]
    ) -> None:
        if self.claim.crashes >= MOST_CRASHES:
            message = f"{MOST_CRASHES} workers in a row died while they held this run, before it made any progress."
            raise Refusal(message, code="WORKER_CRASH_LOOP")
        spec = RunSpec.model_validate_json(self.claim.definition)
        source_id = spec.replay_of or (spec.fork and spec.fork.source)
        source = await in_database(partial(_journal_of, source_id)) if source_id else []
        resources = Resources(providers, connectors, workspace_of(self.id), server_policies(), source)
        self._engine = engine = ActiveRun(spec, map(e.read_event, self.claim.events), self, resources)
        self.claim.definition, self.claim.events = "", []
        engine.state.changed.clear()
        engine.handing_over = self._handing_over
        engine.journal.append(e.RunStarted(worker=name))
        self.deliver(self.claim.mail)
        async with aclosing(engine.toolbox):
            await drive(engine)
            await self._let_go()

    async def _let_go(self) -> None:
        """Nothing may be awaited between the engine's last event and this, or mail could be read and then lost."""
        last = self._events[-1] if self._events else None
        suspended = RunStatus.SUSPENDED if isinstance(last, e.RunSuspended) else RunStatus.QUEUED
        self._release = last.status if isinstance(last, e.RunFinished) else suspended
        await self.flush()

    async def _release_unless_lost(self) -> None:
        if self._engine:
            self._driving = asyncio.create_task(self._let_go())
            await asyncio.wait([self._driving])

    async def _give_up(self, error: Exception) -> None:
        self._closed = True
        if isinstance(error, Refusal):
            failure = Failure(code=error.code, message=error.message)
        else:
            logger.error("The run cannot go on", exc_info=error)
            failure = Failure(code="INTERNAL_ERROR", message="omaweb itself failed. The server's log has the cause.")
        if events := await in_database(partial(give_up, self.id, self.claim.epoch, failure)):
            self._streams.committed(self.id, events[-1].seq)
            announce([(self.id, events, RunStatus.ERROR)])


def _journal_of(run_id: str) -> list[e.Event]:
    return list(Run(pk=run_id).journal())
