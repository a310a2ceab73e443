"""Start a run exactly once, and read its journal to the end, through restarts of the server."""

import os
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from common.client import Client, NotConnected, Unreachable
from common.errors import Refusal

Json = dict[str, Any]

SHORTEST_PAUSE_S = 0.05
LONGEST_PAUSE_S = 0.5


@contextmanager
def cancelling_on_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that a run whose id is still on its way can be cancelled too."""
    interrupted = threading.Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # A buffered write could land inside the one that the signal interrupted.
        os.write(2, b"\nCancelling the run. Press Ctrl-C again to leave without waiting.\n")

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)


def start(client: Client, body: Json, idempotency_key: str) -> Any:
    if not re.fullmatch(r"[!-~]{1,255}", idempotency_key):
        raise Refusal("--idempotency-key takes up to 255 ASCII characters, without spaces.", code="USAGE")

    def post() -> Any:
        return client.post("/runs", body, headers={"Idempotency-Key": idempotency_key})

    try:
        return post()
    except NotConnected:
        raise
    except Unreachable:
        return client.patiently(post)


def follow(
    client: Client, run_id: str, interrupted: threading.Event, readers: Sequence[Callable[[list[Json]], None]]
) -> Any:
    """Give each reader every event once, in order, and return the run as it ended."""
    try:
        for events in _journal(client, run_id, interrupted):
            for read in readers:
                read(events)
        return client.patiently(lambda: client.get(f"/runs/{run_id}"))
    except Unreachable as error:
        raise Unreachable(f"{error.message} The run goes on when it is back: {client.url}/runs/{run_id}") from None


def _journal(client: Client, run_id: str, interrupted: threading.Event) -> Iterator[list[Json]]:
    seq, pause = 0, SHORTEST_PAUSE_S
    while True:
        if interrupted.is_set():
            interrupted.clear()
            _cancel(client, run_id)
        page = client.patiently(partial(client.get, f"/runs/{run_id}/events", after=seq))
        if events := page["items"]:
            yield events
            if any(event["type"] == "run.finished" for event in events):
                return
            seq, pause = events[-1]["seq"], SHORTEST_PAUSE_S
        if not page.get("nextCursor"):
            time.sleep(pause)
            pause = min(pause * 1.5, LONGEST_PAUSE_S)


def _cancel(client: Client, run_id: str) -> None:
    try:
        client.patiently(lambda: client.post(f"/runs/{run_id}/cancel"))
    except Refusal as refusal:
        ended_meanwhile = refusal.status == 409
        if not ended_meanwhile:
            raise
