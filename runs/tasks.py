import logging

from celery import shared_task
from django.db import transaction
from kombu.exceptions import OperationalError

from runs.driver import current

logger = logging.getLogger(__name__)


@shared_task
def look_at_run(run_id: str) -> None:
    """Hands the run to this process's event loop, and returns at once."""
    if current.worker:
        current.worker.look_at(run_id)


def wake(run_id: str) -> None:
    try:
        look_at_run.delay(run_id)
    except OperationalError as error:
        logger.warning("The broker is unreachable, so a sweep will find run %s: %s", run_id, error)


def wake_on_commit(run_id: str) -> None:
    transaction.on_commit(lambda: wake(run_id))
