"""A worker's lease, renewed from a thread of its own so that a busy event loop cannot lose it."""

import logging
import os
import socket
import threading
import time
from datetime import timedelta

from django.db import Error, connection
from django.db.models.functions import Now

from common.db import write_transaction
from common.ids import new_id
from runs.driver.settings import worker_settings
from runs.models import Worker

logger = logging.getLogger(__name__)

FORGOTTEN_AFTER = timedelta(hours=1)


class Lease:
    def __init__(self) -> None:
        self.worker_id = new_id()
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._released = threading.Event()
        self._renewed_at = self._steady_since = time.monotonic() - worker_settings.lease_seconds

    @property
    def steady(self) -> bool:
        """False for a while after this worker could not renew. If the database was away, nobody else could either."""
        now, length = time.monotonic(), worker_settings.lease_seconds
        return now - self._renewed_at < length and now - self._steady_since >= length

    def acquire(self, *, alone: bool) -> None:
        """A worker that is `alone` has locked the data directory, so every other lease is a dead one's."""
        with write_transaction():
            Worker.objects.filter(**{} if alone else {"lease_until__lt": Now() - FORGOTTEN_AFTER}).delete()
            self._renew()
        self._renewed_at = time.monotonic()
        threading.Thread(target=self._keep, name="lease", daemon=True).start()

    def release(self) -> None:
        self._released.set()
        with write_transaction():
            Worker.objects.filter(pk=self.worker_id).delete()

    def _keep(self) -> None:
        while not self._released.wait(worker_settings.lease_seconds / 5):
            try:
                with write_transaction():
                    self._renew()
            except Error as error:
                logger.warning("The lease could not be renewed: %s", error)
                connection.close()
                continue
            now = time.monotonic()
            if now - self._renewed_at > worker_settings.lease_seconds * 0.8:
                self._steady_since = now
            self._renewed_at = now

    def _renew(self) -> None:
        # The database's clock, because the workers' clocks may differ.
        until = Now() + timedelta(seconds=worker_settings.lease_seconds)
        if not Worker.objects.filter(pk=self.worker_id).update(lease_until=until) and not self._released.is_set():
            Worker.objects.create(pk=self.worker_id, name=self.name, lease_until=until)
