"""Sending what is due, and recording how it went."""

import logging
import threading
from contextlib import closing
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from approvals.models import Delivery, Destination
from approvals.notifications import outbox
from approvals.notifications.transports import NobodyToTell, Undeliverable, Undelivered, notification_settings, send
from common.db import write_transaction
from common.live import topic_changed
from common.text import clean, excerpt

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
BACKOFF = 3
# An SMTP conversation is several round trips, each with the whole timeout.
TIMEOUTS_PER_CLAIM = 6

_senders: dict[int, threading.Thread] = {}
_starting = threading.Lock()


def start_sending(destination_id: int) -> None:
    """Each destination gets one thread, so a dead one holds up neither the others nor Celery's threads."""
    with _starting:
        if not ((sender := _senders.get(destination_id)) and sender.is_alive()):
            sender = threading.Thread(target=_drain, args=[destination_id], name="notifications", daemon=True)
            _senders[destination_id] = sender
            sender.start()


def send_test(destination: Destination) -> Delivery:
    """Try once, now, so that the admin sees the outcome."""
    delivery = Delivery(destination=destination, event=Delivery.Event.TEST, attempts=1)
    _attempt(delivery, last=True)
    with write_transaction():
        delivery.save()
    return delivery


def try_again(delivery: Delivery) -> None:
    with write_transaction():
        failed = Delivery.objects.filter(pk=delivery.pk, state=Delivery.State.FAILED)
        failed.update(state=Delivery.State.PENDING, attempts=0, due_at=timezone.now())
        outbox.hint_on_commit(delivery.destination_id)


def send_due(destination_id: int) -> None:
    while delivery := outbox.due().filter(destination=destination_id).order_by("pk").first():
        if _claim(delivery):
            pause_s = _attempt(delivery, last=delivery.attempts >= MOST_ATTEMPTS)
            with write_transaction():
                outcome = {"state": delivery.state, "note": delivery.note, "due_at": delivery.due_at}
                Delivery.objects.filter(pk=delivery.pk).update(**outcome)
                if pause_s:  # Slack's limit is the webhook's, so the rest of a burst would only use up its tries.
                    waiting = outbox.due().filter(destination=destination_id)
                    waiting.update(due_at=timezone.now() + timedelta(seconds=pause_s))
            topic_changed("inbox")


def _drain(destination_id: int) -> None:
    with closing(connection):
        send_due(destination_id)


def _claim(delivery: Delivery) -> bool:
    """Of several workers one wins. If it dies while sending, the delivery comes due again."""
    until = timezone.now() + timedelta(seconds=TIMEOUTS_PER_CLAIM * notification_settings.notification_timeout_s)
    unclaimed = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts, state=Delivery.State.PENDING)
    delivery.attempts += 1
    with write_transaction():
        return bool(unclaimed.update(attempts=delivery.attempts, due_at=until))


def _attempt(delivery: Delivery, last: bool) -> float:
    """Returns the seconds for which the other side asked to be left alone."""
    asked = 0.0
    try:
        send(delivery)
    except NobodyToTell as error:
        delivery.state, delivery.note = Delivery.State.SKIPPED, str(error)
    except Exception as error:
        if not isinstance(error, Undelivered):
            logger.exception("Could not send a notification to %s", delivery.destination)
        delivery.note = excerpt(clean(str(error)), 500)
        if last or isinstance(error, Undeliverable):
            delivery.state = Delivery.State.FAILED
        delay = notification_settings.notification_retry_s * BACKOFF ** (delivery.attempts - 1)
        asked = error.wait_s if isinstance(error, Undelivered) else 0
        delivery.due_at = timezone.now() + timedelta(seconds=max(delay, asked))
    else:
        delivery.state, delivery.note = Delivery.State.SENT, ""
    return asked
