"""Requests to providers, over one pool of connections for each event loop."""

import asyncio
import ssl
import time
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import aiohttp
import httpx
from yarl import URL

from teams.llm.failures import connection_failure, http_failure
from teams.llm.provider import ProviderSpec

# A host name with an empty or overlong part is a UnicodeError.
NETWORK_ERRORS = (aiohttp.ClientError, OSError, UnicodeError)
CONNECT_TIMEOUT_S = 30
IDLE_CONNECTION_S = 30
AT_ONCE_S = 1

_pools: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}


class Request(NamedTuple):
    """`url` is percent-encoded already, and is sent as it is because a signature may cover it."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None = None


async def send(provider: ProviderSpec, request: Request) -> aiohttp.ClientResponse:
    """A successful response with its body unread, which the caller releases. Anything else is a ModelError."""
    try:
        response = await _over_a_live_connection(request)
        if 200 <= response.status < 300:
            return response
        said = await text_of(response)
    except NETWORK_ERRORS as error:
        raise connection_failure(provider, error) from None
    raise http_failure(provider, response.status, said, response.headers)


async def text_of(response: aiohttp.ClientResponse) -> str:
    return await response.text("utf-8", "replace")


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


async def close_pool() -> None:
    """Close the running loop's connections. The next call opens new ones."""
    if pool := _pools.pop(asyncio.get_running_loop(), None):
        await pool.close()


async def _over_a_live_connection(request: Request) -> aiohttp.ClientResponse:
    """A server may close a kept connection just as it is used again: llama.cpp does after every stream.

    That shows at once, with no answer begun, so the model never saw the request and this is still its first try.
    """
    started = time.monotonic()
    try:
        return await _once(request)
    except aiohttp.ClientConnectionError as error:
        if isinstance(error, aiohttp.ClientConnectorError) or time.monotonic() - started > AT_ONCE_S:
            raise
    return await _once(request)


async def _once(request: Request) -> aiohttp.ClientResponse:
    method, url, headers, body = request
    return await _pool().request(method, URL(url, encoded=True), headers=headers, data=body, allow_redirects=False)


def _pool() -> aiohttp.ClientSession:
    """It keeps no cookie and reads no proxy from the environment."""
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_CONNECTION_S, ssl=_certificates()),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_TIMEOUT_S),
            headers={"User-Agent": "omaweb"},
            # A proxy that compresses a stream holds its pieces back.
            skip_auto_headers=["Accept-Encoding"],
        )
    return _pools[loop]


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
