"""Notice an agent that keeps doing the same thing."""

from collections import deque
from collections.abc import Hashable
from typing import Literal

from common.documents import read_json
from common.errors import Refusal
from common.text import digest
from teams.llm.types import Reply, ToolCall
from teams.spec import LoopDetection


class LoopDetector:
    """Sees one conversation's replies in order.

    A loop is a cycle of tool calls, at most as many turns long as the window, or one text, that comes
    `max_repetitions` times running. A warning that the next turn ignores becomes a stop.
    """

    def __init__(self, config: LoopDetection) -> None:
        self._action = config.on_loop_detected
        self._calls = _Cycles(max(config.loop_detection_window, config.max_repetitions), config.max_repetitions)
        self._texts = _Cycles(1, config.max_repetitions)
        self._warned = False

    def observe(self, reply: Reply) -> Literal["fine", "warn", "stop"]:
        if self._action == "ignore":
            return "fine"
        calls_repeat = self._calls.closed_by(tuple(sorted(map(_signature, reply.tool_calls))))
        text_repeats = self._texts.closed_by(" ".join(reply.text.split()))
        warned, self._warned = self._warned, calls_repeat or text_repeats
        if not self._warned:
            return "fine"
        return "stop" if warned or self._action == "terminate" else "warn"


class _Cycles:
    def __init__(self, longest: int, repetitions: int) -> None:
        self._recent: deque[Hashable] = deque(maxlen=longest)
        self._repetitions = repetitions
        # For each length of cycle: how many turns running were the same as the turn that far back.
        self._streaks: dict[int, int] = {}

    def closed_by(self, turn: Hashable) -> bool:
        self._streaks = {
            length: self._streaks.get(length, 0) + 1
            for length, earlier in enumerate(self._recent, 1)
            if turn and turn == earlier
        }
        self._recent.appendleft(turn)
        return any(streak >= length * (self._repetitions - 1) for length, streak in self._streaks.items())


def _signature(call: ToolCall) -> str:
    try:
        return digest([call.name, read_json(call.arguments or "{}")])
    except Refusal:
        return digest([call.name, call.arguments])
