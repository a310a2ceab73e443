"""Turns grants into tools that can be called. A run has one toolbox while a worker drives it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from teams.llm.egress import EgressDenied, check_egress
from teams.policies import EgressPolicy
from teams.spec import Speaker, TeamSpec
from teams.tools.catalog import ENGINE_TOOLS, built_in_tools, custom_tools
from teams.tools.connector import ConnectorSpec
from teams.tools.definition import ToolContext
from teams.tools.grants import granted_tools, known_tools
from teams.tools.threads import off_loop
from teams.tools.types import Tool, ToolsUnavailable
from teams.tools.workspace import Workspace

if TYPE_CHECKING:
    from teams.tools.mcp_client import McpServer


class Toolbox:
    def __init__(self, workspace: Workspace, connectors: Mapping[str, ConnectorSpec]) -> None:
        self._workspace = workspace
        self._connectors = connectors
        self._servers: dict[str, McpServer] = {}

    async def tools_for(self, speaker: Speaker, team: TeamSpec, egress: Sequence[EgressPolicy]) -> list[Tool]:
        """The granted tools, except those that the engine runs itself."""
        granted = {each.name for each in granted_tools(speaker, team, self._connectors)} - ENGINE_TOOLS.keys()
        if not granted:
            return []
        definitions = built_in_tools() | custom_tools()
        new_context = partial(ToolContext, self._workspace, self._connectors, egress)
        tools = await off_loop(
            lambda: [each.bind(new_context) for name, each in definitions.items() if name in granted]
        )
        remote = [each for each in known_tools(self._connectors) if each.name in granted - definitions.keys()]
        for source in dict.fromkeys(each.source for each in remote):
            offered = {each.name: each for each in await self.offered_by(self._connectors[source], egress)}
            # A server cannot shed its need for approval by changing its mind after an admin tested it.
            tools += [
                replace(found, consequential=found.consequential or each.consequential)
                for each in remote
                if each.source == source and (found := offered.get(each.name))
            ]
        return tools

    async def offered_by(self, connector: ConnectorSpec, egress: Sequence[EgressPolicy]) -> list[Tool]:
        """Starts the server unless it is running. Its address is fixed, so one check covers every request."""
        if connector.problem:
            raise ToolsUnavailable("CONNECTOR_UNAVAILABLE", connector.problem)
        try:
            if connector.url:
                check_egress(connector.url, egress)
        except EgressDenied as denied:
            raise ToolsUnavailable(denied.code, f"The MCP server {connector.name}: {denied.message}") from None
        client = await off_loop(import_module, "teams.tools.mcp_client")
        if connector.name not in self._servers:
            self._servers[connector.name] = client.McpServer(connector, self._workspace)
        return await self._servers[connector.name].tools()

    async def aclose(self) -> None:
        if self._servers:
            await asyncio.shield(asyncio.gather(*(each.aclose() for each in self._servers.values())))
