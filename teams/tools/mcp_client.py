"""One connection to an MCP server. The SDK is slow to import, so this module is loaded on first use."""

import asyncio
import re
from contextlib import AsyncExitStack, nullcontext
from functools import partial
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from pydantic_core import to_json

from teams.tools.children import Child, connector_process
from teams.tools.connector import ConnectorSpec
from teams.tools.mcp_pipes import over_pipes
from teams.tools.paths import MOUNT
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.threads import off_loop
from teams.tools.types import EVERYTHING, Arguments, Tool, ToolError, ToolResult, ToolsUnavailable
from teams.tools.workspace import Changes, Workspace

START_TIMEOUT_S = 60
MOST_PAGES = 100

_NAMES_A_PATH = re.compile("path|file|dir|folder|source|destination|cwd|root", re.IGNORECASE)


class McpServer:
    """The SDK must open and close a connection in one task, so each has a task of its own."""

    def __init__(self, connector: ConnectorSpec, workspace: Workspace) -> None:
        self._connector = connector
        self._workspace = workspace
        self._tools: list[Tool] = []
        self._child: Child | None = None
        self._failure = "it was closed"
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._serve())

    @property
    def lost(self) -> bool:
        return self._task.done() or bool(self._child and self._child.ended.done())

    async def tools(self) -> list[Tool]:
        await self._settled.wait()
        if self._task.done():
            message = f"The MCP server {self._connector.name} is unavailable: {self._failure}"
            raise ToolsUnavailable("CONNECTOR_UNAVAILABLE", self._shown(message))
        return self._tools

    async def aclose(self) -> None:
        self._closing.set()
        if not self._settled.is_set():
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _serve(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(START_TIMEOUT_S):
                    transport = await (self._http if self._connector.url else self._stdio)(stack)
                    client = await stack.enter_async_context(Client(transport))
                    self._tools = [self._tool(client, each) for each in await _listed(client)]
                self._settled.set()
                await self._closing.wait()
        except Exception as error:
            self._failure = self._explained(error)
        finally:
            self._settled.set()

    async def _stdio(self, stack: AsyncExitStack) -> Any:
        connector = self._connector
        if connector.sees_workspace:
            await off_loop(self._workspace.lay_out)
        self._child = await stack.enter_async_context(connector_process(connector, self._workspace.root))
        stack.push_async_callback(self._child.let_finish)
        return over_pipes(self._child)

    async def _http(self, stack: AsyncExitStack) -> Any:
        assert self._connector.url
        timeout = httpx2.Timeout(30, read=None)
        hooks = {"response": [_refuse_bad_credentials]}
        transport = await off_loop(httpx2.AsyncHTTPTransport)
        client = httpx2.AsyncClient(
            transport=transport, headers=self._connector.secrets, max_redirects=0, timeout=timeout, event_hooks=hooks
        )
        await stack.enter_async_context(client)
        return streamable_http_client(self._connector.url, http_client=client, max_sse_event_size=4 * MOST_OUTPUT_BYTES)

    def _tool(self, client: Client, offered: types.Tool) -> Tool:
        return Tool(
            self._connector.tool_name(offered.name),
            offered.description or offered.title or "",
            offered.input_schema,
            partial(self._call, client, offered.name),
            consequential=not (offered.annotations and offered.annotations.read_only_hint),
        )

    async def _call(self, client: Client, name: str, arguments: Arguments) -> ToolResult:
        shares = self._connector.sees_workspace
        changes = Changes()
        try:
            async with self._workspace.watch() if shares else nullcontext(changes) as changes:
                output, failed = await self._ask(
                    client, name, self._with_host_paths(arguments) if shares else arguments
                )
        except ToolError as error:
            output, failed = str(error), True
        reads = [EVERYTHING] if shares else []
        return ToolResult(
            output=self._shown(output) + changes.warning, is_error=failed, reads=reads, writes=changes.writes
        )

    async def _ask(self, client: Client, name: str, arguments: Arguments) -> tuple[str, bool]:
        try:
            result = await client.call_tool(name, arguments, self._connector.request_timeout_ms / 1000)
        except Exception as error:
            return f"The MCP server {self._connector.name} failed: {self._explained(error)}", True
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

    def _explained(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = f"no answer within {START_TIMEOUT_S} s" if isinstance(error, TimeoutError) else str(error)
        last_words = self._child.errors.text if self._child and self._child.ended.done() else ""
        return f"{cause or type(error).__name__}\n{last_words}".strip()

    def _shown(self, text: str) -> str:
        return self._connector.hide_secrets(self._workspace.hide_root(text))


async def _listed(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


async def _refuse_bad_credentials(response: httpx2.Response) -> None:
    """The SDK would report only that the server answered with an error."""
    if response.status_code in (401, 403) and response.request.method == "POST":
        raise PermissionError(f"it answered HTTP {response.status_code}. Check the connector's headers.")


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
