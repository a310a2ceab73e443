from celery import shared_task

from common.hints import hint, hint_on_commit
from runs.driver import current

LOOK_AT_RUN = "runs.tasks.look_at_run"


@shared_task(name=LOOK_AT_RUN)
def look_at_run(*run_ids: str) -> None:
    """Hands the runs to this process's event loop, and returns at once."""
    if current.worker:
        for run_id in run_ids:
            current.worker.look_at(run_id)


def wake(run_id: str) -> None:
    hint(LOOK_AT_RUN, run_id)


def wake_on_commit(*run_ids: str) -> None:
    hint_on_commit(LOOK_AT_RUN, *run_ids)
