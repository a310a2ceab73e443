"""Keep a conversation within a model's context.

A message that does not change is returned as the same object, and fitting what was fitted changes
nothing, so the journal stores only what is new.
"""

from collections.abc import Awaitable, Callable, Collection
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain

from common.text import truncate
from teams.llm.messages import estimate_tokens
from teams.llm.types import Message
from teams.spec import AgentSpec, Compact, MinChars, SlidingWindow, Summarize

Summarise = Callable[[list[Message]], Awaitable[str]]

DROPPED = "[Earlier turns were removed to save context.]"
SUMMARY = "[Summary of earlier turns]\n"
COMPRESSED = "[Result removed to save context: "

DEFAULT_MIN_CHARS = 500
LEAST_SUMMARY_TOKENS = 200
SHRUNK_CHARS = range(400, 16_000)


@dataclass(frozen=True)
class _Conversation:
    """A turn is an assistant's message and all that answers it, so its calls and results stay together."""

    opening: list[Message]
    notes: list[Message]
    turns: list[list[Message]]

    @classmethod
    def of(cls, messages: list[Message], opening_length: int) -> "_Conversation":
        groups: list[list[Message]] = [[]]
        for message in messages[opening_length:]:
            if message["role"] == "assistant":
                groups.append([])
            groups[-1].append(message)
        return cls(messages[:opening_length], groups[0], groups[1:])

    @property
    def messages(self) -> list[Message]:
        return [*self.opening, *self.notes, *chain.from_iterable(self.turns)]

    def keeping(self, count: int) -> "_Conversation":
        if len(self.turns) <= count:
            return self
        noted = any(message["content"] == DROPPED for message in (*self.opening, *self.notes))
        notes = self.notes if noted else [*self.notes, {"role": "user", "content": DROPPED}]
        return replace(self, notes=notes, turns=self.turns[-count:])

    def changing_all_but(self, recent: int, change: Callable[[Message], Message]) -> "_Conversation":
        older = [[change(message) for message in turn] for turn in self.turns[:-recent]]
        return replace(self, turns=older + self.turns[-recent:])

    def turns_within(self, tokens: int) -> int:
        """How many of the latest turns fit. The newest always does: the model has not seen its results yet."""
        for count, turn in enumerate(reversed(self.turns)):
            tokens -= estimate_tokens(turn)
            if tokens < 0:
                return max(count, 1)
        return len(self.turns)


async def fit_context(
    messages: list[Message], agent: AgentSpec, summarise: Summarise, spared_call_ids: Collection[str]
) -> list[Message]:
    """Apply the agent's `compressToolResults` and `contextStrategy`. Its prompts, history and task always stay."""
    if not (agent.compress_tool_results or agent.context_strategy):
        return messages
    conversation = _Conversation.of(messages, _opening_length(messages, agent))
    if setting := agent.compress_tool_results:
        least = setting.min_chars if isinstance(setting, MinChars) else DEFAULT_MIN_CHARS
        conversation = conversation.changing_all_but(1, lambda each: _compressed(each, least, spared_call_ids))
    match strategy := agent.context_strategy:
        case SlidingWindow():
            conversation = conversation.keeping(strategy.max_turns)
        case Compact() if estimate_tokens(conversation.messages) > strategy.max_tokens:
            recent = max(strategy.preserve_recent_turns, 1)
            conversation = conversation.changing_all_but(recent, lambda m: _compacted(m, strategy, spared_call_ids))
        case Summarize() if (
            len(conversation.turns) > 1 and estimate_tokens(conversation.messages) > strategy.max_tokens
        ):
            conversation = await _summarised(conversation, strategy.max_tokens, summarise)
    return conversation.messages


def shrink(messages: list[Message]) -> list[Message] | None:
    """At most half the size where that can be done, for a model that refused the length. None if nothing can go."""
    before = estimate_tokens(messages)
    longest = max((len(_text(each)) for each in messages if each["role"] in ("assistant", "tool")), default=0)
    cap = min(max(longest // 4, SHRUNK_CHARS.start), SHRUNK_CHARS.stop)
    cut = [_with_text(m, truncate(_text(m), cap)) if m["role"] in ("assistant", "tool") else m for m in messages]
    first_call = next((index for index, message in enumerate(cut) if message.get("tool_calls")), len(cut))
    conversation = _Conversation.of(cut, first_call)
    room = before // 2 - estimate_tokens(conversation.opening)
    smallest = min(cut, conversation.keeping(conversation.turns_within(room)).messages, key=estimate_tokens)
    return smallest if estimate_tokens(smallest) < before else None


def _opening_length(messages: list[Message], agent: AgentSpec) -> int:
    """The task is the first user message after the agent's history."""
    users = [index for index, message in enumerate(messages) if message["role"] == "user"]
    in_history = sum(message.role == "user" for message in agent.history)
    return users[in_history] + 1 if in_history < len(users) else len(messages)


def _text(message: Message) -> str:
    content = message.get("content")
    return content if isinstance(content, str) else ""


def _with_text(message: Message, text: str) -> Message:
    if len(text) >= len(_text(message)):
        return message
    shorter = copy(message)
    shorter["content"] = text
    return shorter


def _compressed(message: Message, least: int, spared: Collection[str]) -> Message:
    text = _text(message)
    if message["role"] != "tool" or message["tool_call_id"] in spared:
        return message
    if len(text) < least or text.startswith(COMPRESSED):
        return message
    return _with_text(message, f"{COMPRESSED}{len(text):,} characters, already seen.]")


def _compacted(message: Message, strategy: Compact, spared: Collection[str]) -> Message:
    if message["role"] == "assistant" and len(_text(message)) >= strategy.min_text_block_chars:
        return _with_text(message, truncate(_text(message), strategy.text_block_excerpt_chars))
    return _compressed(message, strategy.min_tool_result_chars, spared)


async def _summarised(conversation: _Conversation, max_tokens: int, summarise: Summarise) -> _Conversation:
    """The older half, and as much more as it takes to leave room, becomes one note."""
    room = max_tokens - estimate_tokens(conversation.opening)
    fitting = conversation.turns_within(room - max(room // 2, LEAST_SUMMARY_TOKENS))
    kept = min(fitting, (len(conversation.turns) + 1) // 2)
    summary = await summarise([*conversation.notes, *chain.from_iterable(conversation.turns[:-kept])])
    while True:
        note = {"role": "user", "content": SUMMARY + summary}
        result = replace(conversation, notes=[note], turns=conversation.turns[-kept:])
        if kept == 1 or not summary or estimate_tokens(result.messages) <= max_tokens:
            return result
        summary = truncate(summary, len(summary) * 3 // 4)
