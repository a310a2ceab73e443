"""A tool call: grant, arguments, approval, intent, result. Whatever goes wrong, the model gets a result."""

import logging
from typing import Any

from common.documents import read_json
from common.errors import Refusal
from common.text import truncate
from runs.engine import events as e
from runs.engine.outcomes import Failed
from runs.engine.review import rejection, review
from runs.engine.schemas import argument_faults
from runs.engine.seat import AGENT_TIMEOUT, Seat
from runs.engine.step import OUTCOME_UNKNOWN, RunTool, Step
from teams.llm.types import ToolCall
from teams.tools.grants import waived_tools
from teams.tools.types import REPLACES, Arguments, Tool, ToolResult, overwrites_unseen

logger = logging.getLogger(__name__)

CUT_OFF = "Your reply hit the token limit, so this call may be incomplete and did not run. Send a shorter one."
FILE_CHANGED = "The file changed while this call waited for approval, so it did not run. Read the file again."


async def call_tool(seat: Seat, key: str, call: ToolCall, tool: Tool | RunTool | None, cut_off: bool) -> ToolResult:
    step = Step(seat, key, call.name)
    finished = step.recorded()
    if finished is None:
        finished = await _take(step, call, tool, cut_off)
        if not finished.reused:
            finished.result.output = truncate(finished.result.output, seat.agent.max_tool_output_chars)
        seat.run.journal.append(finished)
    if finished.error:
        raise Failed.again(finished.error, retryable=finished.error.code == AGENT_TIMEOUT)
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
    shown: dict[str, str] = {}
    asking = step.question("tool", "approval")
    if tool.name not in waived_tools(run.team, run.resources.connectors):
        asked = run.journal.find(e.ApprovalRequested, asking.key)
        preview = {} if asked else await _preview(tool, arguments)
        approved, decided = review(run, asking, step.content(arguments, parameters=tool.parameters, preview=preview))
        if decided.decision != "approve":
            return _refuse(step, arguments, f"This call did not run. {rejection(decided, 'it')}")
        shown = asked.content["preview"] if asked else {}
        if approved.arguments != arguments:
            arguments = approved.arguments
            note = f"A reviewer edited this call. It ran with {approved.model_dump_json(include={'arguments'})}\n\n"
    if run.journal.tool_starts[step.key] and (
        refused := step.refused_again(arguments, preview=await _preview(tool, arguments))
    ):
        return step.failed(f"{OUTCOME_UNKNOWN} {rejection(refused, 'running it again')}")
    if REPLACES in shown and not run.journal.tool_starts[step.key]:
        finished = await _overwrite(step, tool, arguments, shown)
    else:
        finished = await _run(step, tool, arguments)
    finished.result.output = note + finished.result.output
    return finished


async def _overwrite(step: Step, tool: Tool, arguments: Arguments, shown: dict[str, str]) -> e.ToolFinished:
    """The reviewer agreed to lose one version of the file, and no other."""
    async with step.seat.run.overwriting:
        if overwrites_unseen(shown, await _preview(tool, arguments)):
            return _refuse(step, arguments, FILE_CHANGED)
        return await _run(step, tool, arguments)


async def _run(step: Step, tool: Tool, arguments: Arguments) -> e.ToolFinished:
    step.seat.admit_step()
    await step.seat.run.journal.commit(step.started(arguments, consequential=tool.consequential))
    try:
        return step.finished(await step.seat.within_time(tool.call(arguments)))
    except Failed as failed:
        return await step.cut_short(failed.failure)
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
    faults = argument_faults(tool.parameters, arguments)
    return f"The arguments are invalid, so the tool did not run: {'; '.join(faults)}" if faults else ""
