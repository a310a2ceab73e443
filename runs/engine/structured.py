"""Find the JSON in a model's reply."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import json_repair

from common.documents import read_json
from common.errors import Refusal
from common.text import excerpt
from runs.engine.schemas import schema_faults

MOST_REPAIRS = 3
LONGEST_REPAIR = 30_000

_THINKING = "(?:think|thinking|reasoning)"
_REASONING_STARTS = re.compile(rf"[^\[{{]*?<{_THINKING}>")
_REASONING_ENDS = re.compile(rf"</{_THINKING}>")
# Some chat templates put the opening tag in the prompt, so only the closing one is in the reply.
_UNOPENED_REASONING_ENDS = re.compile(rf"</{_THINKING}>(?= *+[\r\n\[{{`])")
_FENCE = re.compile(r"```([A-Za-z][\w-]*+)?(.*?)```", re.DOTALL)

_SCALAR = r"(?:-?\d[\d.eE+-]*+|true|false|null)"
# A bracket in prose, as in "[see below]" or "[0, 1)", does not start a value.
_VALUE_STARTS = re.compile(
    rf"""\{{(?=\s*+(?:["'“}}]|/[/*]|\w++\s*+:|\Z))"""
    rf"""|\[(?=\s*+(?:{_SCALAR}\s*+,\s*+)*+(?:[\[\]{{"']|/[/*]|{_SCALAR}\s*+(?:\]|\Z)|\Z))"""
)
_TOKEN = re.compile(r""""(?:[^"\\]|\\.?)*+"?|(?<=[\[{,:])\s*+'(?:[^'\\\n]|\\.)*+'|(?P<bracket>[\[\]{}])""", re.DOTALL)


class UnreadableReply(ValueError):
    """The message quotes the fault, and is meant to be sent back to the model."""


def read_json_reply(text: str, *, repair: bool = False, wanted: Callable[[Any], bool] | None = None) -> Any:
    """The first value that is `wanted` in: the whole text, a json fence, any fence, braces, brackets.

    `repair` mends small slips, such as a trailing comma, but never completes a reply that was cut off.
    """
    answer = _without_reasoning(text).strip().removeprefix("\ufeff")
    spans, cut_off = _bracketed(answer)
    # Whatever is whole in a reply that was cut off is an aside, and not the answer.
    candidates = [answer, *_fenced(answer), *([] if cut_off else sorted(spans, key=lambda span: span[0] != "{"))]
    for value in _values(candidates, spans if repair and not cut_off else []):
        if wanted is None or wanted(value):
            return value
    raise UnreadableReply(_fault(answer, spans, cut_off))


def read_structured(text: str, schema: dict[str, Any]) -> tuple[Any, str]:
    """The value in a reply, and why it does not fit the schema, if it does not."""
    try:
        value = read_json_reply(text)
    except UnreadableReply as unreadable:
        return None, str(unreadable)
    return value, "; ".join(schema_faults(schema, value))


def _without_reasoning(text: str) -> str:
    position = 0
    while opened := _REASONING_STARTS.match(text, position):
        if not (closed := _REASONING_ENDS.search(text, opened.end())):
            raise UnreadableReply("The reply's reasoning never ends, so it holds no answer.")
        position = closed.end()
    if not position and (closed := _UNOPENED_REASONING_ENDS.search(text)):
        position = closed.end()
    return text[position:]


def _fenced(text: str) -> list[str]:
    return [body for _, body in sorted(_FENCE.findall(text), key=lambda fence: fence[0].lower() != "json")]


def _bracketed(text: str) -> tuple[list[str], str]:
    """The outermost objects and arrays, and the one that is still open where the text ends."""
    spans: list[str] = []
    position = 0
    while opened := _VALUE_STARTS.search(text, position):
        if (end := _end_of_value(text, opened.start())) is None:
            return spans, text[opened.start() :]
        spans.append(text[opened.start() : end])
        position = end
    return spans, ""


def _end_of_value(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if bracket := token["bracket"]:
            depth += 1 if bracket in "[{" else -1
            if not depth:
                return token.end()
    return None


def _values(candidates: list[str], repairable: list[str]) -> Iterator[Any]:
    for candidate in dict.fromkeys(candidates):
        try:
            yield read_json(candidate)
        except Refusal:
            continue
    # json-repair's time grows faster than its input, so a long reply goes back to the model instead.
    short = [span for span in repairable if len(span) <= LONGEST_REPAIR]
    for span in sorted(short, key=len, reverse=True)[:MOST_REPAIRS]:
        try:
            yield read_json(json_repair.repair_json(span))
        except (Refusal, ValueError, RecursionError):
            continue


def _fault(answer: str, spans: list[str], cut_off: str) -> str:
    if cut_off:
        return f"The JSON is cut off, or a bracket or quote is never closed. It ends: {excerpt(cut_off[-80:], 80)}"
    if not spans:
        return f"The reply holds no JSON object or array: {excerpt(answer, 120)}" if answer else "The reply is empty."
    longest = max(spans, key=len)
    try:
        read_json(longest)
    except Refusal as refusal:
        error = refusal.__context__
        position = error.pos if isinstance(error, json.JSONDecodeError) else 0
        return f"{refusal.message} Near: {excerpt(longest[max(0, position - 40) : position + 40], 80)}"
    return f"The JSON does not have the shape that was asked for: {excerpt(longest, 120)}"
