"""Django's views in a fixed pool of threads, with one hop there and one back.

The general WSGI adapters wake the event loop for every message, which costs more than a short API call does.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from typing import Any, cast

from a2wsgi.wsgi import build_environ
from django.core.handlers.wsgi import WSGIHandler

from omaweb.server.types import Receive, Scope, Send

Message = dict[str, Any]


class ViewThreads:
    def __init__(self, views: WSGIHandler, threads: int) -> None:
        self._views = views
        self._threads = ThreadPoolExecutor(threads, "view")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        parts = [await receive()]
        while parts[-1].get("more_body"):
            parts.append(await receive())
        body = BytesIO(b"".join(part.get("body", b"") for part in parts))
        loop = asyncio.get_running_loop()

        def send_from_thread(message: Message) -> None:
            asyncio.run_coroutine_threadsafe(cast(Any, send(message)), loop).result()

        environ = cast(dict[str, Any], build_environ(cast(Any, scope), cast(Any, body)))
        for message in await loop.run_in_executor(self._threads, self._respond, environ, send_from_thread):
            await send(message)

    def _respond(self, environ: dict[str, Any], send: Callable[[Message], None]) -> list[Message]:
        """The messages that are left to send. A streamed body is sent from here, piece by piece."""
        start: Message = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            start["status"] = int(status[:3])
            start["headers"] = [(name.lower().encode(), value.strip().encode("latin-1")) for name, value in headers]

        with closing(cast(Any, self._views(environ, cast(Any, start_response)))) as response:
            if not response.streaming:
                return [start, {"type": "http.response.body", "body": response.content}]
            send(start)
            for piece in response:
                send({"type": "http.response.body", "body": piece, "more_body": True})
        return [{"type": "http.response.body"}]
