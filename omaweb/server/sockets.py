"""Who may open a socket, and the one socket that keeps list pages live."""

import asyncio
import logging
from functools import partial
from importlib import import_module
from typing import Any, cast
from urllib.parse import urlsplit

from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.db import Error
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host
from redis.exceptions import RedisError

from common import live
from common.access import READ
from common.db import in_database
from omaweb.accounts.tokens import owner_of
from omaweb.server.socket_closing import TRY_AGAIN_LATER
from omaweb.server.types import App, Receive, Scope, Send

logger = logging.getLogger(__name__)

FORBIDDEN = 4403
CHECK_AGAIN_S = 30


class TopicsConsumer(AsyncJsonWebsocketConsumer):
    groups = [live.PAGES_GROUP]

    async def connect(self) -> None:
        await self.accept()
        # Whatever changed while the page had no socket.
        for topic in live.TOPICS:
            await self.send_json({"topic": topic})

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        """Pages have nothing to say."""

    async def topic_changed(self, message: live.Message) -> None:
        await self.send_json({"topic": message["topic"]})


class ReadersOnly:
    """Admits a socket for as long as its session or token may read, and the database and Redis answer."""

    def __init__(self, app: App) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._admit(scope, receive, send)
        except (Error, RedisError) as error:
            logger.warning("Could not serve %s: %s", scope["path"], error)
            await send({"type": "websocket.close", "code": TRY_AGAIN_LATER})

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        user = await in_database(partial(_reader, headers)) if _from_our_pages(headers) else None
        if user is None:
            return await send({"type": "websocket.close", "code": FORBIDDEN})
        guard = asyncio.create_task(_close_once_barred(headers, send))
        try:
            await self._app({**scope, "user": user}, receive, send)
        finally:
            guard.cancel()


async def no_such_socket(scope: Scope, receive: Receive, send: Send) -> None:
    await send({"type": "websocket.close"})


async def _close_once_barred(headers: dict[str, str], send: Send) -> None:
    while True:
        await asyncio.sleep(CHECK_AGAIN_S)
        try:
            if await in_database(partial(_reader, headers)) is None:
                return await send({"type": "websocket.close", "code": FORBIDDEN})
        except Error:
            continue


def _from_our_pages(headers: dict[str, str]) -> bool:
    """Channels' own validator ignores the port, which would let any other app on the host in."""
    origin, host = headers.get("origin"), headers.get("host", "")
    if origin is None or origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    return urlsplit(origin).netloc == host and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)


def _reader(headers: dict[str, str]) -> User | None:
    if token := headers.get("authorization", "").partition("Bearer ")[2]:
        user = owner_of(token)
    else:
        request = HttpRequest()
        key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
        user = cast(User, get_user(request))
    return user if user and user.has_perm(READ) else None
