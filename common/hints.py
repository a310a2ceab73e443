"""A hint is a Celery message that says which row to look at. Sweeps repeat it, so losing one only costs time."""

import logging

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)


def hint(task: str, *keys: str | int) -> None:
    """`task` is a name, because tasks import the modules that hint at them."""
    try:
        current_app.send_task(task, keys, ignore_result=True)
    except OperationalError as error:
        logger.warning("The broker is unreachable, so %s%s waits for a sweep: %s", task, keys, error)


def hint_on_commit(task: str, *keys: str | int) -> None:
    transaction.on_commit(lambda: hint(task, *keys), robust=True)
