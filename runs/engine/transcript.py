"""A turn stores its new messages, not the conversation again."""

from runs.engine.events import ModelStarted
from teams.llm.types import Message

Part = tuple[int, int] | Message


class Transcripts:
    """Remembers each conversation's latest request, which its next one is written against."""

    def __init__(self) -> None:
        self._latest: dict[str, list[Message]] = {}

    def expand(self, event: ModelStarted) -> list[Message]:
        """The whole request. Give it a conversation's events in order."""
        previous = self._latest.get(event.parent, [])
        messages: list[Message] = []
        for part in event.messages:
            messages += [part] if isinstance(part, dict) else previous[part[0] : part[1]]
        self._latest[event.parent] = messages
        return messages

    def shorten(self, conversation: str, messages: list[Message]) -> list[Part]:
        previous = self._latest.get(conversation, [])
        parts: list[Part] = []
        expected = 0
        for message in messages:
            try:
                found = previous.index(message, expected)
            except ValueError:
                parts.append(message)
                continue
            last = parts[-1] if parts else None
            if isinstance(last, tuple) and last[1] == found:
                parts[-1] = (last[0], found + 1)
            else:
                parts.append((found, found + 1))
            expected = found + 1
        return parts
