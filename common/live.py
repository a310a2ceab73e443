"""Tell waiting pages and calls that something changed. They read what changed from the database."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from channels.layers import BaseChannelLayer, get_channel_layer
from django.db import transaction
from redis.exceptions import RedisError

from common.loop import process_loop, spawn

logger = logging.getLogger(__name__)

Message = dict[str, Any]

PAGES_GROUP = "pages"
TOPICS = ("runs", "inbox", "evals")
TOPIC_INTERVAL_S = 0.4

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
        loop = process_loop()
        loop.call_soon_threadsafe(loop.call_later, TOPIC_INTERVAL_S, _send_topic, topic)


def topic_changed_on_commit(topic: str) -> None:
    transaction.on_commit(lambda: topic_changed(topic))


def settled_group(object_id: str) -> str:
    return f"settled.{object_id}"


def settled(object_id: str) -> None:
    """End the `?wait=` calls on a run or a gate. Call it after the commit."""
    publish(settled_group(object_id), {"type": "settled"})


@asynccontextmanager
async def subscription(group: str) -> AsyncIterator[Callable[[], Awaitable[Message]]]:
    """Yields a function that waits for the group's next message."""
    channel = await layer().new_channel()
    await layer().group_add(group, channel)
    try:
        yield lambda: layer().receive(channel)
    finally:
        await asyncio.shield(layer().group_discard(group, channel))


def _send_topic(topic: str) -> None:
    _due_topics.discard(topic)
    publish(PAGES_GROUP, {"type": "topic.changed", "topic": topic})


async def _send(group: str, message: Message) -> None:
    try:
        await layer().group_send(group, message)
    except (RedisError, OSError) as error:
        logger.warning("Could not publish to %s: %s", group, error)
