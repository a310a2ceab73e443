"""What `omaweb serve` and `omaweb worker` share: the worker, and an orderly end."""

import asyncio
import gc
import logging
import os
import resource
import signal
import sys
import threading
from typing import Any

from celery.worker import state as celery_state
from django.conf import settings
from django.db.backends.signals import connection_created

from common.loop import spawn
from omaweb.celery import app
from omaweb.server.memory import tidy_when_idle
from runs.driver import current
from runs.driver.lease import Lease
from runs.driver.settings import worker_settings
from runs.driver.worker import Worker
from teams.llm.connections import close_pool
from teams.llm.egress import server_policies
from teams.llm.prices import load_prices

CELERY_THREADS = 8


def tune() -> None:
    """Call once everything is imported."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    wanted = 65_536 if most_files == resource.RLIM_INFINITY else min(most_files, 65_536)
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most_files))
    load_prices()
    server_policies()  # A malformed policy stops the process, rather than each run.
    # Modules never become garbage, and walking them again in every full collection stalls the loop.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    connection_created.connect(_end_stalled_transactions)


def new_worker() -> Worker:
    """Takes a lease, so call it off the event loop."""
    lease = Lease()
    lease.acquire(alone=settings.EMBEDDED)
    current.worker = worker = Worker(lease)
    return worker


def run_until_signalled(worker: Worker | None) -> None:
    """Call on the event loop. A second signal ends the process at once, which is as safe as a crash."""
    if worker:
        worker.start()
        celery = app.WorkController(pool_cls="threads", concurrency=CELERY_THREADS)
        threading.Thread(target=celery.start, name="celery", daemon=True).start()
    spawn(tidy_when_idle())
    loop = asyncio.get_running_loop()

    def on_signal() -> None:
        for each in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(each, _exit)
        spawn(_stop(worker))

    for each in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(each, on_signal)


async def _stop(worker: Worker | None) -> None:
    try:
        if worker:
            # Leave new messages to the other workers.
            celery_state.should_stop = 0  # type: ignore[assignment]
            await worker.stop()
            await close_pool()
    finally:
        _exit()


def _exit() -> None:
    # Everything worth keeping is committed, and a thread stuck in a tool must not hold the process.
    logging.shutdown()
    sys.stdout.flush()
    os._exit(0)


def _end_stalled_transactions(connection: Any, **_: Any) -> None:
    """A process frozen in a transaction would keep its runs' rows locked against whoever takes them over."""
    if connection.vendor == "postgresql":
        milliseconds = round(max(worker_settings.lease_seconds, 5) * 1000)
        with connection.cursor() as cursor:
            cursor.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
