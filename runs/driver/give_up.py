"""End a run that cannot be driven, without the engine, which may be what is broken."""

import time

from django.utils import timezone

from common.db import write_transaction
from common.schema import Failure
from runs.driver.batch import project
from runs.engine import events as e
from runs.engine.state import ENDED
from runs.models import Run, RunEvent, RunStatus


def give_up(run_id: str, epoch: int, failure: Failure) -> list[e.Event]:
    """The events that were written: none if the run is no longer held under `epoch`."""
    with write_transaction():
        run = Run.objects.select_for_update().filter(pk=run_id, epoch=epoch, status=RunStatus.RUNNING).first()
        if run is None:
            return []
        events = [*_end_tasks(run, failure), e.RunFinished(status="error", error=failure)]
        for seq, event in enumerate(events, run.last_seq + 1):
            event.seq, event.at = seq, time.time() * 1000
        RunEvent.objects.bulk_create(
            RunEvent(run=run, seq=event.seq, type=event.type, version=e.FORMAT_VERSION, data=e.write_event(event))
            for event in events
        )
        Run.objects.filter(pk=run_id).update(
            status=RunStatus.ERROR,
            error=failure.model_dump(),
            worker="",
            ended_at=timezone.now(),
            last_seq=events[-1].seq,
            tasks_ended=run.task_count,
        )
        project(run_id, events)
    return events


def _end_tasks(run: Run, failure: Failure) -> list[e.Event]:
    unfinished = run.tasks.exclude(status__in=ENDED)
    events: list[e.Event] = [
        e.TaskFinished(
            key=f"task/{task}", task=task, status="failed" if status == "in_progress" else "skipped", error=failure
        )
        for task, status in unfinished.values_list("task_id", "status")
    ]
    unfinished.filter(status="in_progress").update(status="failed", error=failure.model_dump())
    unfinished.update(status="skipped", error=failure.model_dump())
    return events
