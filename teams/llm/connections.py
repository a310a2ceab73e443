"""Requests to providers, over one pool of connections for each event loop."""

import asyncio
import ssl
import time
from functools import cache

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from teams.llm.failures import connection_failure, http_failure
from teams.llm.provider import ProviderSpec

# The transport lets some of aiohttp's errors through, such as that for an answer that is not HTTP, and fails itself on
# a status line that is not UTF-8.
NETWORK_ERRORS = (httpx.RequestError, aiohttp.ClientError, OSError, UnicodeEncodeError)
CONNECT_TIMEOUT_S = 30
IDLE_CONNECTION_S = 30
AT_ONCE_S = 1

_pools: dict[asyncio.AbstractEventLoop, AiohttpTransport] = {}


async def send(provider: ProviderSpec, request: httpx.Request) -> httpx.Response:
    """A successful response with its body unread, which the caller closes. Anything else is a ModelError."""
    request.extensions["timeout"] = {"connect": CONNECT_TIMEOUT_S}
    try:
        response = await _over_a_live_connection(request)
        if response.is_success:
            return response
        try:
            await response.aread()
        finally:
            await response.aclose()
    except NETWORK_ERRORS as error:
        raise connection_failure(provider, error) from None
    raise http_failure(provider, response.status_code, response.text, response.headers)


async def _over_a_live_connection(request: httpx.Request) -> httpx.Response:
    """A server may close a kept connection just as it is used again: llama.cpp does after every stream.

    That shows at once, with no answer begun, so the model never saw the request and this is still its first try.
    """
    started = time.monotonic()
    try:
        return await _pool().handle_async_request(request)
    except httpx.ConnectError as error:
        if isinstance(error.__cause__, aiohttp.ClientConnectorError) or time.monotonic() - started > AT_ONCE_S:
            raise
    return await _pool().handle_async_request(request)


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


async def close_pool() -> None:
    """Close the running loop's connections. The next call opens new ones."""
    if transport := _pools.pop(asyncio.get_running_loop(), None):
        await transport.aclose()


def _pool() -> AiohttpTransport:
    """A bare transport follows no redirect, keeps no cookie and reads no proxy from the environment."""
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        limits = httpx.Limits(max_connections=None, keepalive_expiry=IDLE_CONNECTION_S)
        _pools[loop] = AiohttpTransport(verify=_certificates(), limits=limits)
    return _pools[loop]


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
