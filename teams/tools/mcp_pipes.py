"""MCP over a child's pipes.

The SDK's own stdio transport passes on more of the environment, and its server would outlive a killed worker.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import mcp_types as types
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage

from teams.tools.children import Child


@asynccontextmanager
async def over_pipes(child: Child) -> AsyncIterator[Any]:
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
    async with incoming, outgoing, anyio.create_task_group() as pumps:
        pumps.start_soon(_read_messages, child, to_client)
        pumps.start_soon(_write_messages, child, from_client)
        yield incoming, outgoing
        pumps.cancel_scope.cancel()


async def _read_messages(child: Child, to_client: ObjectSendStream[SessionMessage | Exception]) -> None:
    async with to_client:
        async for line in child.stdout:
            # Some servers print a banner among their messages.
            with suppress(ValueError, anyio.BrokenResourceError):
                await to_client.send(SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False)))
        await child.let_finish()


async def _write_messages(child: Child, from_client: ObjectReceiveStream[SessionMessage]) -> None:
    async with from_client:
        async for each in from_client:
            if not child.stdin.is_closing():
                child.stdin.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
