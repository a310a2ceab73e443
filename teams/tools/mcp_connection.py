"""One connection to an MCP server, from its handshake to its end."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client, ConnectionClosedError, SessionNotFoundError
from mcp.client.streamable_http import streamable_http_client

from teams.tools.children import Child, connector_process
from teams.tools.connector import ConnectorSpec
from teams.tools.mcp_pipes import over_pipes
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.threads import off_loop
from teams.tools.types import Arguments, ToolError
from teams.tools.workspace import Workspace

START_TIMEOUT_S = 60
GOODBYE_TIMEOUT_S = 5
MOST_PAGES = 100
# Other statuses may be how an older server declines the newer handshake, which the SDK must see.
ADVICE = {
    **dict.fromkeys([401, 403], "Check the connector's headers."),
    **dict.fromkeys([429, 502, 503, 504], "It is busy or down."),
}


class SessionExpired(ToolError):
    """The server has forgotten this connection, and did not run the call."""


class Connection:
    """The SDK must open and close a connection in one task, so each has a task of its own."""

    def __init__(self, connector: ConnectorSpec, workspace: Workspace) -> None:
        self._connector = connector
        self._workspace = workspace
        self._client: Client | None = None
        self._tools: list[types.Tool] = []
        self._child: Child | None = None
        self._failure = "it was closed"
        self._expired = False
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._serve())

    @property
    def lost(self) -> bool:
        return self._settled.is_set() and (self._task.done() or self._expired or self._child_ended)

    async def tools(self) -> list[types.Tool]:
        """Raises ToolError if the connection could not be made."""
        await self._settled.wait()
        if self._task.done():
            raise ToolError(self._failure)
        return self._tools

    async def call(self, name: str, arguments: Arguments) -> types.CallToolResult:
        await self.tools()
        assert self._client
        try:
            return await self._client.call_tool(name, arguments, self._connector.request_timeout_ms / 1000)
        except SessionNotFoundError as error:
            self._expired = True
            raise SessionExpired(self._explained(error)) from None
        except Exception as error:
            raise ToolError(self._explained(error)) from None

    async def aclose(self) -> None:
        self._closing.set()
        if not self._settled.is_set():
            self._task.cancel()
        await asyncio.wait([self._task])

    @property
    def _child_ended(self) -> bool:
        return bool(self._child and self._child.ended.done())

    async def _serve(self) -> None:
        try:
            try:
                await self._hold("auto")
            except* ConnectionClosedError:
                if self._client or not self._child:
                    raise
                # Many older programs exit when their first message is the newer handshake's probe.
                await self._hold("legacy")
        except Exception as error:
            self._failure = self._explained(error)
        finally:
            self._settled.set()

    async def _hold(self, handshake: str) -> None:
        async with AsyncExitStack() as stack:
            async with asyncio.timeout(START_TIMEOUT_S):
                transport = await (self._http if self._connector.url else self._stdio)(stack)
                # A result that misses its own schema would be reported as a failure, though the call took effect.
                client = Client(transport, mode=handshake, validate_tool_results=False)
                self._client = await stack.enter_async_context(client)
                self._tools = await _listed(client)
            self._settled.set()
            await self._closing.wait()

    async def _stdio(self, stack: AsyncExitStack) -> Any:
        connector = self._connector
        if connector.sees_workspace:
            await off_loop(self._workspace.lay_out)
        self._child = await stack.enter_async_context(connector_process(connector, self._workspace.root))
        stack.push_async_callback(self._child.let_finish)
        return over_pipes(self._child)

    async def _http(self, stack: AsyncExitStack) -> Any:
        assert self._connector.url
        client = httpx2.AsyncClient(
            transport=await off_loop(httpx2.AsyncHTTPTransport),
            headers=self._connector.secrets,
            max_redirects=0,
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"request": [_limit_the_goodbye], "response": [_name_the_refusal]},
        )
        return streamable_http_client(
            self._connector.url,
            http_client=await stack.enter_async_context(client),
            max_sse_event_size=4 * MOST_OUTPUT_BYTES,
            keep_open_on_network_error=True,
        )

    def _explained(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error.__cause__, httpx2.RequestError):
            error = error.__cause__
        cause = f"no answer within {START_TIMEOUT_S} s" if isinstance(error, TimeoutError) else str(error)
        last_words = self._child.errors.text if self._child and self._child_ended else ""
        return f"{cause or type(error).__name__}\n{last_words}".strip()


async def _listed(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise ToolError(f"its list of tools did not end after {MOST_PAGES} pages")


async def _limit_the_goodbye(request: httpx2.Request) -> None:
    """The SDK would wait forever for a silent server to end its session."""
    if request.method == "DELETE":
        request.extensions["timeout"] = httpx2.Timeout(GOODBYE_TIMEOUT_S).as_dict()


async def _name_the_refusal(response: httpx2.Response) -> None:
    """The SDK would report only that the server answered with an error."""
    if response.status_code in ADVICE and response.request.method == "POST":
        raise httpx2.RequestError(f"it answered HTTP {response.status_code}. {ADVICE[response.status_code]}")
