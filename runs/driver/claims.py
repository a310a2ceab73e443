"""Take runs that nobody drives, and load what driving them needs."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Case, F, Q, QuerySet, When
from django.db.models.functions import Coalesce, Now

from common.db import write_transaction
from runs.models import Mail, Run, RunStatus, Snapshot, Worker, stored_journals

LARGEST_CLAIM = 100
SUSPECT_CRASHES = 3


class Room(NamedTuple):
    """What a worker can still take. Runs that were there whenever a worker died are tried one at a time."""

    runs: int
    background: int
    suspects: int


@dataclass(slots=True)
class Claim:
    run_id: str
    epoch: int
    crashes: int
    background: bool
    last_seq: int
    definition: str = ""
    events: list[str] = field(default_factory=list)
    mail: list[tuple[int, str]] = field(default_factory=list)


def hinted(run_ids: Collection[str]) -> Q:
    return Q(pk__in=run_ids, status=RunStatus.QUEUED)


def unattended(worker_id: str, held: Collection[str], *, take_over: bool) -> Q:
    """Queued runs, those that this worker dropped, and those whose worker's lease has lapsed."""
    running = Run.objects.filter(status=RunStatus.RUNNING)
    orphans = set(running.filter(worker=worker_id).values_list("pk", flat=True)).difference(held)
    found = Q(status=RunStatus.QUEUED) | Q(status=RunStatus.RUNNING, worker=worker_id, pk__in=orphans)
    alive = Worker.objects.filter(Q(lease_until__gt=Now()) | Q(pk=worker_id)).values("pk")
    return found | (Q(status=RunStatus.RUNNING) & ~Q(worker__in=alive)) if take_over else found


def fitting(room: Room) -> Q:
    """A run that is being stopped needs no room, so that cancelling works under any load."""
    fits = Q() if room.suspects else Q(crashes__lt=SUSPECT_CRASHES)
    if room.runs and room.background:
        return fits
    stopping = Q(pk__in=Mail.objects.filter(event__contains='"type":"run.stopping"').values("run"))
    return fits & (stopping | Q(background=False) if room.runs else stopping)


def claim(worker_id: str, wanted: Q, room: Room) -> list[Claim]:
    with write_transaction():
        claims = _choose(Run.objects.filter(wanted), room)
        if not claims:
            return []
        Run.objects.filter(pk__in=[each.run_id for each in claims]).update(
            status=RunStatus.RUNNING,
            worker=worker_id,
            epoch=F("epoch") + 1,
            crashes=Case(When(status=RunStatus.RUNNING, then=F("crashes") + 1), default=F("crashes")),
            started_at=Coalesce("started_at", Now()),
        )
        _load(claims)
    return claims


def mail_for(run_ids: Collection[str]) -> dict[str, list[tuple[int, str]]]:
    found = defaultdict(list)
    for run_id, mail_id, event in Mail.objects.filter(run__in=run_ids).order_by("pk").values_list("run", "pk", "event"):
        found[run_id].append((mail_id, event))
    return found


def _choose(candidates: QuerySet[Run], room: Room) -> list[Claim]:
    locked = candidates.select_for_update(skip_locked=True, no_key=True).order_by("background", "pk")
    rows = locked.values_list("pk", "epoch", "crashes", "status", "background", "last_seq")
    claims, background, suspects = [], 0, 0
    for run_id, epoch, crashes, status, in_background, last_seq in rows[
        : min(room.runs or LARGEST_CLAIM, LARGEST_CLAIM)
    ]:
        background += in_background
        suspects += (suspect := crashes >= SUSPECT_CRASHES)
        too_many = (in_background and background > room.background > 0) or (suspect and suspects > 1)
        if not too_many:
            claims.append(Claim(run_id, epoch + 1, crashes + (status == RunStatus.RUNNING), in_background, last_seq))
    return claims


def _load(claims: list[Claim]) -> None:
    by_id = {each.run_id: each for each in claims}
    for run_id, definition in Snapshot.objects.filter(pk__in=by_id).values_list("pk", "definition"):
        by_id[run_id].definition = definition
    if resumed := [each.run_id for each in claims if each.last_seq]:
        for run_id, events in stored_journals(resumed).items():
            by_id[run_id].events = events
    for run_id, mail in mail_for(by_id).items():
        by_id[run_id].mail = mail
