"""Close sockets with codes that tell a page whether to come back."""

from autobahn.websocket.types import ConnectionDeny
from daphne.ws_protocol import WebSocketProtocol

from omaweb.server.types import Message

GOING_AWAY = 1001
TRY_AGAIN_LATER = 1013


class Socket(WebSocketProtocol):  # type: ignore[misc]
    def handle_reply(self, message: Message) -> None:
        """Daphne refuses every handshake with 403. Accepting first would make pages reconnect without backing off."""
        if message.get("code") == TRY_AGAIN_LATER and self.state == self.STATE_CONNECTING:
            denial = ConnectionDeny(503, "Try again later")  # type: ignore[no-untyped-call]
            self.handshake_deferred.errback(denial)
            self.server.protocol_disconnected(self)
        else:
            super().handle_reply(message)

    def serverClose(self, code: int | None = None) -> None:
        """Daphne's own raises on codes such as 1011, and ends a day-old socket with 1000, which pages take as final."""
        self.sendCloseFrame(code or GOING_AWAY)
