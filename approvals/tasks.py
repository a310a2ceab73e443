from celery import shared_task

from approvals.notifications.delivery import start_sending
from approvals.notifications.outbox import DELIVER_TASK


@shared_task(name=DELIVER_TASK)
def deliver(destination_id: int) -> None:
    start_sending(destination_id)
