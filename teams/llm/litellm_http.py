"""The HTTP client that litellm is given. It checks egress at each request, and notes failures as they came."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from aiohttp import ClientResponse

from teams.llm.connections import Request, send
from teams.llm.egress import check_egress
from teams.llm.failures import http_failure
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError
from teams.llm.vendors import VENDORS
from teams.policies import EgressPolicy


@dataclass
class Exchange:
    """The requests of one model call. litellm rewraps errors, which loses their body and headers."""

    provider: ProviderSpec
    egress: Sequence[EgressPolicy]
    responses: list[ClientResponse] = field(default_factory=list)
    failure: ModelError | None = None
    unstreamed: httpx.Response | None = None


_exchange: ContextVar[Exchange] = ContextVar("exchange")


@asynccontextmanager
async def exchange_with(provider: ProviderSpec, egress: Sequence[EgressPolicy]) -> AsyncIterator[Exchange]:
    exchange = Exchange(provider, egress)
    token = _exchange.set(exchange)
    try:
        yield exchange
    finally:
        _exchange.reset(token)
        for response in exchange.responses:
            response.release()


class WatchedTransport(httpx.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        exchange = _exchange.get()
        # A call is one try, even where litellm would mend the request and send it again.
        if exchange.failure:
            raise exchange.failure
        if exchange.unstreamed:
            return httpx.Response(200, json=exchange.unstreamed.json())
        try:
            return await _send(exchange, request)
        except ModelError as error:
            exchange.failure = error
            raise


async def _send(exchange: Exchange, request: httpx.Request) -> httpx.Response:
    check_egress(str(request.url), exchange.egress)
    # httpx offers what it can decompress, but aiohttp reads the answer.
    request.headers.pop("accept-encoding", None)
    sent = Request(request.method, str(request.url), request.headers, await request.aread())
    exchange.responses.append(answer := await send(exchange.provider, sent))
    headers = [(name, value) for name, value in answer.raw_headers if name.lower() != b"content-encoding"]
    response = httpx.Response(answer.status, headers=headers, content=answer.content.iter_any())
    if response.headers.get("content-type", "").startswith("application/json") and exchange.provider.vendor in VENDORS:
        await response.aread()
        if "error" in response.json():
            raise http_failure(exchange.provider, 200, response.text, response.headers)
        exchange.unstreamed = response
    return response


def http_client() -> httpx.AsyncClient:
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    return httpx.AsyncClient(transport=WatchedTransport(), cookies=no_cookies, trust_env=False)
