"""`ws/runs/<id>?after=SEQ`: the spans that change after SEQ, and replies as they stream in."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast

import orjson
from channels.generic.websocket import AsyncWebsocketConsumer
from django.http import QueryDict
from django.urls import path

from common.db import in_database
from common.errors import NotFound
from common.live import Message
from common.loop import spawn
from runs.start import get_run
from runs.viewer.traces import follower_of
from runs.viewer.updates import messages_of, update_after
from runs.watching import WATCH_INTERVAL_S, run_group, watch

NO_SUCH_RUN = 4404
UPDATE_INTERVAL_S = 0.05
DELTA_CHARS = 100_000

# Folding a large journal must not hold up the threads that runs and calls share.
_threads = ThreadPoolExecutor(2, "viewer")


class RunSocket(AsyncWebsocketConsumer):
    _following: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self._run_id: str = self.scope["url_route"]["kwargs"]["run_id"]
        after = QueryDict(self.scope["query_string"]).get("after", "")
        self._cursor = self._announced = int(after) if after.isdecimal() else -1
        self._changed = asyncio.Event()
        try:
            self._follower = await in_database(lambda: follower_of(get_run(self._run_id)), _threads)
        except NotFound:
            await self.close(NO_SUCH_RUN)
            return
        self.groups = [run_group(self._run_id)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self.accept()
        self._following = spawn(self._follow())

    async def disconnect(self, code: int) -> None:
        if self._following:
            self._following.cancel()

    async def run_changed(self, message: Message) -> None:
        if message["seq"] > self._cursor:
            self._announced = max(self._announced, message["seq"])
            self._changed.set()

    async def run_delta(self, message: Message) -> None:
        for delta in message["deltas"]:
            for start in range(0, len(delta["text"]), DELTA_CHARS):
                part = delta | {"offset": delta["offset"] + start, "text": delta["text"][start : start + DELTA_CHARS]}
                await self.send(orjson.dumps({"delta": part}).decode())

    async def _follow(self) -> None:
        """If this fails the socket closes, and the browser comes back with its cursor."""
        try:
            while True:
                watch(self._run_id)
                # An announcement may be lost, so each interval starts by asking the database.
                await self._send_changes(None)
                await self._send_what_is_announced()
        except Exception:
            await self.close(1011)
            raise

    async def _send_what_is_announced(self) -> None:
        until = asyncio.get_running_loop().time() + WATCH_INTERVAL_S
        with suppress(TimeoutError):
            while asyncio.get_running_loop().time() < until:
                async with asyncio.timeout_at(until):
                    await self._changed.wait()
                self._changed.clear()
                await self._send_changes(self._announced)
                await asyncio.sleep(UPDATE_INTERVAL_S)

    async def _send_changes(self, at_least: int | None) -> None:
        for message in await in_database(lambda: self._advance(at_least), _threads):
            await self.send(message)

    def _advance(self, at_least: int | None) -> list[str]:
        with self._follower.reading(at_least) as trace:
            if trace.seq <= self._cursor:
                return []
            update = update_after(trace, self._cursor)
            self._cursor = trace.seq
        return list(messages_of(update))


websocket_urlpatterns: list[Any] = [path("ws/runs/<slug:run_id>", cast(Any, RunSocket.as_asgi()))]
