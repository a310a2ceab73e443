"""The place of a tool call or an external agent's turn in the journal, and what is recorded there."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from common.schema import Failure
from runs.engine import events as e
from runs.engine.approvals import ToolContent
from runs.engine.outcomes import Failed
from runs.engine.recording import difference, reuse
from runs.engine.review import Question, review
from runs.engine.seat import Seat
from teams.tools.types import Arguments, ToolResult

OUTCOME_UNKNOWN = "The server stopped during this call, so its outcome is unknown: it may or may not have run."


@dataclass(frozen=True, slots=True)
class Step:
    """The place of one call, which builds its events."""

    seat: Seat
    key: str
    name: str

    def started(self, arguments: Any, **fields: Any) -> e.ToolStarted:
        return e.ToolStarted(**self._place(), name=self.name, arguments=arguments, **fields)

    def finished(self, result: ToolResult, **effects: Any) -> e.ToolFinished:
        return e.ToolFinished(**self._place(), result=result, **effects)

    def failed(self, message: str, error: Failure | None = None) -> e.ToolFinished:
        return self.finished(ToolResult(output=message, is_error=True), error=error)

    async def cut_short(self, error: Failure, **effects: Any) -> e.ToolFinished:
        """A program that is stopped has no time to report the files that it has written."""
        writes = await self.seat.run.resources.workspace.unrecorded()
        return self.finished(ToolResult(output=error.message, is_error=True, writes=writes), error=error, **effects)

    def question(self, kind: e.ApprovalKind, suffix: str) -> Question:
        return Question(f"{self.key}/{suffix}", kind, self.seat.task_id, self.seat.key)

    def content(self, arguments: Arguments, **fields: Any) -> ToolContent:
        title = self.seat.task.spec.title if self.seat.task else None
        return ToolContent(agent=self.seat.agent.name, task_title=title, tool=self.name, arguments=arguments, **fields)

    def recorded(self) -> e.ToolFinished | None:
        if finished := self.seat.run.journal.find(e.ToolFinished, self.key):
            self.seat.count_recorded(e.ToolStarted, finished)
        return finished

    def refused_again(self, arguments: Arguments, **fields: Any) -> e.ApprovalDecided | None:
        """An intent with no result may have acted, so a reviewer decides whether it runs again."""
        if starts := self.seat.run.journal.tool_starts[self.key]:
            question = self.question("recovery", f"recovery/{starts}")
            decided = review(self.seat.run, question, self.content(arguments, **fields))[1]
            return None if decided.decision == "approve" else decided
        return None

    def replayed(self, arguments: Any) -> e.ToolFinished:
        run = self.seat.run
        assert run.recording
        finished = run.recording.answer(e.ToolFinished, self.key, self.seat.key)
        started = run.recording.answer(e.ToolStarted, self.key, self.seat.key)
        approval = [
            run.recording.find(kind, f"{self.key}/approval") for kind in (e.ApprovalRequested, e.ApprovalDecided)
        ]
        asked = approval[0].content["arguments"] if isinstance(approval[0], e.ApprovalRequested) else started.arguments
        if differs := difference(self.key, [started.name, asked], [self.name, arguments]):
            run.stop("error", differs)
            raise Failed.again(differs)
        for event in [*(reuse(each) for each in approval if each), started, *run.recording.activity(self.key)]:
            run.journal.append(event)
        return finished

    def _place(self) -> dict[str, Any]:
        return {"key": self.key, "task": self.seat.task_id, "parent": self.seat.key}


@dataclass(frozen=True, slots=True)
class RunTool:
    """A tool that acts on the run itself. One that `converses` takes steps of its own, also in a replay."""

    name: str
    description: str
    parameters: dict[str, Any]
    call: Callable[[Step, Arguments], Awaitable[e.ToolFinished]]
    converses: bool = False
