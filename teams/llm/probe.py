"""The connection test: ask a provider for its models, then for one short reply."""

import asyncio
import json
import time
from typing import Any

from common.schema import Failure, Spec, Text
from common.text import clean, excerpt
from teams.llm.client import call_model
from teams.llm.connections import NETWORK_ERRORS, Request, bearer, send, text_of
from teams.llm.egress import check_egress, server_policies
from teams.llm.failures import unreadable_answer
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError, ModelRequest
from teams.llm.vendors import endpoint_of
from teams.spec import Speaker

TIMEOUT_S = 60
MOST_MODELS = 2000
GREETING = [{"role": "user", "content": "Reply with the single word OK."}]


class Probe(Spec):
    """`models` is what the provider listed. `model` was called, if there was one to call."""

    ok: bool = True
    models: list[Text] = []
    model: Text | None = None
    reply: Text | None = None
    duration_ms: float = 0
    error: Failure | None = None


async def probe(provider: ProviderSpec, model: str | None) -> Probe:
    result, started = Probe(model=model), time.monotonic()
    try:
        async with asyncio.timeout(TIMEOUT_S):
            await _try(provider, result)
    except TimeoutError:
        message = f"Provider {provider.name} did not answer within {TIMEOUT_S} seconds."
        result.error = Failure(code="LLM_CALL_TIMEOUT", message=message)
    except ModelError as error:
        result.error = Failure(code=error.code, message=error.message)
    result.ok, result.duration_ms = result.error is None, round((time.monotonic() - started) * 1000)
    return result


async def _try(provider: ProviderSpec, result: Probe) -> None:
    try:
        result.models = await list_models(provider)
    except ModelError as error:
        # Some servers have no list, and some keys may call models without listing them.
        if not result.model and error.code != "MODEL_NOT_FOUND":
            raise
    # A long list holds models that cannot chat and models that are dear, so none is picked from it.
    if not result.model and len(result.models) <= 1:
        result.model = next(iter(result.models or provider.models), None)
    if result.model:
        request = ModelRequest(result.model, GREETING, Speaker(max_tokens=32))
        reply, _ = await call_model(provider, request, lambda kind, text: None, server_policies())
        result.reply = excerpt(reply.text, 200)
    elif not result.models:
        message = f"Provider {provider.name} lists no models. Name a model to test with, or check the provider's URL."
        raise ModelError("MODEL_NEEDED", message)


async def list_models(provider: ProviderSpec) -> list[str]:
    request = _listing(provider)
    if request is None:
        return []
    check_egress(request.url, server_policies())
    response, body = await send(provider, request), ""
    try:
        body = await text_of(response)
        return sorted(_names_in(json.loads(body)))[:MOST_MODELS]
    except (*NETWORK_ERRORS, ValueError, TypeError, AttributeError, LookupError):
        raise unreadable_answer(provider, body) from None


def _listing(provider: ProviderSpec) -> Request | None:
    endpoint, key = endpoint_of(provider), provider.key()
    if provider.kind == "openai-compatible":
        path, headers = "/models", bearer(key)
    elif provider.vendor == "anthropic":
        path, headers = "/v1/models?limit=1000", {"x-api-key": key, "anthropic-version": "2023-06-01"}
    elif provider.vendor == "gemini":
        path, headers = "/models?pageSize=1000", {"x-goog-api-key": key}
    else:
        return None
    return Request("GET", f"{endpoint}{path}", headers)


def _names_in(answer: Any) -> set[str]:
    entries = answer if isinstance(answer, list) else answer.get("data") or answer.get("models") or []
    names = (clean(entry.get("id") or entry["name"].removeprefix("models/")).strip() for entry in entries)
    return {name for name in names if 0 < len(name) <= 200}
