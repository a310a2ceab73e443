"""Daphne buffers whatever an application sends, so a response has to be held to its client's pace here."""

import asyncio
from typing import Any

from pydantic import PositiveFloat
from twisted.web.http import HTTPChannel

from common.limits import EnvironmentSettings

PIECE_BYTES = 2**18


class Pacing(EnvironmentSettings):
    send_timeout_seconds: PositiveFloat = 300


pacing = Pacing()


class PacedChannel(HTTPChannel):
    """Twisted pauses a channel when its socket's buffer is full, and resumes it once that is empty."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._has_room = asyncio.Event()
        self._has_room.set()
        self._lost = False

    async def drain(self) -> None:
        """Returns when the client can take more. Raises ConnectionError if it left, or stalled and was cut off."""
        try:
            async with asyncio.timeout(pacing.send_timeout_seconds):
                await self._has_room.wait()
        except TimeoutError:
            self.transport.abortConnection()  # type: ignore[union-attr]
            self._lost = True
        if self._lost:
            raise ConnectionError

    def pauseProducing(self) -> None:
        self._has_room.clear()
        super().pauseProducing()  # type: ignore[no-untyped-call]

    def resumeProducing(self) -> None:
        self._has_room.set()
        super().resumeProducing()  # type: ignore[no-untyped-call]

    def connectionLost(self, reason: Any = None) -> None:
        self._lost = True
        self._has_room.set()
        super().connectionLost(reason)  # type: ignore[no-untyped-call]
