"""Deleting ended runs: one by an admin, or all the old ones."""

import logging
import threading
import time
from datetime import timedelta
from typing import NamedTuple

from auditlog.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from common.access import ADMINISTER, require
from common.db import write_transaction
from common.errors import Conflict
from common.limits import EnvironmentSettings
from common.live import topic_changed
from evals.models import GateStatus, Sample
from omaweb.accounts.audit import record
from omaweb.operations import unused_files
from runs.files import blob_store, remove_workspace
from runs.mailbox import lock_run
from runs.models import UNFINISHED, Run

logger = logging.getLogger(__name__)

MOST_DAYS = 36_500
RUNS_AT_ONCE = 20
PRUNE_INTERVAL_S = 3600
# How long an upload waits for the run that names it.
UPLOAD_LIFETIME = timedelta(days=1)


class Retention(EnvironmentSettings):
    retention_days: int | None = Field(None, ge=1, le=MOST_DAYS)


retention = Retention()
_next_prune = 0.0


class Pruned(NamedTuple):
    runs: int
    files: int


def deletable() -> QuerySet[Run]:
    """Ended runs that nothing unfinished still reads."""
    parents = Run.objects.filter(status__in=UNFINISHED).values("parent_id")
    cases = Sample.objects.filter(gate__status=GateStatus.RUNNING).values("run_id")
    return Run.objects.exclude(status__in=UNFINISHED).exclude(id__in=parents).exclude(id__in=cases)


def delete_run(run_id: str, user: User) -> None:
    require(user, ADMINISTER, "delete a run")
    with write_transaction():
        run = lock_run(run_id)
        if not run.ended:
            raise Conflict("This run has not ended. Cancel it first.", code="RUN_NOT_ENDED")
        if not deletable().contains(run):
            raise Conflict("An unfinished fork, replay, follow-up or eval still reads this run.", code="RUN_IN_USE")
        hashes = unused_files.hashes_named(run=run.id)
        record(run, {"id": [run.id, None], "team": [run.team_name, None]}, action=LogEntry.Action.DELETE)
        run.delete()
    topic_changed("runs")
    remove_workspace(run_id)
    unused_files.remove_unused(map(blob_store().path, hashes), run.ended_at or run.created_at)


def older_than(days: int) -> QuerySet[Run]:
    return deletable().filter(ended_at__lt=timezone.now() - timedelta(days=days))


def prune(days: int | None) -> Pruned:
    """Delete the runs that ended more than `days` ago, if given, and then whatever no run uses."""
    runs = 0 if days is None else _delete_older_than(days)
    with write_transaction():
        SessionStore.clear_expired()
    if not unused_files.files_are_ours():
        logger.warning(
            "Stored files are kept, as another database's. If it is gone, delete %s", unused_files.owner_file()
        )
        return Pruned(runs, 0)
    unused_files.remove_abandoned_workspaces()
    return Pruned(runs, unused_files.remove_unused(unused_files.stored_files(), timezone.now() - UPLOAD_LIFETIME))


def prune_when_due() -> None:
    """A sweep. The work gets a thread of its own, so that it never delays the sweeps that recover runs."""
    global _next_prune
    if time.monotonic() >= _next_prune:
        _next_prune = time.monotonic() + PRUNE_INTERVAL_S
        threading.Thread(target=_prune_by_setting, name="prune", daemon=True).start()


def _prune_by_setting() -> None:
    try:
        if any(pruned := prune(retention.retention_days)):
            logger.info("Deleted %d runs and %d files", *pruned)
    except Exception:
        logger.exception("Could not prune")
    finally:
        connection.close()


def _delete_older_than(days: int) -> int:
    ids = list(older_than(days).order_by("id").values_list("id", flat=True))
    deleted = 0
    for start in range(0, len(ids), RUNS_AT_ONCE):
        with write_transaction():
            batch = deletable().filter(id__in=ids[start : start + RUNS_AT_ONCE]).only("id")
            deleted += batch.delete()[1].get("runs.Run", 0)
    if deleted:
        _record_pruning(deleted, days)
    return deleted


def _record_pruning(count: int, days: int) -> None:
    with write_transaction():
        LogEntry.objects.create(
            content_type=ContentType.objects.get_for_model(Run),
            object_repr=f"{count:,} that ended over {days} days ago",
            action=LogEntry.Action.DELETE,
        )
