"""A tool call: grant, arguments, approval, intent, result. Whatever goes wrong, the model gets a result."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from common.documents import read_json
from common.errors import Refusal
from common.schema import Failure
from common.text import truncate
from runs.engine import events as e
from runs.engine.approvals import ToolContent
from runs.engine.outcomes import Failed
from runs.engine.recording import difference, reuse
from runs.engine.review import Question, rejection, review
from runs.engine.seat import Seat
from runs.engine.structured import schema_faults
from teams.llm.types import ToolCall
from teams.tools.grants import waived_tools
from teams.tools.types import Arguments, Tool, ToolResult

logger = logging.getLogger(__name__)

CUT_OFF = "Your reply hit the token limit, so this call may be incomplete and did not run. Send a shorter one."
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


async def call_tool(seat: Seat, key: str, call: ToolCall, tool: Tool | RunTool | None, cut_off: bool) -> ToolResult:
    step = Step(seat, key, call.name)
    finished = step.recorded()
    if finished is None:
        finished = await _take(step, call, tool, cut_off)
        if not finished.reused:
            finished.result.output = truncate(finished.result.output, seat.agent.max_tool_output_chars)
        seat.run.journal.append(finished)
    if finished.error:
        raise Failed.again(finished.error)
    return finished.result


async def _take(step: Step, call: ToolCall, tool: Tool | RunTool | None, cut_off: bool) -> e.ToolFinished:
    run = step.seat.run
    arguments, fault = _read_arguments(call.arguments)
    if isinstance(tool, RunTool) and tool.converses and not (cut_off or fault or _misfit(tool, arguments)):
        run.journal.once(step.started(arguments))
        return await tool.call(step, arguments)
    step.seat.admit_step()
    if run.recording:
        return step.replayed(arguments)
    if tool is None:
        return _refuse(step, arguments, f"There is no tool called {call.name} among those granted to you.")
    if fault := CUT_OFF if cut_off else fault or _misfit(tool, arguments):
        return _refuse(step, arguments, fault)
    if isinstance(tool, RunTool):
        run.journal.append(step.started(arguments))
        return await tool.call(step, arguments)
    return await (_act(step, tool, arguments) if tool.consequential else _run(step, tool, arguments))


async def _act(step: Step, tool: Tool, arguments: Arguments) -> e.ToolFinished:
    run, note = step.seat.run, ""
    asking = step.question("tool", "approval")
    if tool.name not in waived_tools(run.team, run.resources.connectors):
        asked = run.journal.find(e.ApprovalRequested, asking.key)
        preview = {} if asked else await _preview(tool, arguments)
        approved, decided = review(run, asking, step.content(arguments, parameters=tool.parameters, preview=preview))
        if decided.decision != "approve":
            return _refuse(step, arguments, f"This call did not run. {rejection(decided, 'it')}")
        if approved.arguments != arguments:
            arguments = approved.arguments
            note = f"A reviewer edited this call. It ran with {approved.model_dump_json(include={'arguments'})}\n\n"
    if run.journal.tool_starts[step.key] and (
        refused := step.refused_again(arguments, preview=await _preview(tool, arguments))
    ):
        return step.failed(f"{OUTCOME_UNKNOWN} {rejection(refused, 'running it again')}")
    finished = await _run(step, tool, arguments)
    finished.result.output = note + finished.result.output
    return finished


async def _run(step: Step, tool: Tool, arguments: Arguments) -> e.ToolFinished:
    step.seat.admit_step()
    await step.seat.run.journal.commit(step.started(arguments, consequential=tool.consequential))
    try:
        return step.finished(await step.seat.within_time(tool.call(arguments)))
    except Failed as failed:
        return step.failed(failed.failure.message, failed.failure)
    except Exception as error:
        logger.exception("The tool %s failed", tool.name)
        return step.failed(f"The tool failed unexpectedly ({type(error).__name__}).")


async def _preview(tool: Tool, arguments: Arguments) -> dict[str, str]:
    return await tool.preview(arguments) if tool.preview else {}


def _refuse(step: Step, arguments: Any, message: str) -> e.ToolFinished:
    step.seat.run.journal.once(step.started(arguments))
    return step.failed(message)


def _read_arguments(text: str) -> tuple[Any, str]:
    """The arguments, or else the text as it came and what is wrong with it. They are never repaired."""
    try:
        arguments = read_json(text.strip() or "{}")
    except Refusal as refusal:
        return text, f"The arguments could not be read, so the tool did not run. {refusal.message}"
    if not isinstance(arguments, dict):
        return text, "The arguments must be a JSON object, so the tool did not run."
    return arguments, ""


def _misfit(tool: Tool | RunTool, arguments: Arguments) -> str:
    faults = schema_faults(tool.parameters, arguments)
    return f"The arguments are invalid, so the tool did not run: {'; '.join(faults)}" if faults else ""
