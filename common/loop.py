"""The process's one long-lived event loop: the server's where there is one, else a thread's."""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from typing import Any

import uvloop

logger = logging.getLogger(__name__)

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()
_background: set[asyncio.Task[Any]] = set()


def adopt(loop: asyncio.AbstractEventLoop) -> None:
    global _loop
    _loop = loop


def process_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            _loop = uvloop.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="loop", daemon=True).start()
        return _loop


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """Start work that nobody awaits. The loop alone would let it be collected, and lose its error."""
    task = asyncio.create_task(work)
    _background.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _background.discard(task)
    if not task.cancelled() and (error := task.exception()):
        logger.error("Background work failed", exc_info=error)
