"""Daphne, on the process's event loop."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any

from daphne.server import Server, twisted_loop
from twisted.internet import reactor

from common.errors import Refusal
from omaweb.server.body_limit import BoundedRequest
from omaweb.server.pacing import PIECE_BYTES, PacedChannel
from omaweb.server.socket_closing import Socket

BACKLOG = 2048

loop: asyncio.AbstractEventLoop = twisted_loop


class Request(BoundedRequest):
    def handle_exception(self, exception: BaseException) -> None:
        # Daphne would try to start a second response, and that error ends its clean-up of connections for good.
        if self._response_started:
            self.transport.abortConnection()
        else:
            super().handle_exception(exception)


class Connection(PacedChannel):
    def connectionMade(self) -> None:
        self.requestFactory = Request
        super().connectionMade()  # type: ignore[no-untyped-call]


class ListeningServer(Server):  # type: ignore[misc]
    """Serves on a socket that is bound already, so that a port in use is a plain error before anything starts."""

    def __init__(self, application: Any, listener: socket.socket, on_ready: Callable[[], None]) -> None:
        super().__init__(application, ["adopted"], signal_handlers=False, request_buffer_size=2**20)
        self.endpoints: list[str] = []
        self.ready_callable = self._adopt
        self._listener, self._on_ready = listener, on_ready

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        # Daphne takes a prefix for the path from a header, with which any client could pass a page off as an API call.
        return super().create_application(protocol, {**scope, "root_path": ""})

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """A long body goes piece by piece. Twisted counts a finished response as idle time, and would cut it off."""
        body = message.get("body", b"")
        if message.get("more_body") or len(body) > PIECE_BYTES:
            for start in range(0, len(body), PIECE_BYTES):
                if not (channel := protocol.channel):
                    raise ConnectionError
                piece = body[start : start + PIECE_BYTES]
                await super().handle_reply(protocol, {**message, "body": piece, "more_body": True})
                await channel.drain()
            message = {**message, "body": b""}
        await super().handle_reply(protocol, message)

    def _adopt(self) -> None:
        self.http_factory.protocol, self.ws_factory.protocol = Connection, Socket
        reactor.adoptStreamPort(self._listener.fileno(), self._listener.family, self.http_factory)
        loop.call_soon(self._on_ready)


def listen_on(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise Refusal(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port.") from None
    listener.setblocking(False)
    return listener
