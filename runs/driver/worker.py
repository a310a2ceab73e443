"""Holds up to `max_runs` runs on the process's event loop, and sweeps for those that nobody holds."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.db import Error
from django.db.models import Q

from common import live
from common.db import in_database, write_transaction
from common.loop import process_loop, spawn
from runs import hooks
from runs.driver import claims
from runs.driver.claims import LARGEST_CLAIM, SUSPECT_CRASHES, Claim, Room
from runs.driver.held_run import HeldRun
from runs.driver.lease import Lease
from runs.driver.settings import worker_settings
from runs.driver.streams import Streams
from runs.driver.writer import Writer
from runs.models import Mail, Run
from runs.watching import WORKERS_GROUP
from teams.connectors import connector_specs
from teams.llm.provider import ProviderSpec
from teams.providers import provider_specs
from teams.tools.connector import ConnectorSpec

logger = logging.getLogger(__name__)

LAST_WRITES_S = 5

Claimed = tuple[list[Claim], dict[str, ProviderSpec], dict[str, ConnectorSpec]]


class Worker:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._writer, self._streams = Writer(), Streams()
        self._held: dict[HeldRun, asyncio.Task[None]] = {}
        self._by_id: dict[str, HeldRun] = {}
        self._hints: set[str] = set()
        self._due = asyncio.Event()
        self._sweep_due = self._backlog = self._stopping = False

    def start(self) -> None:
        for work in (self._writer.run(), self._claim_forever(), self._sweep_forever()):
            spawn(work)
        spawn(live.listen(WORKERS_GROUP, self._hear))

    def look_at(self, run_id: str) -> None:
        """From any thread."""
        process_loop().call_soon_threadsafe(self._hint, run_id)

    async def stop(self) -> None:
        """Start no new step, give those in flight a grace period, and hand every run back."""
        self._stopping = True
        for run in self._held:
            run.hand_over()
        await self._until_all_released(worker_settings.grace_seconds)
        for run in self._held:
            run.interrupt()
        await self._until_all_released(LAST_WRITES_S)
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(in_database(self._lease.release), LAST_WRITES_S)

    async def _until_all_released(self, seconds: float) -> None:
        if self._held:
            await asyncio.wait(self._held.values(), timeout=seconds)

    def _hint(self, run_id: str) -> None:
        self._hints.add(run_id)
        self._due.set()

    def _hear(self, message: live.Message) -> None:
        run = self._by_id.get(message["run"])
        if message["type"] == "run.watched":
            self._streams.watch(message["run"], run.committed_seq if run else None)
        elif run:
            spawn(self._deliver_mail([run.id]))

    async def _claim_forever(self) -> None:
        """The only claimer, so a run that the database says is ours and `_by_id` lacks was really dropped."""
        while not self._stopping:
            await self._due.wait()
            self._due.clear()
            hints, sweep, self._hints, self._sweep_due = self._hints, self._sweep_due, set(), False
            with _carrying_on("Runs cannot be claimed"):
                await self._claim(hints, sweep)

    async def _claim(self, hints: set[str], sweep: bool) -> None:
        room = self._room()
        if self._stopping:
            return
        found, providers, connectors = await in_database(partial(self._take, hints, sweep, set(self._by_id), room))
        for claim in found:
            if stale := self._by_id.get(claim.run_id):
                stale.interrupt()
            self._by_id[claim.run_id] = run = HeldRun(claim, self._writer, self._streams)
            self._held[run] = task = spawn(run.hold(self._lease.name, providers, connectors))
            task.add_done_callback(partial(self._let_go, run))
            if self._stopping:
                run.hand_over()
        after = self._room()
        self._backlog = min(after.runs, after.background) <= 0 or (self._backlog and not sweep)
        if len(found) == LARGEST_CLAIM:
            self._sweep_soon()

    def _take(self, hints: set[str], sweep: bool, held: set[str], room: Room) -> Claimed:
        worker_id = self._lease.worker_id
        wanted: Q = claims.unattended(worker_id, held, take_over=self._lease.steady) if sweep else claims.hinted(hints)
        wanted &= claims.fitting(room)
        # A sweep usually finds nothing, and should not take SQLite's write lock to learn that.
        if sweep and not Run.objects.filter(wanted).exists():
            return [], {}, {}
        providers, connectors = provider_specs(), connector_specs()
        return claims.claim(worker_id, wanted, room), providers, connectors

    def _room(self) -> Room:
        most, claimed = worker_settings.max_runs, [run.claim for run in self._held]
        return Room(
            runs=max(0, most - len(claimed)),
            background=max(0, max(1, most // 2) - sum(claim.background for claim in claimed)),
            suspects=int(not any(claim.crashes > SUSPECT_CRASHES for claim in claimed)),
        )

    def _let_go(self, run: HeldRun, task: object) -> None:
        del self._held[run]
        if self._by_id.get(run.id) is run:
            del self._by_id[run.id]
        if self._backlog:
            self._sweep_soon()

    def _sweep_soon(self) -> None:
        self._sweep_due = True
        self._due.set()

    async def _sweep_forever(self) -> None:
        while not self._stopping:
            self._sweep_soon()
            self._streams.forget_absent_watchers()
            with _carrying_on("The mailbox cannot be read"):
                await self._deliver_mail(await in_database(_runs_with_mail))
            await in_database(partial(hooks.call_each, hooks.sweeps))
            await asyncio.sleep(worker_settings.sweep_seconds)

    async def _deliver_mail(self, run_ids: list[str]) -> None:
        if held := {run_id: self._by_id[run_id] for run_id in run_ids if run_id in self._by_id}:
            for run_id, mail in (await in_database(partial(claims.mail_for, held))).items():
                held[run_id].deliver(mail)


@contextmanager
def _carrying_on(trouble: str) -> Iterator[None]:
    """A worker whose loops had died would keep its lease and do nothing. The next sweep tries again."""
    try:
        yield
    except Error as error:
        logger.warning("%s: %s", trouble, error)
    except Exception:
        logger.exception(trouble)


def _runs_with_mail() -> list[str]:
    """Mail that came too late for its run is dropped on the way."""
    waiting = list(Mail.objects.values_list("run", "run__ended_at"))
    if late := [run_id for run_id, ended_at in waiting if ended_at]:
        with write_transaction():
            Mail.objects.filter(run__in=late).delete()
    return [run_id for run_id, ended_at in waiting if not ended_at]
