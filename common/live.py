"""Tell waiting pages and calls that something changed. They read what changed from the database."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from channels.layers import BaseChannelLayer, get_channel_layer
from django.db import transaction
from redis.exceptions import RedisError

from common.loop import process_loop, spawn

logger = logging.getLogger(__name__)

Message = dict[str, Any]

PAGES_GROUP = "pages"
SETTLED_GROUP = "settled"
TOPICS = ("runs", "inbox", "evals")
TOPIC_INTERVAL_S = 0.4
RESEND_S = 2
REJOIN_S = 10

_due_topics: set[str] = set()


def layer() -> BaseChannelLayer:
    found = get_channel_layer()
    assert found is not None
    return found


def publish(group: str, message: Message) -> None:
    """Send to a channel group, from any thread. Delivery is not promised, so listeners also poll."""
    process_loop().call_soon_threadsafe(lambda: spawn(_send(group, message)))


def topic_changed(topic: str) -> None:
    """Make open pages fire `<topic>-changed`. Call it after the commit; bursts become one message."""
    if topic not in _due_topics:
        _due_topics.add(topic)
        process_loop().call_soon_threadsafe(lambda: spawn(_send_topic(topic)))


def topic_changed_on_commit(topic: str) -> None:
    transaction.on_commit(lambda: topic_changed(topic))


def settled(*object_ids: str) -> None:
    """End the `?wait=` calls on runs or gates. Call it after the commit."""
    publish(SETTLED_GROUP, {"type": "settled", "ids": list(object_ids)})


async def listen(group: str, handle: Callable[[Message], None]) -> None:
    """Handle a group's messages for as long as the process lives, also across a restart of Redis."""
    while True:
        try:
            channel = await layer().new_channel()
            break
        except (RedisError, OSError) as error:
            logger.warning("Cannot listen to %s: %s", group, error)
            await asyncio.sleep(1)
    spawn(_stay_in(group, channel))
    while True:
        handle(await layer().receive(channel))


async def _stay_in(group: str, channel: str) -> None:
    """The in-memory layer lets memberships expire."""
    while True:
        with suppress(RedisError, OSError):
            await layer().group_add(group, channel)
        await asyncio.sleep(REJOIN_S)


async def _send_topic(topic: str) -> None:
    """Pages do not poll, so news that Redis missed is sent until it is back, and again once listeners are too."""
    message = {"type": "topic.changed", "topic": topic}
    await asyncio.sleep(TOPIC_INTERVAL_S)
    _due_topics.discard(topic)
    if await _send(PAGES_GROUP, message) or topic in _due_topics:
        return
    _due_topics.add(topic)
    sent = False
    while not sent:
        sent = await _send(PAGES_GROUP, message)
        await asyncio.sleep(RESEND_S)
    await _send_topic(topic)


async def _send(group: str, message: Message) -> bool:
    try:
        await layer().group_send(group, message)
    except (RedisError, OSError) as error:
        logger.warning("Could not publish to %s: %s", group, error)
        return False
    return True
