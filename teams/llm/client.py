"""One try of a model call. Retries, timeouts, budgets and fallbacks belong to the engine."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext

from teams.llm import demo, litellm_transport, openai_transport
from teams.llm.assembler import Assembler
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError, ModelRequest, OnDelta, Reply, Usage
from teams.policies import EgressPolicy

TRANSPORTS = {
    "openai-compatible": openai_transport.stream_reply,
    "litellm": litellm_transport.stream_reply,
    "demo": demo.stream_reply,
}

_slots: dict[tuple[asyncio.AbstractEventLoop, str, int], asyncio.Semaphore] = {}


async def call_model(
    provider: ProviderSpec, request: ModelRequest, on_delta: OnDelta, egress: Sequence[EgressPolicy]
) -> tuple[Reply, Usage]:
    """Raises ModelError. `egress` is every policy that applies, the server's included."""
    reply = Assembler(provider, request, on_delta)
    try:
        await TRANSPORTS[provider.kind](reply, egress)
        return reply.finish()
    except ModelError as error:
        error.usage = error.usage or reply.spent()
        raise


def provider_slot(provider: ProviderSpec) -> AbstractAsyncContextManager[None]:
    """Wait for room under the provider's own limit, which all runs in the process share."""
    if provider.max_concurrency is None:
        return nullcontext()
    key = (asyncio.get_running_loop(), provider.name, provider.max_concurrency)
    if key not in _slots:
        _slots[key] = asyncio.Semaphore(provider.max_concurrency)
    return _slots[key]
