"""Put streamed fragments of tool calls together, however a server numbers them."""

import itertools
import json
from dataclasses import dataclass, field
from typing import Any

from teams.llm.messages import is_json_object
from teams.llm.types import Message, ToolCall

# OpenAI refuses longer ones, and a conversation may fall back to it.
LONGEST_ID = 40
OPAQUE_FIELDS = ("extra_content", "provider_specific_fields")


@dataclass(slots=True)
class DraftCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    opaque: dict[str, Any] = field(default_factory=dict)


class CallCollector:
    def __init__(self) -> None:
        self.calls: list[DraftCall] = []
        self._at_index: dict[Any, DraftCall] = {}

    def add(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        part = DraftCall(str(fragment.get("id") or ""), function.get("name") or "", as_text(function.get("arguments")))
        call = self._continued_by(part, fragment.get("index"))
        if call is None:
            call = DraftCall()
            self.calls.append(call)
        self._at_index[fragment.get("index")] = call
        call.id = call.id or part.id
        if part.name != call.name:
            call.name += part.name
        if part.arguments and call.arguments == "{}":  # Only a placeholder.
            call.arguments = part.arguments
        elif not (part.arguments == call.arguments and is_json_object(call.arguments)):
            call.arguments += part.arguments
        call.opaque.update({name: fragment[name] for name in OPAQUE_FIELDS if fragment.get(name)})

    def _continued_by(self, part: DraftCall, index: Any) -> DraftCall | None:
        call = self._at_index.get(index)
        same_id = next((each for each in reversed(self.calls) if part.id and each.id == part.id), None)
        if call is None:
            if part.name or (part.id and not same_id) or not self.calls:
                return same_id if same_id and same_id.arguments == part.arguments != "" else None
            return same_id or self.calls[-1]
        if same_id and call.id != part.id:
            call = same_id
        return None if _starts_another(part, call) else call


def _starts_another(part: DraftCall, call: DraftCall) -> bool:
    """Some servers give every call index 0; others repeat the name, or change the id, in every fragment."""
    if not (part.name and call.name):
        return False
    new_id = bool(part.id and call.id and part.id != call.id)
    if part.name != call.name:
        return new_id or bool(call.arguments)
    if is_json_object(call.arguments):
        return new_id or part.arguments.strip() not in ("", call.arguments.strip())
    return new_id and not part.arguments


def as_text(arguments: Any) -> str:
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)


def with_unique_ids(drafts: list[DraftCall], history: list[Message]) -> list[ToolCall]:
    """Keep the provider's ids where no other call of the conversation has them."""
    taken = {"", *(call["id"] for message in history for call in message.get("tool_calls") or ())}
    # Nine letters and digits, which is the only form that Mistral's models accept.
    spare = (f"call{number:05}" for number in itertools.count(len(taken)))
    calls = []
    for draft in drafts:
        call_id = next(
            each for each in itertools.chain([draft.id], spare) if each not in taken and len(each) <= LONGEST_ID
        )
        taken.add(call_id)
        calls.append(ToolCall(id=call_id, name=draft.name or "unnamed", arguments=draft.arguments, opaque=draft.opaque))
    return calls
