"""Tries a connector without giving it any work."""

import shutil
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import httpx

from common.schema import Spec, Text
from common.text import excerpt
from teams.llm.egress import EgressDenied, check_egress
from teams.policies import EgressPolicy
from teams.tools.blobs import BlobStore
from teams.tools.builtin.fetch import fetch
from teams.tools.children import base_environment
from teams.tools.connector import ConnectorSpec, KnownTool
from teams.tools.threads import off_loop
from teams.tools.toolbox import Toolbox
from teams.tools.types import ToolError, ToolsUnavailable
from teams.tools.workspace import Workspace

LONGEST_DESCRIPTION = 300


class Probe(Spec):
    ok: bool
    message: Text
    tools: list[KnownTool] = []


async def probe(connector: ConnectorSpec, egress: Sequence[EgressPolicy]) -> Probe:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch, "workspace"), BlobStore(Path(scratch, "blobs")))
        try:
            if connector.problem:
                raise ToolError(connector.problem)
            if connector.command:
                await off_loop(_find_program, connector)
            return await _try(connector, workspace, egress)
        except (ToolError, ToolsUnavailable, EgressDenied) as error:
            return Probe(ok=False, message=connector.hide_secrets(str(error)))


def _find_program(connector: ConnectorSpec) -> None:
    if not shutil.which(connector.command, path=(base_environment() | connector.secrets)["PATH"]):
        raise ToolError(f"There is no program {connector.command} on the server. Install it, or give its whole path.")
    if connector.cwd and not Path(connector.cwd).is_dir():
        raise ToolError(f"There is no folder {connector.cwd} on the server.")


async def _try(connector: ConnectorSpec, workspace: Workspace, egress: Sequence[EgressPolicy]) -> Probe:
    if connector.is_mcp:
        tools = await _list_tools(connector, workspace, egress)
        return Probe(ok=True, message=f"It offers {len(tools)} tool{'' if len(tools) == 1 else 's'}.", tools=tools)
    if connector.kind == "acp":
        client = await off_loop(import_module, "teams.tools.acp_client")
        await off_loop(workspace.lay_out)
        async with client.session(connector, workspace, object()):
            return Probe(ok=True, message="The agent started and opened a session. No prompt was sent.")
    if connector.kind == "process":
        return Probe(ok=True, message="The program is there. It was not started, because it would set to work.")
    return Probe(ok=True, message=" ".join([await _answer_of(each, connector, egress) for each in connector.origins]))


async def _list_tools(
    connector: ConnectorSpec, workspace: Workspace, egress: Sequence[EgressPolicy]
) -> list[KnownTool]:
    toolbox = Toolbox(workspace, {})
    try:
        offered = await toolbox.offered_by(connector, egress)
    finally:
        await toolbox.aclose()
    return [
        KnownTool(
            name=each.name,
            description=excerpt(connector.hide_secrets(each.description), LONGEST_DESCRIPTION),
            consequential=each.consequential,
            source=connector.name,
        )
        for each in offered
    ]


async def _answer_of(origin: str, connector: ConnectorSpec, egress: Sequence[EgressPolicy]) -> str:
    check_egress(origin, egress)
    response, _ = await fetch(httpx.URL(origin), connector)
    return f"{origin} answered HTTP {response.status_code}."
