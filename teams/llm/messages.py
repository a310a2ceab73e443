"""Turn a reply into history that any provider accepts, and estimate a history's size."""

from collections.abc import Iterable
from typing import Any

import orjson

from common.text import truncate
from teams.llm.types import Message, Reply, ToolCall
from teams.spec import AgentSpec, MinChars, Speaker

CHARS_PER_TOKEN = 4
IMAGE_CHARS = 64
REASONING_CHARS = 1200


class Spoken(dict[str, Any]):
    """A reply in a history that more than one provider may be sent. A copy with less text is still one."""

    def __init__(self, reply: Reply, speaker: Speaker, provider: str) -> None:
        super().__init__(assistant_message(reply, speaker, same_provider=True))
        self._provider, self._whole_text = provider, self["content"]
        self._reply, self._speaker = reply, speaker

    def readable_by(self, provider: str) -> Message:
        if provider == self._provider:
            return self
        plain = assistant_message(self._reply, self._speaker, same_provider=False)
        return plain if self["content"] == self._whole_text else plain | {"content": self["content"]}


def assistant_message(reply: Reply, speaker: Speaker, *, same_provider: bool) -> Message:
    """Opaque fields mean something only to the provider that made them."""
    opaque = reply.opaque if same_provider else {}
    text = reply.text
    if reply.reasoning and not opaque and isinstance(speaker, AgentSpec) and speaker.preserve_reasoning_as_text:
        text = f"<thinking>{_compressed(reply.reasoning, speaker.compress_reasoning_text)}</thinking>\n{text}"
    message: Message = {"role": "assistant", "content": text}
    if reply.tool_calls:
        message["content"] = text or None
        message["tool_calls"] = [_call_in_history(call, same_provider) for call in reply.tool_calls]
    return message | opaque


def estimate_tokens(messages: Iterable[Message]) -> int:
    return tokens_in(sum(map(_chars, messages)))


def tokens_in(chars: int) -> int:
    return -(-chars // CHARS_PER_TOKEN)


def is_json_object(text: str) -> bool:
    try:
        return isinstance(orjson.loads(text), dict)
    except orjson.JSONDecodeError:
        return False


def _call_in_history(call: ToolCall, same_provider: bool) -> dict[str, Any]:
    # Servers parse earlier arguments, and refuse the whole conversation over a broken one.
    function = {"name": call.name, "arguments": call.arguments if is_json_object(call.arguments) else "{}"}
    return {**(call.opaque if same_provider else {}), "id": call.id, "type": "function", "function": function}


def _compressed(reasoning: str, setting: bool | MinChars) -> str:
    most = setting.min_chars if isinstance(setting, MinChars) else REASONING_CHARS
    return truncate(reasoning, most) if setting else reasoning


def _chars(message: Message) -> int:
    content = message.get("content") or ""
    if isinstance(content, str):
        chars = len(content)
    else:
        chars = sum(len(part["text"]) if "text" in part else IMAGE_CHARS for part in content)
    chars += len(message.get("reasoning_content") or "")
    return chars + sum(len(call["function"]["arguments"]) for call in message.get("tool_calls") or ())
