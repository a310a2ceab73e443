"""What one run adds in a commit, and the transaction that writes the batches of many."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from django.db import connection

from common.bulk import MOST_ROWS, Insert, Row, Update
from common.db import write_transaction
from common.loop_connection import LoopConnection
from common.schema import Failure
from runs import hooks
from runs.engine import events as e
from runs.engine.state import RunState, TaskState
from runs.models import Mail, Run, RunEvent, RunStatus, Task

SPEND = ("input_tokens", "output_tokens", "cost")
# Matching a run's row locks it, and is the check of its epoch.
ADVANCE = Update(
    Run,
    where=("id", "epoch", "last_seq", "status"),
    columns=("last_seq", *SPEND, "usage_estimated", "task_count", "tasks_ended", "routing", "crashes"),
)
RELEASE = Update(Run, where=("id",), columns=("status", "worker", "output", "error", "ended_at"))
EVENTS = Insert(RunEvent, ("run_id", "seq", "type", "version", "data"))
TASKS = Insert(
    Task,
    (
        "run_id",
        "task_id",
        "position",
        "definition",
        "status",
        "assignee",
        "output",
        "structured",
        "error",
        *SPEND,
        "reused",
    ),
    key=("run_id", "task_id"),
)


@dataclass(slots=True, eq=False)
class Batch:
    """Rows are made on the event loop, so they show the state exactly as of the last event.

    `release` is the status in which the worker lets go of the run.
    """

    run_id: str
    epoch: int
    after_seq: int
    events: list[e.Event]
    totals: Row
    tasks: list[Row] = field(default_factory=list)
    read_mail: list[int] = field(default_factory=list)
    release: str | None = None

    @property
    def ending(self) -> e.RunFinished | None:
        return self.events[-1] if self.events and isinstance(self.events[-1], e.RunFinished) else None


def totals_row(state: RunState, last_seq: int, crashes: int) -> Row:
    spend = state.spend
    routing = state.route and state.route.model_dump_json(include={"mode", "source", "reasons", "flags"})
    usage = (spend.input_tokens, spend.output_tokens, spend.cost, spend.estimated)
    return (last_seq, *usage, len(state.tasks), state.tasks_ended, routing, crashes)


def task_row(run_id: str, task: TaskState) -> Row:
    identity = (run_id, task.id, task.position, task.spec.model_dump_json())
    structured = None if task.structured is None else json.dumps(task.structured)
    outcome = (task.status, task.assignee, task.output, structured, _json(task.error))
    return (*identity, *outcome, task.spend.input_tokens, task.spend.output_tokens, task.spend.cost, task.reused)


def write(batches: Sequence[Batch]) -> set[str]:
    """The ids of the runs that were written. The others belong to someone else by now."""
    with write_transaction(), connection.cursor() as cursor:
        held = ADVANCE.run(cursor, _advance_rows(batches))
        batches = [batch for batch in batches if batch.run_id in held]
        EVENTS.run(cursor, _event_rows(batches))
        if replanned := [batch.run_id for batch in batches if any(map(_replaces_a_plan, batch.events))]:
            Task.objects.filter(run__in=replanned).delete()
        TASKS.run(cursor, _task_rows(batches))
        if read_mail := [mail_id for batch in batches for mail_id in batch.read_mail]:
            Mail.objects.filter(pk__in=read_mail).delete()
        _keep_awake_if_mail_came([batch for batch in batches if batch.release == RunStatus.SUSPENDED])
        RELEASE.run(cursor, [_release_row(batch) for batch in batches if batch.release])
        for batch in batches:
            project(batch.run_id, batch.events)
    return held


async def append(on: LoopConnection, batches: Sequence[Batch]) -> set[str]:
    """As `write`, for batches that only append: one round trip and no thread, as the next task waits for it."""
    return await ADVANCE.run_with(
        on, _advance_rows(batches), {EVENTS: _event_rows(batches), TASKS: _task_rows(batches)}
    )


def project(run_id: str, events: Sequence[e.Event]) -> None:
    for event in events:
        if not event.reused:
            for projector in hooks.projectors.get(type(event), ()):
                projector(run_id, event)


def _keep_awake_if_mail_came(suspending: list[Batch]) -> None:
    if suspending:
        with_mail = set(Mail.objects.filter(run__in=[b.run_id for b in suspending]).values_list("run", flat=True))
        for batch in suspending:
            if batch.run_id in with_mail:
                batch.release = RunStatus.QUEUED


def _replaces_a_plan(event: e.Event) -> bool:
    return type(event) is e.PlanMade and event.key != "plan"


def only_appends(batch: Batch) -> bool:
    needs_more = any(type(event) in hooks.projectors or _replaces_a_plan(event) for event in batch.events)
    return not (needs_more or batch.release or batch.read_mail) and len(batch.events) <= MOST_ROWS


def _advance_rows(batches: Sequence[Batch]) -> list[Row]:
    return [(batch.run_id, batch.epoch, batch.after_seq, "running", *batch.totals) for batch in batches]


def _event_rows(batches: Sequence[Batch]) -> list[Row]:
    return [
        (b.run_id, event.seq, event.type, e.FORMAT_VERSION, e.write_event(event)) for b in batches for event in b.events
    ]


def _task_rows(batches: Sequence[Batch]) -> list[Row]:
    return [row for batch in batches for row in batch.tasks]


def _release_row(batch: Batch) -> Row:
    if (ending := batch.ending) is None:
        return batch.run_id, batch.release, "", None, None, None
    ended_at: Any = connection.ops.adapt_datetimefield_value(datetime.fromtimestamp(ending.at / 1000, UTC))
    return batch.run_id, batch.release, "", ending.output, _json(ending.error), ended_at


def _json(error: Failure | None) -> str | None:
    return error.model_dump_json() if error else None
