"""Recognise the tool calls that local models write as text."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from teams.llm.tool_calls import DraftCall, as_text

MOST_FALSE_STARTS = 200

_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')
_EMPTY_WRAPPER = re.compile(r"<tool_call>\s*(</tool_call>|\Z)|```\w*[\s\[\],]*```|\A(\[TOOL_CALLS\])?[\s\[\],]*\Z")
_ARGUMENT_FIELDS = ("arguments", "parameters", "input")
_decoder = json.JSONDecoder()


def calls_in_text(text: str, offered: Collection[str]) -> tuple[str, list[DraftCall]]:
    """The text without the calls to offered tools, and those calls. Tagged calls come before bare JSON."""
    spans = [match.span(1) for match in _TAGGED.finditer(text)] or [(0, len(text))]
    calls, kept, position = [], [], 0
    for start, end, value in (found for span in spans for found in _objects(text, *span)):
        if call := _as_call(value, offered):
            calls.append(call)
            kept.append(text[position:start])
            position = end
    if not calls:
        return text, []
    return _EMPTY_WRAPPER.sub("", "".join(kept) + text[position:]).strip(), calls


def _objects(text: str, position: int, stop: int) -> Iterator[tuple[int, int, dict[str, Any]]]:
    false_starts = 0
    while false_starts < MOST_FALSE_STARTS and (opening := _OBJECT_START.search(text, position, stop)):
        try:
            value, position = _decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError) as error:
            # Skip what was read, so that an object inside a broken one is not taken for a call.
            position = max(opening.end(), getattr(error, "pos", stop))
            false_starts += 1
        else:
            yield opening.start(), position, value


def _as_call(value: dict[str, Any], offered: Collection[str]) -> DraftCall | None:
    call = value["function"] if isinstance(value.get("function"), dict) else value
    name = call.get("name")
    given = [call[field] for field in _ARGUMENT_FIELDS if field in call]
    # Data that merely has a tool's name in it, such as the tool's own description, is not a call.
    if not isinstance(name, str) or name not in offered or call.keys() - {"name", "id", "type", *_ARGUMENT_FIELDS}:
        return None
    return DraftCall(name=name, arguments=as_text(given[0]) if given else "")
