"""An MCP server's tools, as a model meets them. The SDK is slow to import, so this module is loaded on first use."""

import asyncio
import re
from contextlib import nullcontext
from functools import partial
from typing import Any

import mcp_types as types
from pydantic_core import to_json

from teams.tools.connector import ConnectorSpec
from teams.tools.mcp_connection import Connection, SessionExpired
from teams.tools.paths import MOUNT
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.types import EVERYTHING, Arguments, Tool, ToolError, ToolResult, ToolsUnavailable
from teams.tools.workspace import Changes, Workspace

_NAMES_A_PATH = re.compile("path|file|dir|folder|source|destination|cwd|root", re.IGNORECASE)


class McpServer:
    """Connects when it is first needed, and again whenever the connection is lost."""

    def __init__(self, connector: ConnectorSpec, workspace: Workspace) -> None:
        self._connector = connector
        self._workspace = workspace
        self._connections: list[Connection] = []

    async def tools(self) -> list[Tool]:
        try:
            return [self._tool(each) for each in await self._connection().tools()]
        except ToolError as error:
            message = f"The MCP server {self._connector.name} is unavailable: {error}"
            raise ToolsUnavailable("CONNECTOR_UNAVAILABLE", self._shown(message)) from None

    async def aclose(self) -> None:
        await asyncio.gather(*(each.aclose() for each in self._connections))

    def _connection(self) -> Connection:
        if not self._connections or self._connections[-1].lost:
            self._connections.append(Connection(self._connector, self._workspace))
        return self._connections[-1]

    def _tool(self, offered: types.Tool) -> Tool:
        return Tool(
            self._connector.tool_name(offered.name),
            offered.description or offered.title or "",
            offered.input_schema,
            partial(self._call, offered.name),
            consequential=not (offered.annotations and offered.annotations.read_only_hint),
        )

    async def _call(self, name: str, arguments: Arguments) -> ToolResult:
        shares = self._connector.sees_workspace
        changes = Changes()
        try:
            async with self._workspace.watch() if shares else nullcontext(changes) as changes:
                output, failed = await self._ask(name, self._with_host_paths(arguments) if shares else arguments)
        except ToolError as error:
            output, failed = str(error), True
        reads = [EVERYTHING] if shares else []
        return ToolResult(
            output=self._shown(output) + changes.warning, is_error=failed, reads=reads, writes=changes.writes
        )

    async def _ask(self, name: str, arguments: Arguments) -> tuple[str, bool]:
        try:
            try:
                result = await self._connection().call(name, arguments)
            except SessionExpired:
                result = await self._connection().call(name, arguments)
        except ToolError as error:
            return f"The MCP server {self._connector.name} failed: {error}", True
        return _text_of(result), result.is_error

    def _with_host_paths(self, value: Any, name: str = "") -> Any:
        """Models know the workspace as /workspace, and the server by its place on the host."""
        if isinstance(value, dict):
            return {key: self._with_host_paths(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self._with_host_paths(each, name) for each in value]
        if isinstance(value, str) and _NAMES_A_PATH.search(name) and f"{value}/".startswith(f"{MOUNT}/"):
            return f"{self._workspace.root}{value.removeprefix(MOUNT)}"
        return value

    def _shown(self, text: str) -> str:
        return self._connector.hide_secrets(self._workspace.hide_root(text))


def _text_of(result: types.CallToolResult) -> str:
    text = "\n".join(map(_text_of_block, result.content))
    if not text and result.structured_content is not None:
        text = to_json(result.structured_content).decode()
    return text if len(text) <= MOST_OUTPUT_BYTES else f"{text[:MOST_OUTPUT_BYTES]}\n[The rest was left out.]"


def _text_of_block(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}]({block.uri})"
        case types.EmbeddedResource():
            return f"[The binary resource {block.resource.uri} is not shown.]"
        case _:
            return f"[An {block.type} of type {block.mime_type} is not shown.]"
