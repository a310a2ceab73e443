"""A run from its request to its answer. Running it again over the same journal is how a run resumes."""

import asyncio

from common.schema import Failure
from runs.engine import events as e
from runs.engine.conversation import Answer
from runs.engine.forking import inherit
from runs.engine.outcomes import Failed, Parked
from runs.engine.planning import plan
from runs.engine.recording import DIVERGED
from runs.engine.routing import route
from runs.engine.run import ActiveRun
from runs.engine.scheduler import execute
from runs.engine.synthesis import final_results, synthesise
from runs.engine.task_runner import finish

PLAN_ONLY = Failure(code="PLAN_ONLY", message="Only the plan was asked for.")
PAST_THE_RECORDING = Failure(code=DIVERGED, message="The replay needs a step that the recording does not have.")


async def _stages(run: ActiveRun) -> Answer | None:
    await route(run)
    await plan(run)  # Validates too, and waits for the plan's approval.
    if run.spec.plan_only:
        return None
    await inherit(run)
    await execute(run)
    if run.state.stop and not run.journal.find(e.AgentStarted, "synthesis"):
        return final_results(run.state)
    return await synthesise(run)


async def drive(run: ActiveRun) -> None:
    """Go as far as the run can: to its end, to a suspension, or to a hand-over."""
    await run.resources.workspace.restore(run.state.files)
    timer = _start_timeout(run)
    try:
        ending = await _until_ended_or_parked(run)
    finally:
        if timer:
            timer.cancel()
    if ending:
        run.journal.append(ending)


async def _until_ended_or_parked(run: ActiveRun) -> e.RunFinished | e.RunSuspended | None:
    run.enforce_budget()
    if stop := run.state.stop:
        run.stop(stop.status, stop.error)
    while True:
        try:
            return _conclude(run, await _stages(run))
        except Failed as failed:
            return _conclude(run, final_results(run.state), failed.failure)
        except Parked as parked:
            if run.handing_over:
                return None
            if run.recording and run.state.stop:
                return _conclude(run, final_results(run.state))
            if run.recording:
                recorded = run.recording.stop or e.RunStopping(status="error", error=PAST_THE_RECORDING)
                run.stop(recorded.status, recorded.error)
            elif all(key in run.state.pending_approvals for key in parked.approvals):
                return e.RunSuspended()


def _start_timeout(run: ActiveRun) -> asyncio.TimerHandle | None:
    limit_ms = run.settings.timeout_ms
    if limit_ms is None or run.recording:
        return None
    failure = Failure(code="RUN_TIMEOUT", message=f"The run did not finish within {limit_ms / 1000:g} s (timeoutMs).")
    return asyncio.get_running_loop().call_later((limit_ms - run.state.active_ms) / 1000, run.stop, "timeout", failure)


def _conclude(run: ActiveRun, answer: Answer | None, failure: Failure | None = None) -> e.RunFinished:
    state = run.state
    if run.recording and run.recording.stop and not state.stop:
        run.stop(run.recording.stop.status, run.recording.stop.error)
    reason = state.stop.error if state.stop else failure or PLAN_ONLY
    for task in state.tasks.values():
        if not task.ended:
            finish(run, task, "failed" if task.status == "in_progress" else "skipped", reason)
    failure = failure or _first_failure(run)
    status = state.stop.status if state.stop else "error" if failure else "ok"
    text, structured = answer or (None, None)
    return e.RunFinished(status=status, output=text, structured=structured, error=reason if state.stop else failure)


def _first_failure(run: ActiveRun) -> Failure | None:
    failed = [task for task in run.state.tasks.values() if task.failed_by_itself and not task.superseded]
    if not failed or not failed[0].error:
        return None
    others = f" ({len(failed) - 1} more failed too.)" if len(failed) > 1 else ""
    return Failure(
        code=failed[0].error.code, message=f'"{failed[0].spec.title}" failed: {failed[0].error.message}{others}'
    )
