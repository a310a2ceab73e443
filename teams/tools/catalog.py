"""Finds the tools written in Python: every `@tool` in `builtin/`, and those that an admin installed."""

import logging
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points

from teams.tools import builtin
from teams.tools.connector import KnownTool
from teams.tools.definition import ToolDefinition
from teams.tools.settings import tool_settings

logger = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "omaweb.tools"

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
    modules = pkgutil.iter_modules(builtin.__path__, f"{builtin.__name__}.")
    return {each.name: each for module in modules for each in _definitions(module.name)}


@cache
def custom_tools() -> dict[str, ToolDefinition]:
    listed = tool_settings.custom_tools.replace(",", " ").split()
    found: dict[str, ToolDefinition] = {}
    for source in [*(each.value for each in entry_points(group=ENTRY_POINT_GROUP)), *listed]:
        try:
            found |= _checked(source, found)
        except Exception:
            # One broken package must not stop the teams that do not use it.
            logger.exception("The custom tools in %s could not be loaded", source)
    return found


def _checked(source: str, earlier: dict[str, ToolDefinition]) -> dict[str, ToolDefinition]:
    found = {each.name: each for each in _definitions(source)}
    for name, each in found.items():
        if name in ENGINE_TOOLS or name in built_in_tools() or earlier.get(name, each) is not each:
            raise ValueError(f"There is already a tool called {name}")
        # A type with no JSON Schema should fail now, not in the middle of a run.
        assert each.parameters
    return found


def _definitions(source: str) -> Iterator[ToolDefinition]:
    """`source` is `module` or `module:function`."""
    loaded = pkgutil.resolve_name(source)
    candidates = [loaded] if isinstance(loaded, ToolDefinition) else vars(loaded).values()
    return (each for each in candidates if isinstance(each, ToolDefinition))
