"""One turn of an agent that is another program: a plain process, or one that speaks ACP."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from common.redaction import redact
from common.schema import Failure
from teams.llm.types import Usage
from teams.tools.children import Capture, child_process
from teams.tools.connector import ConnectorSpec
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.threads import off_loop
from teams.tools.types import EVERYTHING, Arguments, Listener, ToolError, ToolResult
from teams.tools.workspace import Workspace

Outcome = tuple[str, Usage | None, Failure | None]


async def run_external(
    connector: ConnectorSpec, prompt: str, workspace: Workspace, listener: Listener
) -> tuple[ToolResult, Usage | None, Failure | None]:
    """Cancelling it kills the agent and everything the agent started."""
    if connector.problem:
        return _unstarted(Failure(code="CONNECTOR_UNAVAILABLE", message=connector.problem))

    def shown(text: str) -> str:
        return connector.hide_secrets(workspace.hide_root(text))

    run = _run_acp if connector.kind == "acp" else _run_process
    try:
        async with workspace.watch() as changes:
            output, usage, failure = await run(connector, prompt, workspace, _Discreet(listener, shown))
    except ToolError as error:
        return _unstarted(_failed(f"{connector.name}: {error}"))
    if failure:
        failure = Failure(code=failure.code, message=redact(shown(f"{connector.name}: {failure.message}")))
    output = shown(output) + changes.warning or (failure.message if failure else "")
    return ToolResult(output=output, is_error=bool(failure), reads=[EVERYTHING], writes=changes.writes), usage, failure


async def _run_process(connector: ConnectorSpec, prompt: str, workspace: Workspace, listener: Listener) -> Outcome:
    command = connector.command_line(workspace.root)
    if connector.input == "argument":
        # The space keeps a goal from being read as one of the program's options.
        command.append(f" {prompt}" if prompt.startswith("-") else prompt)
    given = prompt.encode() if connector.input == "stdin" else b""
    output = Capture(MOST_OUTPUT_BYTES)
    async with child_process(command, connector.cwd or workspace.root, connector.secrets) as child:
        code = await child.communicate(given, output, lambda text: listener.on_delta("text", text))
    return output.text, None, _failed(f"It exited with code {code}.\n{child.errors.text}") if code else None


async def _run_acp(connector: ConnectorSpec, prompt: str, workspace: Workspace, listener: Listener) -> Outcome:
    client = await off_loop(import_module, "teams.tools.acp_client")
    turn = client.Turn(connector, listener)
    try:
        failure = await client.take_turn(connector, prompt, workspace, turn)
    except ToolError as error:
        failure = _failed(str(error))
    return turn.output, turn.usage, failure


def _failed(message: str) -> Failure:
    return Failure(code="EXTERNAL_AGENT_FAILED", message=message.strip())


def _unstarted(failure: Failure) -> tuple[ToolResult, None, Failure]:
    return ToolResult(output=failure.message, is_error=True), None, failure


@dataclass
class _Discreet:
    """Keeps the connector's secrets and the workspace's place on the host from a listener."""

    listener: Listener
    shown: Callable[[str], str]

    def on_delta(self, kind: Literal["text", "reasoning"], text: str) -> None:
        self.listener.on_delta(kind, self.shown(text))

    def tool_started(self, call_id: str, name: str, arguments: Arguments) -> None:
        self.listener.tool_started(call_id, self.shown(name), self._throughout(arguments))

    def tool_finished(self, call_id: str, output: str, is_error: bool) -> None:
        self.listener.tool_finished(call_id, self.shown(output), is_error)

    async def permit(self, call_id: str, title: str, arguments: Arguments) -> bool:
        return await self.listener.permit(call_id, self.shown(title), self._throughout(arguments))

    def _throughout(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.shown(key): self._throughout(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._throughout(each) for each in value]
        return self.shown(value) if isinstance(value, str) else value
