"""What the engine needs to know about a tool."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from common.schema import Spec, Text

Arguments = dict[str, Any]

EVERYTHING = "**"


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
