"""Sends each run's trace to an OTLP receiver when the run ends, from a thread that nothing waits for."""

import logging
import threading
from functools import cache
from queue import Full, Queue

from django.db import connection
from pydantic import AnyHttpUrl

from common.limits import EnvironmentSettings
from runs import hooks
from runs.engine.events import RunFinished
from runs.models import Run

logger = logging.getLogger(__name__)

TRACES_PATH = "/v1/traces"
MOST_WAITING = 10_000


class OtlpSettings(EnvironmentSettings):
    otlp_endpoint: AnyHttpUrl | None = None
    otlp_content: bool = False


def register() -> None:
    settings = OtlpSettings()
    if settings.otlp_endpoint:
        url = str(settings.otlp_endpoint).rstrip("/").removesuffix(TRACES_PATH) + TRACES_PATH
        hooks.after_commit(RunFinished, lambda run_id, _: _hand_over(run_id, _queue(url, settings.otlp_content)))


def _hand_over(run_id: str, ended: Queue[str]) -> None:
    try:
        ended.put_nowait(run_id)
    except Full:
        logger.warning("Dropped the trace of run %s, because %d others wait for the receiver", run_id, MOST_WAITING)


@cache
def _queue(url: str, content: bool) -> Queue[str]:
    ended: Queue[str] = Queue(MOST_WAITING)
    threading.Thread(target=_export_for_ever, args=(ended, url, content), name="otlp", daemon=True).start()
    return ended


def _export_for_ever(ended: Queue[str], url: str, content: bool) -> None:
    # Imported here, so that only a process that exports pays for the SDK.
    from runs.otel_export import Exporter

    exporter = Exporter(url, content)
    while run_id := ended.get():
        try:
            exporter.export(Run.objects.get(id=run_id))
        except Exception:
            logger.exception("Could not export the trace of run %s", run_id)
        # Left open, it could be dead by the next run, whose trace would be lost.
        connection.close()
