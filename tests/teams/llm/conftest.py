import asyncio

import pytest

from teams.llm.client import call_model
from teams.llm.connections import close_pool
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError, ModelRequest
from tests.support.wire_server import WireServer


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture
def elsewhere():
    with WireServer() as server:
        yield server


class Caller:
    """Calls a model on the wire server, with provider settings that a test may change."""

    key = "sk-test-0123456789"

    def __init__(self, wire):
        self.settings = {"name": "local", "baseURL": wire.url, "apiKey": self.key}
        self.model = "small"
        self.deltas = []
        self._streaming = asyncio.Event()

    async def __call__(self, egress=(), messages=None, **request):
        request = ModelRequest(self.model, messages or [{"role": "user", "content": "Hello there"}], **request)
        return await call_model(ProviderSpec(**self.settings), request, self._on_delta, egress)

    async def failure(self, **options):
        with pytest.raises(ModelError) as caught:
            await self(**options)
        assert self.key not in caught.value.message
        return caught.value

    async def cancel_midway(self):
        task = asyncio.create_task(self())
        await self._streaming.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    def _on_delta(self, kind, text):
        self.deltas.append((kind, text))
        self._streaming.set()


@pytest.fixture
async def call(wire):
    yield Caller(wire)
    await close_pool()
