"""The turn of a process or ACP agent, which is one consequential step."""

from typing import Any, Literal

from common.text import truncate
from runs.engine import events as e
from runs.engine.external import run_external
from runs.engine.outcomes import Failed, Parked
from runs.engine.review import Question, rejection, review
from runs.engine.seat import Seat
from runs.engine.step import OUTCOME_UNKNOWN, Step
from teams.llm.types import Usage
from teams.tools.types import ToolResult


async def external_turn(seat: Seat, key: str, prompt: str) -> str:
    assert seat.agent.backend
    step = Step(seat, key, seat.agent.backend.connector)
    finished = step.recorded() or seat.run.journal.append(await _take(step, {"prompt": prompt}))
    seat.run.enforce_budget()
    if finished.error:
        raise Failed.again(finished.error, retryable=finished.error.code != "RECOVERY_REJECTED")
    return finished.result.output


async def _take(step: Step, arguments: dict[str, str]) -> e.ToolFinished:
    seat, run = step.seat, step.seat.run
    seat.admit_step()
    if run.recording:
        return step.replayed(arguments)
    connector = run.resources.connectors.get(step.name)
    if connector is None:
        raise Failed("UNKNOWN_CONNECTOR", f"The connector {step.name} no longer exists. An admin can add it.")
    _withdraw_questions(step)
    if refused := step.refused_again(arguments):
        message = f"{OUTCOME_UNKNOWN} {rejection(refused, 'running it again')}"
        return step.failed(message, Failed("RECOVERY_REJECTED", message).failure)
    await run.journal.commit(step.started(arguments, consequential=True, external=True))
    turn = run_external(connector, arguments["prompt"], run.resources.workspace, _Activity(step))
    try:
        result, usage, error = await seat.within_time(turn)
        # An empty usage has an unknown cost, where no usage would count as free.
        finished = step.finished(result, usage=usage or Usage(), error=error)
    except Failed as failed:
        finished = await step.cut_short(failed.failure, usage=Usage())
    _withdraw_questions(step)
    return finished


def _withdraw_questions(step: Step) -> None:
    """Permission requests end with the process that made them."""
    step.seat.run.withdraw_approvals(f"{step.key}/process/")


class _Activity:
    """Records what the external agent does, under the step of its turn."""

    def __init__(self, step: Step) -> None:
        self._step, self._run = step, step.seat.run
        self._prefix = f"{step.key}/process/{self._run.journal.tool_starts[step.key]}"
        self._questions = 0

    def on_delta(self, kind: Literal["text", "reasoning"], text: str) -> None:
        self._run.journal.sink.stream(self._step.key, kind, text)

    def tool_started(self, call_id: str, name: str, arguments: Any) -> None:
        self._run.journal.once(e.ToolStarted(**self._place(call_id), name=name, arguments=arguments or {}))

    def tool_finished(self, call_id: str, output: str, is_error: bool) -> None:
        result = ToolResult(output=truncate(output, self._step.seat.agent.max_tool_output_chars), is_error=is_error)
        self._run.journal.once(e.ToolFinished(**self._place(call_id), result=result))

    async def permit(self, call_id: str, title: str, arguments: Any) -> bool:
        """The process is waiting for the answer, so the run keeps its worker."""
        self._questions += 1
        step = self._step
        question = Question(f"{self._prefix}/permission/{self._questions}", "tool", step.seat.task_id, step.key)
        shown = arguments if isinstance(arguments, dict) else {"input": arguments}
        content = Step(step.seat, step.key, title).content(shown)
        while True:
            try:
                approved = review(self._run, question, content)[1].decision == "approve"
                break
            except Parked:
                await self._run.news()
            except Failed:
                return False
        await self._run.journal.sink.flush()
        return approved

    def _place(self, call_id: str) -> dict[str, Any]:
        return {"key": f"{self._prefix}/call/{call_id!a}", "task": self._step.seat.task_id, "parent": self._step.key}
