"""Only the lease holder writes a journal. Everyone else leaves it an event here."""

from django.contrib.auth.models import User
from django.db import transaction

from common.access import OPERATE, require
from common.db import write_transaction
from common.errors import NotFound
from common.live import publish, topic_changed_on_commit
from common.schema import Failure
from runs.engine.events import Event, RunStopping, write_event
from runs.models import Mail, Run, RunStatus
from runs.tasks import wake_on_commit
from runs.watching import WORKERS_GROUP


def lock_run(run_id: str) -> Run:
    """Suspending and finishing take the same lock, so mail cannot slip between a last look and letting go."""
    if run := Run.objects.select_for_update(no_key=True).filter(pk=run_id).first():
        return run
    raise NotFound(f"There is no run {run_id}.")


def post(run_id: str, event: Event) -> None:
    with write_transaction():
        run = lock_run(run_id)
        if run.ended:
            return
        Mail.objects.create(run=run, event=write_event(event))
        if run.status == RunStatus.RUNNING:
            transaction.on_commit(lambda: publish(WORKERS_GROUP, {"type": "run.mail", "run": run_id}))
            return
        Run.objects.filter(pk=run_id).update(status=RunStatus.QUEUED)
        wake_on_commit(run_id)
        topic_changed_on_commit("runs")


def cancel_run(run_id: str, user: User) -> None:
    """Cancelling a run that has ended changes nothing."""
    require(user, OPERATE, "cancel a run")
    post(run_id, RunStopping(status="cancelled", error=Failure(code="CANCELLED", message=f"{user} cancelled the run.")))
