"""`?wait=S` holds neither a thread nor a database connection: the view is simply called again."""

import asyncio
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from common import live
from common.api import LONGEST_WAIT_S, MAY_WAIT_HEADER, STILL_WAITING_HEADER
from common.loop import spawn
from omaweb.server.types import App, Receive, Scope, Send

OBJECT_ID = re.compile(r"/([0-9a-f]{32})(?:/|$)")
MAY_WAIT = (MAY_WAIT_HEADER.lower().encode(), b"1")
STILL_WAITING = (STILL_WAITING_HEADER.lower().encode(), b"1")
# In case the news of an ending is lost.
LOOK_AGAIN_S = 5


class LongPolls:
    def __init__(self, app: App) -> None:
        self._app = app
        self._waiting: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    def start(self) -> None:
        spawn(live.listen(live.SETTLED_GROUP, self._hear))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["headers"] = [header for header in scope["headers"] if header[0] != MAY_WAIT[0]]
        seconds = _asked_wait(scope)
        if not seconds or not (found := OBJECT_ID.search(scope["path"])):
            return await self._app(scope, receive, send)
        self._waiting[found[1]].add(news := asyncio.Event())
        gone = asyncio.create_task(_until_disconnected(receive, news))
        try:
            await self._poll(scope, send, seconds, news, gone)
        finally:
            gone.cancel()
            self._waiting[found[1]].remove(news)
            if not self._waiting[found[1]]:
                del self._waiting[found[1]]

    async def _poll(
        self, scope: Scope, send: Send, seconds: float, news: asyncio.Event, gone: asyncio.Task[None]
    ) -> None:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while not gone.done():
            news.clear()
            headers = [*scope["headers"], MAY_WAIT] if loop.time() < deadline else scope["headers"]
            if await self._answered({**scope, "headers": headers}, send):
                return
            with suppress(TimeoutError):
                async with asyncio.timeout_at(min(deadline, loop.time() + LOOK_AGAIN_S)):
                    await news.wait()

    async def _answered(self, scope: Scope, send: Send) -> bool:
        answered = True

        async def send_if_answered(message: dict[str, Any]) -> None:
            nonlocal answered
            answered &= STILL_WAITING not in message.get("headers", ())
            if answered:
                await send(message)

        await self._app(scope, _no_body, send_if_answered)
        return answered

    def _hear(self, message: live.Message) -> None:
        for object_id in message["ids"]:
            for news in self._waiting.get(object_id, ()):
                news.set()


def _asked_wait(scope: Scope) -> float:
    """0 for a value that the view will refuse."""
    if scope["method"] != "GET" or b"wait=" not in scope["query_string"]:
        return 0
    try:
        seconds = float(parse_qs(scope["query_string"])[b"wait"][-1])
    except (KeyError, ValueError):
        return 0
    return seconds if 0 < seconds <= LONGEST_WAIT_S else 0


async def _no_body() -> dict[str, Any]:
    return {"type": "http.request"}


async def _until_disconnected(receive: Receive, news: asyncio.Event) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    news.set()
