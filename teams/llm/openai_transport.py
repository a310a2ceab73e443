"""Stream a reply from an OpenAI-compatible endpoint."""

import asyncio
import json
from collections.abc import Sequence
from functools import lru_cache

import httpx
import orjson
from httpx_sse import EventSource

from common.text import clean
from teams.llm.assembler import Assembler
from teams.llm.connections import NETWORK_ERRORS, bearer, send
from teams.llm.egress import check_egress
from teams.llm.failures import cut_stream, http_failure, unreadable_answer
from teams.llm.parameters import common_parameters, thinking_of, thinking_parameters
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelRequest
from teams.policies import EgressPolicy

AFTER_DONE_S = 1


async def stream_reply(reply: Assembler, egress: Sequence[EgressPolicy]) -> None:
    provider = reply.provider
    assert provider.base_url
    check_egress(provider.base_url, egress)
    url, headers = _endpoint(provider.base_url, provider.key())
    response = await send(provider, httpx.Request("POST", url, headers=headers, content=_body(provider, reply.request)))
    try:
        await _read(response, reply)
    except NETWORK_ERRORS:
        if not reply.ended:
            raise cut_stream(provider) from None
    finally:
        await response.aclose()


async def _read(response: httpx.Response, reply: Assembler) -> None:
    response.encoding = "utf-8"
    if "text/event-stream" in response.headers.get("content-type", ""):
        await _read_events(response, reply)
    else:
        await response.aread()
        _add(reply, response.text)
        reply.ended = True


async def _read_events(response: httpx.Response, reply: Assembler) -> None:
    """Reads past [DONE] to the end of the body, or the connection could not be used again."""
    async with asyncio.timeout(None) as patience:
        async for event in EventSource(response).aiter_sse():
            if event.data == "[DONE]":
                reply.ended = True
                patience.reschedule(asyncio.get_running_loop().time() + AFTER_DONE_S)
            elif event.event == "error":
                raise http_failure(reply.provider, 200, event.data, {})
            elif event.data and event.event != "ping":
                _add(reply, event.data)


def _add(reply: Assembler, data: str) -> None:
    try:
        try:
            chunk = orjson.loads(data)
        except orjson.JSONDecodeError:
            # orjson refuses NaN, and half of a surrogate pair whose other half is in the next chunk.
            chunk = json.loads(data)
        reply.add(chunk)
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        raise unreadable_answer(reply.provider, data) from None


def _body(provider: ProviderSpec, request: ModelRequest) -> bytes:
    body = common_parameters(provider, request)
    if thinking := thinking_of(request):
        body |= thinking_parameters(provider.thinking_field, thinking)
    body |= provider.extra_body | request.sampling.extra_body
    body |= {"model": request.model, "messages": request.messages, "stream": True}
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError:
        # orjson refuses lone surrogates, and integers of more than 64 bits.
        return json.dumps(clean(body)).encode()


@lru_cache(256)
def _endpoint(base_url: str, key: str) -> tuple[httpx.URL, httpx.Headers]:
    headers = {"Content-Type": "application/json", "User-Agent": "omaweb", **bearer(key)}
    return httpx.URL(f"{base_url}/chat/completions"), httpx.Headers(headers)
