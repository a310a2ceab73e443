"""When to try a model call again, and how long to wait first."""

import asyncio
import random
from collections.abc import Callable, Sequence

from teams.llm.client import call_model, provider_slot
from teams.llm.messages import estimate_tokens, tokens_in
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError, ModelRequest, Reply, Usage
from teams.policies import EgressPolicy
from teams.spec import OrchestratorSpec

CALL_TIMEOUT_MS = 600_000
FIRST_CALL_DELAY_MS = 500
LONGEST_DELAY_MS = 30_000
LONGEST_RETRY_AFTER_MS = 600_000


def backoff_ms(first_ms: float, factor: float, failures: int) -> float:
    delay = min(first_ms * max(1, factor) ** (failures - 1), LONGEST_DELAY_MS)
    return round(random.uniform(delay / 2, delay))


def call_delay_ms(error: ModelError, failures: int, retries: int) -> float | None:
    """None where the call is not tried again."""
    if not error.retryable or failures > retries or (error.retry_after_ms or 0) > LONGEST_RETRY_AFTER_MS:
        return None
    return backoff_ms(FIRST_CALL_DELAY_MS, 2, failures) if error.retry_after_ms is None else error.retry_after_ms


def timed_out(milliseconds: float) -> ModelError:
    message = f"The model did not finish its reply within {milliseconds / 1000:g} s (callTimeoutMs)."
    return ModelError("LLM_CALL_TIMEOUT", message, retryable=True)


def usage_cut_short(request: ModelRequest, chars: int) -> Usage | None:
    if not chars:
        return None
    return Usage(input_tokens=estimate_tokens(request.messages), output_tokens=tokens_in(chars), estimated=True)


async def call_with_retries(
    provider: ProviderSpec, request: ModelRequest, egress: Sequence[EgressPolicy], charge: Callable[[Usage], None]
) -> Reply:
    """A call that belongs to no run, such as an eval's judge. Each try is charged, whether or not it succeeds."""
    failures = 0
    heard: list[int] = []
    while True:
        heard.clear()
        try:
            async with provider_slot(provider), asyncio.timeout(CALL_TIMEOUT_MS / 1000):
                reply, usage = await call_model(provider, request, lambda kind, text: heard.append(len(text)), egress)
        except (ModelError, TimeoutError) as raised:
            error = raised if isinstance(raised, ModelError) else timed_out(CALL_TIMEOUT_MS)
        else:
            charge(usage)
            return reply
        if spent := error.usage or usage_cut_short(request, sum(heard)):
            charge(spent)
        failures += 1
        if (delay := call_delay_ms(error, failures, OrchestratorSpec().max_call_retries)) is None:
            raise error
        await asyncio.sleep(delay / 1000)
