"""Daphne reads a whole body before the application sees it, so the size limit has to be enforced here."""

import json
from typing import Any

from daphne.http_protocol import WebRequest

from common.limits import limits

FORM_OVERHEAD_BYTES = 2**20
# Closing at once would reset the connection before a client that is still sending could read the answer.
LINGER_S = 5


class BoundedRequest(WebRequest):  # type: ignore[misc]
    _received = 0
    _refused = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        upload = (self.getHeader("content-type") or "").startswith("multipart/")
        self._setting = "max_upload_bytes" if upload else "max_body_bytes"
        self._most = getattr(limits, self._setting) + upload * FORM_OVERHEAD_BYTES
        if length and length > self._most:
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:
        self._received += len(data)
        if self._received > self._most:
            self._refuse()
        if not self._refused:
            super().handleContentChunk(data)

    def requestReceived(self, *args: Any) -> None:
        if self._refused:
            self.channel.transport.loseConnection()
            return
        if self._received:
            # Django reads no more than this header says, and a chunked request has none.
            self.requestHeaders.setRawHeaders(b"content-length", [str(self._received)])
        # Twisted would parse a form into memory, for nobody to use.
        self._parsePOSTFormSubmission = False
        super().requestReceived(*args)

    def _refuse(self) -> None:
        if self._refused:
            return
        self._refused = True
        message = (
            f"The body is over the limit of {getattr(limits, self._setting):,} bytes (OMAWEB_{self._setting.upper()})."
        )
        if "text/html" in (self.getHeader("accept") or ""):
            kind, body = "text/plain", f"{message} Nothing was saved. Go back, and send less."
        else:
            kind, body = "application/json", json.dumps({"error": {"code": "LIMIT_EXCEEDED", "message": message}})
        head = f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\nConnection: close"
        transport = self.channel.transport
        transport.write(f"HTTP/1.1 413 Content Too Large\r\n{head}\r\n\r\n{body}".encode())
        transport.reactor.callLater(LINGER_S, transport.abortConnection)
