"""One session with an ACP agent. The SDK is slow to import, so this module is loaded on first use."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError
from pydantic_core import to_json

from common.schema import Failure
from teams.llm.types import Usage
from teams.tools.children import LEAVE_WAIT_S, connector_process
from teams.tools.connector import ConnectorSpec
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.types import Listener, ToolError
from teams.tools.workspace import Workspace

START_TIMEOUT_S = 120
AUTHENTICATION_REQUIRED = -32000

ENDINGS = {
    "refusal": Failure(code="AGENT_REFUSED", message="The agent refused to go on."),
    "max_tokens": Failure(code="AGENT_BUDGET_EXHAUSTED", message="The agent reached its own token limit."),
    "max_turn_requests": Failure(code="AGENT_BUDGET_EXHAUSTED", message="The agent reached its own turn limit."),
    "cancelled": Failure(code="EXTERNAL_AGENT_FAILED", message="The agent gave up before it finished."),
}


class Turn:
    """The client's side of the protocol: passes on what the agent says, does and asks."""

    def __init__(self, connector: ConnectorSpec, listener: Listener) -> None:
        self.usage: Usage | None = None
        self._connector = connector
        self._listener = listener
        self._said: list[str] = []
        self._length = 0
        self._paused = False
        self._calls: dict[str, schema.ToolCallUpdate] = {}
        self._started: set[str] = set()
        self._finished: set[str] = set()

    @property
    def output(self) -> str:
        return "".join(self._said)

    async def session_update(self, session_id: str, update: Any, **meta: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._say(text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self._listener.on_delta("reasoning", text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._report(self._merged(update))
            case schema.UsageUpdate():
                self._count(update)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **meta: Any
    ) -> schema.RequestPermissionResponse:
        call = self._merged(tool_call)
        allowed = self._connector.permission == "auto-approve"
        if self._connector.permission == "ask":
            allowed = await self._listener.permit(call.tool_call_id, _title(call), _arguments(call))
        if not allowed:
            self._finish(call, "Permission was refused.", is_error=True)
        verb = "allow" if allowed else "reject"
        # The narrower answer first: a reviewer approved this call, not all like it.
        chosen = next(
            (each for kind in (f"{verb}_once", f"{verb}_always") for each in options if each.kind == kind), None
        )
        if chosen is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    def end(self) -> None:
        for call_id in sorted(self._started):
            self._finish(self._calls[call_id], "The agent ended without reporting a result.", is_error=True)

    def _say(self, text: str) -> None:
        if self._length < MOST_OUTPUT_BYTES:
            text = f"\n\n{text.lstrip()}" if self._paused and self._said else text
            self._said.append(text)
            self._length += len(text)
            self._paused = False
            self._listener.on_delta("text", text)

    def _count(self, update: schema.UsageUpdate) -> None:
        """Without totals, the most that its context ever held is a floor."""
        if total := update.cumulative_usage:
            output = total.output_tokens or 0
            self.usage = Usage(input_tokens=max(total.total_tokens - output, 0), output_tokens=output)
        elif self.usage is None or (self.usage.estimated and update.used > self.usage.input_tokens):
            self.usage = Usage(input_tokens=update.used, estimated=True)

    def _merged(self, update: Any) -> schema.ToolCallUpdate:
        """An update holds only the fields that changed."""
        call = self._calls.setdefault(update.tool_call_id, schema.ToolCallUpdate(tool_call_id=update.tool_call_id))
        for name in schema.ToolCallUpdate.model_fields:
            if (value := getattr(update, name)) is not None:
                setattr(call, name, value)
        self._paused = True
        return call

    def _report(self, call: schema.ToolCallUpdate) -> None:
        if call.status in ("completed", "failed"):
            self._finish(call, _result(call), is_error=call.status == "failed")
        # Some agents announce a call before they know its arguments.
        elif call.raw_input or call.status == "in_progress":
            self._start(call)

    def _start(self, call: schema.ToolCallUpdate) -> None:
        if call.tool_call_id not in self._started:
            self._started.add(call.tool_call_id)
            self._listener.tool_started(call.tool_call_id, _title(call), _arguments(call))

    def _finish(self, call: schema.ToolCallUpdate, output: str, is_error: bool) -> None:
        self._start(call)
        if call.tool_call_id not in self._finished:
            self._finished.add(call.tool_call_id)
            self._listener.tool_finished(call.tool_call_id, output[:MOST_OUTPUT_BYTES], is_error)


def _title(call: schema.ToolCallUpdate) -> str:
    return call.title or call.name or call.kind or "tool"


def _arguments(call: schema.ToolCallUpdate) -> dict[str, Any]:
    if call.raw_input:
        return call.raw_input if isinstance(call.raw_input, dict) else {"input": call.raw_input}
    details = [each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in call.content or []]
    return {"content": details} if details else {}


def _result(call: schema.ToolCallUpdate) -> str:
    blocks = [each.content for each in call.content or [] if isinstance(each, schema.ContentToolCallContent)]
    if texts := [each.text for each in blocks if isinstance(each, schema.TextContentBlock)]:
        return "\n".join(texts)
    raw = call.raw_output or ""
    return raw if isinstance(raw, str) else to_json(raw).decode()


@asynccontextmanager
async def session(
    connector: ConnectorSpec, workspace: Workspace, client: object
) -> AsyncIterator[tuple[ClientSideConnection, str]]:
    """Starts the agent. Whatever goes wrong with it is a ToolError."""
    async with connector_process(connector, workspace.root) as child:
        try:
            async with ClientSideConnection(cast(acp.Client, client), child.stdin, child.stdout) as agent:
                async with asyncio.timeout(START_TIMEOUT_S):
                    await agent.initialize(acp.PROTOCOL_VERSION)
                    opened = await agent.new_session(connector.cwd or str(workspace.root))
                yield agent, opened.session_id
        except (acp.RequestError, OSError, RuntimeError, ValidationError) as error:
            await child.let_finish()
            raise ToolError(f"{_explained(error)}\n{child.errors.text}".strip()) from None
        finally:
            await child.let_finish()


async def take_turn(connector: ConnectorSpec, prompt: str, workspace: Workspace, turn: Turn) -> Failure | None:
    async with session(connector, workspace, turn) as (agent, session_id):
        try:
            answer = await agent.prompt(session_id, [schema.TextContentBlock(type="text", text=prompt)])
            return ENDINGS.get(answer.stop_reason)
        except asyncio.CancelledError:
            with suppress(OSError):
                await asyncio.wait_for(agent.cancel(session_id), LEAVE_WAIT_S)
            raise
        finally:
            turn.end()


def _explained(error: Exception) -> str:
    match error:
        case acp.RequestError() if error.code == AUTHENTICATION_REQUIRED:
            return f"The agent is not signed in ({error}). An admin can put its API key in the connector's variables."
        case acp.RequestError():
            return f"The agent reported an error: {error} {to_json(error.data).decode() if error.data else ''}"
        case TimeoutError():
            return f"The agent did not open a session within {START_TIMEOUT_S} s."
        case ValidationError():
            return "The agent's answer does not follow the protocol."
        case _:
            return "The agent stopped before it answered."
