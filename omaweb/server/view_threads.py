"""Django's views in a fixed pool of threads, with one hop there and one back.

The general WSGI adapters wake the event loop for every message, which costs more than a short API call does.
"""

import asyncio
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from io import BytesIO
from typing import Any, cast

from a2wsgi.wsgi import build_environ
from django.core.handlers.wsgi import WSGIHandler

from omaweb.server.pacing import PIECE_BYTES
from omaweb.server.types import Message, Receive, Scope, Send


class ViewThreads:
    def __init__(self, views: WSGIHandler, threads: int) -> None:
        self._views = views
        self._threads = ThreadPoolExecutor(threads, "view")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await _body_of(receive)
        messages = self._respond(cast(dict[str, Any], build_environ(cast(Any, scope), cast(Any, body))))
        in_thread = partial(asyncio.get_running_loop().run_in_executor, self._threads)
        more = True
        while more:
            batch = await in_thread(next, messages)
            more = batch[-1].get("more_body", False)
            try:
                for message in batch:
                    await send(message)
            except ConnectionError:
                await in_thread(messages.close)
                return

    def _respond(self, environ: dict[str, Any]) -> Generator[list[Message], None, None]:
        """What to send after each hop. No thread waits for a client, so a stream's steps run on any of them."""
        start: Message = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            start["status"] = int(status[:3])
            start["headers"] = [(name.lower().encode(), value.strip().encode("latin-1")) for name, value in headers]

        unsent, size = [start], 0
        pieces: list[bytes] = []
        with closing(cast(Any, self._views(environ, cast(Any, start_response)))) as response:
            for piece in () if environ["REQUEST_METHOD"] == "HEAD" else response:
                if size >= PIECE_BYTES:
                    yield [*unsent, {"type": "http.response.body", "body": b"".join(pieces), "more_body": True}]
                    unsent, pieces, size = [], [], 0
                pieces.append(piece)
                size += len(piece)
        yield [*unsent, {"type": "http.response.body", "body": b"".join(pieces)}]


async def _body_of(receive: Receive) -> BytesIO:
    body, more = BytesIO(), True
    while more:
        part = await receive()
        body.write(part.get("body", b""))
        more = part.get("more_body", False)
    body.seek(0)
    return body
