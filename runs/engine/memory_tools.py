"""Shared memory and messages. Each call's effect is part of its result, so both are recorded at once."""

import json
from typing import Any

from common.text import excerpt
from runs.engine import events as e
from runs.engine.schemas import object_of
from runs.engine.step import RunTool, Step
from teams.tools.catalog import ENGINE_TOOLS
from teams.tools.types import Arguments, ToolResult

EVERYONE = "*"
ALL_MEMORY = "memory:*"
LISTED_CHARS = 200


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def messages_for(agent: str, messages: list[e.AgentMessage]) -> list[str]:
    addressed = (m for m in messages if m.to == agent or (m.to == EVERYONE and m.sender != agent))
    return [f"From {message.sender}: {message.content}" for message in addressed]


async def _read(step: Step, arguments: Arguments) -> e.ToolFinished:
    memory, key = step.seat.run.state.memory, arguments["key"]
    key = key if "/" in key else f"{step.seat.agent.name}/{key}"
    output = as_text(memory[key]) if key in memory else f"Shared memory has no entry {key}."
    return step.finished(ToolResult(output=output, is_error=key not in memory, reads=[f"memory:{key}"]))


async def _write(step: Step, arguments: Arguments) -> e.ToolFinished:
    namespace = f"{step.seat.agent.name}/"
    name = arguments["key"].removeprefix(namespace)
    if "/" in name or name.startswith("task:"):
        return step.failed(f"You write only under {namespace}, so use a key with no `/` that is not a task's result.")
    return step.finished(
        ToolResult(output=f"Saved as {namespace}{name}."), memory={namespace + name: arguments["value"]}
    )


async def _list(step: Step, arguments: Arguments) -> e.ToolFinished:
    entries = [f"{key}: {excerpt(as_text(value), LISTED_CHARS)}" for key, value in step.seat.run.state.memory.items()]
    return step.finished(ToolResult(output="\n".join(entries) or "Shared memory is empty.", reads=[ALL_MEMORY]))


async def _send(step: Step, arguments: Arguments) -> e.ToolFinished:
    run = step.seat.run
    recipient = run.team.agent(arguments["to"])
    if recipient is None and arguments["to"] != EVERYONE:
        return step.failed(f"There is no agent {arguments['to']}. Use * or one of: {', '.join(run.roster.names)}.")
    to = recipient.name if recipient else EVERYONE
    message = e.AgentMessage(sender=step.seat.agent.name, to=to, content=arguments["content"])
    return step.finished(ToolResult(output="Sent."), message=message)


async def _read_messages(step: Step, arguments: Arguments) -> e.ToolFinished:
    agent = step.seat.agent.name
    output = "\n\n".join(messages_for(agent, step.seat.run.state.messages)) or "You have no messages."
    return step.finished(ToolResult(output=output, reads=[f"messages:{agent}"]))


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "minLength": 1, "description": description}


MEMORY_TOOLS = {
    name: RunTool(name, ENGINE_TOOLS[name].description, parameters, call)
    for name, parameters, call in [
        ("memory_read", object_of(key=_text("`agent/key`, or just the key of your own entry.")), _read),
        ("memory_write", object_of(key=_text("A short name."), value={"description": "Any JSON value."}), _write),
        ("memory_list", object_of(), _list),
        ("send_message", object_of(to=_text("An agent's name, or * for all."), content=_text("The message.")), _send),
        ("read_messages", object_of(), _read_messages),
    ]
}
