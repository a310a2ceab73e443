"""Another run's journal, which answers the steps of a replay."""

import difflib
import json
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, cast

from common.schema import Failure
from runs.engine import events as e
from runs.engine.outcomes import Failed, Parked
from runs.engine.transcript import Transcripts
from teams.llm.types import Message

E = TypeVar("E", bound=e.Event)

DIVERGED = "REPLAY_DIVERGED"
LONGEST_DIFFERENCE = 8000


def reuse(event: E) -> E:
    return event.model_copy(update={"reused": True, "at": 0})


class Recording:
    """Where the recorded run was stopped, the replay parks. The same stop then ends it the same way."""

    def __init__(self, events: Iterable[e.Event]) -> None:
        self._events: dict[tuple[type[e.Event], str], e.Event] = {}
        self._requests: dict[str, list[Message]] = {}
        self._children: dict[str, list[e.Event]] = {}
        self._revised_at: list[int] = []
        self.stop: e.RunStopping | None = None
        transcripts = Transcripts()
        for event in events:
            self._events[type(event), event.key] = event
            if isinstance(event, e.ModelStarted):
                self._requests[event.key] = transcripts.expand(event)
            elif isinstance(event, e.ToolStarted | e.ToolFinished):
                self._children.setdefault(event.parent, []).append(event)
            elif isinstance(event, e.PlanRevised):
                self._revised_at.append(event.seq)
            elif isinstance(event, e.RunStopping):
                self.stop = self.stop or event

    def find(self, kind: type[E], key: str) -> E | None:
        return cast(E | None, self._events.get((kind, key)))

    def answer(self, kind: type[E], key: str, conversation: str = "") -> E:
        found = self.find(kind, key)
        if found and not self._is_the_stop(getattr(found, "error", None)):
            return reuse(found)
        ended = self.find(e.AgentFinished, conversation)
        if ended and ended.error and not self._is_the_stop(ended.error):
            raise Failed.again(ended.error, retryable=ended.retryable)
        raise Parked

    def failure_of(self, task_key: str) -> Failure | None:
        finished = self.find(e.TaskFinished, task_key)
        return finished.error if finished and finished.status == "failed" else None

    def assignment(self, task_key: str, revisions: int) -> e.TaskAssigned:
        """Parks until the plan has been revised as often as it had been then."""
        assigned = self.answer(e.TaskAssigned, task_key)
        if sum(seq < assigned.seq for seq in self._revised_at) > revisions:
            raise Parked
        return assigned

    def activity(self, key: str) -> list[e.Event]:
        """The tool calls that an external agent made during its turn."""
        return [reuse(event) for event in self._children.get(key, [])]

    def request_difference(self, request: e.ModelStarted, messages: list[Message]) -> Failure | None:
        if (recorded := self.find(e.ModelStarted, request.key)) is None:
            return None
        return difference(request.key, _request(recorded, self._requests[request.key]), _request(request, messages))

    def _is_the_stop(self, error: Failure | None) -> bool:
        return self.stop is not None and error == self.stop.error


def difference(key: str, recorded: Any, now: Any) -> Failure | None:
    if recorded == now:
        return None
    lines = difflib.unified_diff(_lines(recorded), _lines(now), "recorded", "replayed", lineterm="")
    diff = "\n".join(lines)[:LONGEST_DIFFERENCE]
    return Failure(code=DIVERGED, message=f"The request at {key} differs from the recording.\n\n{diff}")


def _request(event: e.ModelStarted, messages: list[Message]) -> dict[str, Any]:
    return {**event.model_dump(include={"provider", "model", "tools", "settings"}), "messages": messages}


def _lines(value: Any) -> Sequence[str]:
    return json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False).replace("\\n", "\n").splitlines()
