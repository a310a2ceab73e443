"""Celery carries only hints to look at a database row, so a lost or doubled message is harmless."""

from celery import Celery

app = Celery("omaweb", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_ignore_result=True,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
)
app.set_default()
app.autodiscover_tasks(["runs", "approvals", "evals"])
