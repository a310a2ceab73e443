"""One pool of connections to providers for each event loop."""

import asyncio
import ssl
from functools import cache

import httpx
from httpx_aiohttp import AiohttpTransport

CONNECT_TIMEOUT_S = 30
IDLE_CONNECTION_S = 30

_pools: dict[asyncio.AbstractEventLoop, AiohttpTransport] = {}


def pool() -> AiohttpTransport:
    """A bare transport follows no redirect, keeps no cookie and reads no proxy from the environment."""
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        limits = httpx.Limits(max_connections=None, keepalive_expiry=IDLE_CONNECTION_S)
        _pools[loop] = AiohttpTransport(verify=_certificates(), limits=limits)
    return _pools[loop]


async def close_pool() -> None:
    if transport := _pools.pop(asyncio.get_running_loop(), None):
        await transport.aclose()


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
