"""Build one reply from OpenAI-shaped chunks, whichever transport they came by."""

import json
from typing import Any, Literal

from teams.llm.failures import cut_stream, http_failure
from teams.llm.messages import estimate_tokens, tokens_in
from teams.llm.provider import ProviderSpec
from teams.llm.text_calls import calls_in_text
from teams.llm.thinking import CLOSE, OPEN, ThinkSplitter, split_unopened
from teams.llm.tool_calls import CallCollector, with_unique_ids
from teams.llm.types import ModelError, ModelRequest, OnDelta, Reply, Usage

Chunk = dict[str, Any]

LENGTH_STOPS = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
FILTER_STOPS = ("content_filter", "sensitive", "refusal")
FAULT_STOPS = ("error", "abort", "network_error", "insufficient_system_resource")


class Assembler:
    def __init__(self, provider: ProviderSpec, request: ModelRequest, on_delta: OnDelta) -> None:
        self.provider = provider
        self.request = request
        self.ended = False
        self._on_delta = on_delta
        self._said: dict[str, list[str]] = {"text": [], "reasoning": []}
        self._splitter = ThinkSplitter(self._emit)
        self._calls = CallCollector()
        self._opaque: dict[str, Any] = {}
        self._reasoning_field = ""
        self._refusal = ""
        self._counts: Chunk = {}
        self._stop = ""
        self._had_choice = False
        self._last_chunk: Chunk = {}

    def add(self, chunk: Chunk) -> None:
        """Take a streamed chunk, or a whole completion."""
        self._last_chunk = chunk
        if counts := chunk.get("usage"):
            self._counts = counts
        if chunk.get("error") or chunk.get("object") == "error":
            raise http_failure(self.provider, 200, json.dumps(chunk, ensure_ascii=False), {})
        if choices := chunk.get("choices"):
            choice = choices[0]
            self._had_choice = True
            if delta := choice.get("delta") or choice.get("message"):
                self._add_delta(delta)
            if stop := choice.get("finish_reason"):
                self._stop = stop
                self._counts = choice.get("usage") or self._counts

    def finish(self) -> tuple[Reply, Usage]:
        self._check_ending()
        self._splitter.finish()
        thought, text = split_unopened("".join(self._said["text"]))
        reasoning = "".join(self._said["reasoning"])
        if self._reasoning_field:
            self._opaque[self._reasoning_field] = reasoning
        truncated = self._stop in LENGTH_STOPS
        drafts = self._calls.calls
        if self.request.tools and not (drafts or truncated):
            text, drafts = calls_in_text(text, {tool["function"]["name"] for tool in self.request.tools})
        if not (text.strip() or drafts or truncated):
            what = "reasoned but gave no answer" if reasoning else "sent an empty reply"
            message = f"Model {self.request.model} of provider {self.provider.name} {what}."
            raise ModelError("EMPTY_REPLY", message, retryable=True, usage=self._usage())
        calls = with_unique_ids(drafts, self.request.messages) if drafts else []
        reasoning = (reasoning + thought).strip()
        if calls and reasoning and not self._opaque:
            # Models that think in their text between tool calls, such as MiniMax's, need those thoughts back.
            self._opaque["content"] = f"{OPEN}{reasoning}{CLOSE}\n{text}"
        reply = Reply(text=text, reasoning=reasoning, tool_calls=calls, truncated=truncated, opaque=self._opaque)
        return reply, self._usage()

    def spent(self) -> Usage | None:
        """What a failed try cost, if the model had begun."""
        return self._usage() if self._counts or self._had_choice else None

    def _add_delta(self, delta: Chunk) -> None:
        content = delta.get("content")
        if len(delta) > 1 or content is None:
            self._add_extras(delta)
        if isinstance(content, list):
            self._add_parts(content)
        elif content:
            self._splitter.feed(content)

    def _add_extras(self, delta: Chunk) -> None:
        for field in ("reasoning_content", "reasoning"):
            if thought := delta.get(field):
                self._reasoning_field = field
                self._emit("reasoning", thought)
                break
        for fragment in delta.get("tool_calls") or ():
            self._calls.add(fragment)
        for field in ("reasoning_details", "thinking_blocks"):
            for block in delta.get(field) or ():
                _add_block(self._opaque.setdefault(field, []), block)
        for field in ("extra_content", "encrypted_content"):
            if value := delta.get(field):
                self._opaque[field] = value
        if signatures := (delta.get("provider_specific_fields") or {}).get("thought_signatures"):
            self._opaque["provider_specific_fields"] = {"thought_signatures": signatures}
        self._refusal += delta.get("refusal") or ""

    def _add_parts(self, parts: list[Chunk]) -> None:
        for part in parts:
            if text := part.get("text"):
                self._splitter.feed(text)
            for thought in part.get("thinking") or ():
                self._emit("reasoning", thought["text"])

    def _emit(self, kind: Literal["text", "reasoning"], text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"The {kind} is not a string")
        self._said[kind].append(text)
        self._on_delta(kind, text)

    def _check_ending(self) -> None:
        name = self.provider.name
        if not (self._stop or self.ended):
            raise cut_stream(self.provider)
        if not self._had_choice:
            said = json.dumps(self._last_chunk, ensure_ascii=False)
            raise http_failure(self.provider, 200, f"its answer has no choices: {said}", {})
        if self._stop in FAULT_STOPS:
            raise ModelError("PROVIDER_ERROR", f"Provider {name} gave up on the reply: {self._stop}.", retryable=True)
        if self._stop in FILTER_STOPS or self._refusal:
            why = self._refusal or "its content filter stopped the reply."
            raise ModelError("MODEL_REFUSED", f"Provider {name} declined: {why} Reword the task, or use another model.")

    def _usage(self) -> Usage:
        counts = self._counts if isinstance(self._counts, dict) else {}
        sent, received = _count(counts, "prompt_tokens"), _count(counts, "completion_tokens")
        details = counts.get("prompt_tokens_details")
        if sent and received:
            # xAI and Gemini bill reasoning as output, but count it only in the total.
            received = max(received, _count(counts, "total_tokens") - sent)
        cached = _count(details, "cached_tokens") or _count(counts, "prompt_cache_hit_tokens", "cached_tokens")
        written = 0 if received else self._written_tokens()
        return Usage(
            input_tokens=sent or self._request_tokens(),
            output_tokens=received or written,
            cached_tokens=min(cached, sent),
            cache_write_tokens=_count(details, "cache_write_tokens", "cache_creation_tokens"),
            estimated=not sent or bool(written),
        )

    def _request_tokens(self) -> int:
        tools = self.request.tools
        return estimate_tokens(self.request.messages) + (tokens_in(len(json.dumps(tools))) if tools else 0)

    def _written_tokens(self) -> int:
        pieces = [*self._said["text"], *self._said["reasoning"], *(call.arguments for call in self._calls.calls)]
        return tokens_in(sum(map(len, pieces)))


def _count(counts: Any, *names: str) -> int:
    values = (counts.get(name) for name in names) if isinstance(counts, dict) else ()
    return next((int(value) for value in values if isinstance(value, int | float) and 0 < value < 2**31), 0)


def _add_block(blocks: list[Chunk], fragment: Chunk) -> None:
    """A block of reasoning streams in pieces, and its signature closes it. It must go back whole."""
    last = blocks[-1] if blocks else {}
    same = last and all(last.get(name) == fragment.get(name) for name in ("type", "index"))
    if not same or last.get("signature") or "data" in last:
        blocks.append(dict(fragment))
        return
    for name, value in fragment.items():
        if value:
            last[name] = (last.get(name) or "") + value if name in ("text", "thinking", "summary") else value
