"""Stream a reply from an OpenAI-compatible endpoint."""

import asyncio
import codecs
import json
from collections.abc import AsyncIterator, Sequence

import orjson
from aiohttp import ClientResponse
from httpx_sse import EventSource

from common.text import clean
from teams.llm.assembler import Assembler
from teams.llm.connections import NETWORK_ERRORS, Request, bearer, send, text_of
from teams.llm.egress import check_egress
from teams.llm.failures import cut_stream, http_failure, unreadable_answer
from teams.llm.parameters import common_parameters, thinking_of, thinking_parameters
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelRequest
from teams.policies import EgressPolicy

AFTER_DONE_S = 1


class _EventStream:
    """What httpx-sse needs of a response. Going through httpx itself makes a call cost a third more CPU."""

    def __init__(self, response: ClientResponse) -> None:
        self.headers, self._body = response.headers, response.content

    async def aiter_text(self) -> AsyncIterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        async for data in self._body.iter_any():
            yield decoder.decode(data)


async def stream_reply(reply: Assembler, egress: Sequence[EgressPolicy]) -> None:
    provider = reply.provider
    assert provider.base_url
    check_egress(provider.base_url, egress)
    headers = {"Content-Type": "application/json", **bearer(provider.key())}
    request = Request("POST", f"{provider.base_url}/chat/completions", headers, _body(provider, reply.request))
    async with await send(provider, request) as response:
        try:
            await _read(response, reply)
        except NETWORK_ERRORS:
            if not reply.ended:
                raise cut_stream(provider) from None


async def _read(response: ClientResponse, reply: Assembler) -> None:
    if "text/event-stream" in response.headers.get("content-type", ""):
        await _read_events(response, reply)
    else:
        _add(reply, await text_of(response))
        reply.ended = True


async def _read_events(response: ClientResponse, reply: Assembler) -> None:
    """Reads past [DONE] to the end of the body, or the connection could not be used again."""
    async with asyncio.timeout(None) as patience:
        async for event in EventSource(_EventStream(response)).aiter_sse():  # type: ignore[arg-type]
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
