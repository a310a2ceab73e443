"""What goes to a model and what comes back. Messages have OpenAI's shape on both transports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from common.schema import JsonObject, Spec, Text
from teams.spec import Speaker

Message = dict[str, Any]
OnDelta = Callable[[Literal["text", "reasoning"], str], None]


@dataclass(frozen=True, slots=True)
class ModelRequest:
    model: str
    messages: list[Message]
    sampling: Speaker = field(default_factory=Speaker)
    tools: list[dict[str, Any]] = field(default_factory=list)
    response_schema: dict[str, Any] | None = None


class Usage(Spec):
    """Cached and cache-write tokens are part of `input_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    estimated: bool = False


class ToolCall(Spec):
    """`arguments` is the model's text as it came, which may not be JSON."""

    id: Text
    name: Text
    arguments: Text
    opaque: JsonObject = {}


class Reply(Spec):
    """`opaque` holds what the provider wants sent back on the next turn, such as a thought signature."""

    text: Text = ""
    reasoning: Text = ""
    tool_calls: list[ToolCall] = []
    truncated: bool = False
    opaque: JsonObject = {}


class ModelError(Exception):
    """One try failed. `usage` is what it still cost."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        retryable: bool = False,
        retry_after_ms: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retryable = retryable
        self.retry_after_ms = retry_after_ms
        self.usage = usage
