"""Notifications are rows first. Celery only hints that some are due, and a sweep repeats the hint."""

from concurrent.futures import ThreadPoolExecutor

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals.models import Approval, Delivery, Destination
from common.hints import hint
from runs.models import Run, RunStatus

DELIVER_TASK = "approvals.deliver"

# Hints leave from a thread of their own, so that a slow broker never holds up the journal's writer.
_hints = ThreadPoolExecutor(1, "notification-hints")


def announce_request(run: Run, approval: Approval) -> None:
    _queue(run, Destination.objects.filter(requests=True), Delivery.Event.REQUESTED, approval.id)


def announce_ending(run: Run, status: str) -> None:
    endings = [Destination.Endings.ALL] + ([] if status == RunStatus.OK else [Destination.Endings.FAILURES])
    _queue(run, Destination.objects.filter(endings__in=endings), Delivery.Event.ENDED)


def due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=Delivery.State.PENDING, due_at__lte=timezone.now(), destination__enabled=True)


def hint_at_due() -> None:
    """The sweep: finds retries whose time has come, and whatever a crash or a lost message left behind."""
    for destination_id in due().values_list("destination", flat=True).distinct():
        hint(DELIVER_TASK, destination_id)


def hint_on_commit(destination_id: int) -> None:
    transaction.on_commit(lambda: _hints.submit(hint, DELIVER_TASK, destination_id), robust=True)


def _queue(run: Run, destinations: QuerySet[Destination], event: str, approval_id: str = "") -> None:
    if run.background:
        return
    for pk in destinations.filter(enabled=True, team_name__in=["", run.team_name]).values_list("pk", flat=True):
        Delivery.objects.create(destination_id=pk, event=event, run=run, approval_id=approval_id)
        hint_on_commit(pk)
