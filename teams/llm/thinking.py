"""Separate the `<think>` blocks that open a reply from its answer, as the text streams in."""

from teams.llm.types import OnDelta

OPEN, CLOSE = "<think>", "</think>"


class ThinkSplitter:
    """Once the answer has begun, a tag is only text: the model may be writing about it."""

    def __init__(self, emit: OnDelta) -> None:
        self._emit = emit
        self._held = ""
        self._thinking = False
        self._has_thought = False
        self._answering = False

    def feed(self, text: str) -> None:
        if self._answering:
            self._emit("text", text)
            return
        self._held += text
        while self._held and (self._read_thought() if self._thinking else self._read_opening()):
            pass

    def finish(self) -> None:
        if self._held.strip():
            self._emit("reasoning" if self._thinking else "text", self._held)
        self._held = ""

    def _read_opening(self) -> bool:
        start = self._held.lstrip()
        if start.startswith(OPEN):
            self._held, self._thinking, self._has_thought = start.removeprefix(OPEN), True, True
            return True
        if not OPEN.startswith(start):
            self._emit("text", start if self._has_thought else self._held)
            self._held, self._answering = "", True
        return False

    def _read_thought(self) -> bool:
        thought, closed, self._held = self._held.partition(CLOSE)
        if closed:
            self._thinking = False
        elif (tag := thought.rfind("<")) >= 0 and CLOSE.startswith(thought[tag:]):
            thought, self._held = thought[:tag], thought[tag:]
        if thought:
            self._emit("reasoning", thought)
        return bool(closed)


def split_unopened(text: str) -> tuple[str, str]:
    """Reasoning and answer, where a chat template wrote the opening tag so that the model only closes it."""
    thought, closed, answer = text.partition(f"\n{CLOSE}\n")
    return (thought, answer.lstrip()) if closed and OPEN not in thought else ("", text)
