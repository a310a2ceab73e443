"""What the engine needs to know about a tool."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from common.schema import Spec, Text

Arguments = dict[str, Any]

EVERYTHING = "**"
# In a preview: the hash of the file that the call overwrites, or "" if there is none.
REPLACES = "replaces"


class ToolResult(Spec):
    """`reads` and `writes` make file access a dependency, so that a fork knows what a change affects.

    A read is a workspace path, a folder ending in `/`, or EVERYTHING. A write maps a path to the
    hash of its new content in the blob store, or to None if the file was removed.
    """

    output: Text
    is_error: bool = False
    reads: list[Text] = []
    writes: dict[Text, str | None] = {}


@dataclass(frozen=True, slots=True)
class Tool:
    """`call` gets arguments that fit `parameters`. `preview` tells a reviewer what the call would change."""

    name: str
    description: str
    parameters: dict[str, Any]
    call: Callable[[Arguments], Awaitable[ToolResult]]
    consequential: bool = False
    preview: Callable[[Arguments], Awaitable[dict[str, str]]] | None = None


def overwrites_unseen(shown: dict[str, str], now: dict[str, str]) -> bool:
    """Given two previews: the call is for the file that a reviewer saw, and that file has changed since."""
    return now.get("path") == shown.get("path") and now.get(REPLACES) != shown[REPLACES]


class ToolError(Exception):
    """An ordinary failure. The model gets the message as an error result."""


class ToolsUnavailable(Exception):
    """An agent cannot be given what it was granted, so its task fails."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Listener(Protocol):
    """Hears what an external agent does while it works."""

    def on_delta(self, kind: Literal["text", "reasoning"], text: str) -> None: ...

    def tool_started(self, call_id: str, name: str, arguments: Arguments) -> None: ...

    def tool_finished(self, call_id: str, output: str, is_error: bool) -> None: ...

    async def permit(self, call_id: str, title: str, arguments: Arguments) -> bool:
        """Asks a reviewer, which may take hours."""
