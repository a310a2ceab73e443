"""The state of the installation, for the status page and the metrics. Ended runs add nothing to its cost."""

import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import connection
from django.db.models import Count
from django.utils import timezone

from approvals.models import Approval
from approvals.models import Status as ApprovalStatus
from common.db import rows_of
from omaweb.operations.health import broker_answers, live_workers
from runs.models import UNFINISHED, Run, RunStatus

LOW_DISK_BYTES = 2**29
DATABASE_BYTES = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()",
    "postgresql": "SELECT pg_database_size(current_database())",
}


class LiveWorker(NamedTuple):
    name: str
    started_at: datetime
    runs: int


@dataclass
class Status:
    workers: list[LiveWorker]
    runs: dict[str, int]
    longest_wait: timedelta
    pending_approvals: int
    database_bytes: int
    broker_answers: bool
    disk_bytes: int
    disk_free_bytes: int

    @property
    def disk_is_low(self) -> bool:
        return self.disk_free_bytes < LOW_DISK_BYTES


def current_status() -> Status:
    disk = shutil.disk_usage(settings.DATA_DIR)
    return Status(
        workers=_workers(),
        runs={status.value: Run.objects.filter(status=status).count() for status in UNFINISHED},
        longest_wait=_longest_wait(),
        pending_approvals=Approval.objects.filter(status=ApprovalStatus.PENDING).count(),
        database_bytes=rows_of(DATABASE_BYTES[connection.vendor])[0][0],
        broker_answers=broker_answers(),
        disk_bytes=disk.total,
        disk_free_bytes=disk.free,
    )


def _workers() -> list[LiveWorker]:
    held = dict(Run.objects.filter(status=RunStatus.RUNNING).values_list("worker").annotate(Count("id")))
    return [LiveWorker(each.name, each.started_at, held.get(each.id, 0)) for each in live_workers().order_by("name")]


def _longest_wait() -> timedelta:
    # A run that has started is queued again after an approval, and its age says nothing about the queue.
    never_started = Run.objects.filter(status=RunStatus.QUEUED, started_at=None)
    oldest = never_started.order_by("id").values_list("created_at", flat=True).first()
    return timezone.now() - oldest if oldest else timedelta()
