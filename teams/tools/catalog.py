"""Finds the tools written in Python: every `@tool` in `builtin/`, and those that an admin installed."""

from functools import cache

from common import plugins
from teams.tools import builtin
from teams.tools.connector import KnownTool
from teams.tools.definition import ToolDefinition
from teams.tools.settings import tool_settings

# The engine runs these itself, because they act on the run.
DELEGATION_TOOL = KnownTool(name="delegate_to_agent", description="Hand a piece of work to another agent of the team.")
MEMORY_TOOLS = [
    KnownTool(name="memory_read", description="Read an entry of the run's shared memory."),
    KnownTool(name="memory_write", description="Write an entry of shared memory, under the agent's own name."),
    KnownTool(name="memory_list", description="List the entries of shared memory."),
    KnownTool(name="send_message", description="Send a message to another agent."),
    KnownTool(name="read_messages", description="Read the messages that other agents sent."),
]
ENGINE_TOOLS = {each.name: each for each in (DELEGATION_TOOL, *MEMORY_TOOLS)}


@cache
def built_in_tools() -> dict[str, ToolDefinition]:
    return plugins.built_in("tool", builtin, _name_of)


@cache
def custom_tools() -> dict[str, ToolDefinition]:
    return plugins.installed("tool", tool_settings.custom_tools, _name_of, built_in_tools() | ENGINE_TOOLS)


def _name_of(value: object) -> str | None:
    # A parameter whose type has no JSON Schema should fail now, not in the middle of a run.
    return value.name if isinstance(value, ToolDefinition) and value.parameters else None
