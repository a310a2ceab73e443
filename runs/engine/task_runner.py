"""One task from its approval to its result, and what its failure means for the tasks behind it."""

import time

from common.schema import Failure
from runs.engine import events as e
from runs.engine.approvals import TaskContent
from runs.engine.consensus import verified_answer
from runs.engine.conversation import Answer
from runs.engine.handoff import task_prompt
from runs.engine.outcomes import Failed
from runs.engine.replanning import try_to_repair
from runs.engine.retries import backoff_ms
from runs.engine.review import Question, approve_or_stop
from runs.engine.run import ActiveRun
from runs.engine.seat import Seat
from runs.engine.state import DEPENDENCY_FAILED, WAITING, TaskState
from teams.policies import TaskMatch, Verify


async def run_task(run: ActiveRun, task: TaskState) -> None:
    """Picks up wherever the journal leaves the task."""
    if task.status == "pending" and not _start(run, task):
        return
    if task.status == "in_progress":
        try:
            answer = await _attempts(run, task)
        except Failed as failed:
            finish(run, task, "failed", failed.failure)
        else:
            run.journal.append(
                e.TaskFinished(
                    key=task.key, task=task.id, status="completed", output=answer.text, structured=answer.structured
                )
            )
    if task.status == "failed" and not run.state.stop:
        await try_to_repair(run, task)
        fail_dependents(run, task)


def finish(run: ActiveRun, task: TaskState, status: e.TaskEnding, error: Failure) -> None:
    run.journal.append(e.TaskFinished(key=task.key, task=task.id, status=status, error=error))


def _start(run: ActiveRun, task: TaskState) -> bool:
    assert task.assignee
    if run.state.stop:
        return False
    if _needs_approval(run.settings.approvals.task, task):
        content = TaskContent(task=task.spec, agent=run.roster.summary(task.assignee))
        try:
            approve_or_stop(run, Question(f"{task.key}/approval", "task", task.id), content)
        except Failed:
            return False
    if run.recording:
        run.recording.answer(e.TaskStarted, task.key)
    run.journal.append(e.TaskStarted(key=task.key, task=task.id))
    return True


def _needs_approval(wanted: bool | TaskMatch, task: TaskState) -> bool:
    if isinstance(wanted, bool):
        return wanted
    role = (task.spec.role or "").strip().casefold()
    return (
        task.spec.priority in wanted.priorities
        or wanted.names(task.assignee or "")
        or role in (each.strip().casefold() for each in wanted.roles)
    )


async def _attempts(run: ActiveRun, task: TaskState) -> Answer:
    assert task.assignee and run.state.route
    spec, prompt, number = task.spec, task_prompt(run, task), 0
    purpose: e.Purpose = "short-circuit" if run.state.route.mode == "single" else "worker"
    while True:
        number += 1
        key = f"{task.key}/attempt/{number}"
        retried = run.journal.find(e.TaskRetried, key)
        if retried is None:
            try:
                seat = Seat(run, key, run.roster.agents[task.assignee], purpose, task)
                return await verified_answer(seat, prompt, _verification(run, task))
            except Failed as failed:
                if not failed.retryable or number > spec.max_retries or run.state.stop:
                    raise
                delay_ms = backoff_ms(spec.retry_delay_ms, spec.retry_backoff, number)
                retried = run.journal.append(
                    e.TaskRetried(key=key, task=task.id, error=failed.failure, delay_ms=delay_ms)
                )
        wait_ms = retried.at + retried.delay_ms - time.time() * 1000
        if wait_ms > 0 and not run.recording:
            await run.pause(wait_ms / 1000)


def _verification(run: ActiveRun, task: TaskState) -> Verify | None:
    """The run's own `verify` examines whatever becomes its answer."""
    if task.spec.verify or task.dependents or run.state.synthesises:
        return task.spec.verify
    return run.settings.verify


def fail_dependents(run: ActiveRun, cause: TaskState) -> None:
    """Each task is visited once however many fail before it. One whose output a person gave shields its own."""
    assert cause.error
    message = f'It never ran, because "{cause.spec.title}" failed: {cause.error.message[:500]}'
    error = Failure(code=DEPENDENCY_FAILED, message=message)
    behind = list(cause.dependents)
    for task in behind:
        if task.status == "completed" or task in run.behind_a_failure:
            continue
        run.behind_a_failure.add(task)
        behind.extend(task.dependents)
        # Which failure or stop reached it first was a matter of timing.
        reason = run.recording.failure_of(task.key) if run.recording else error
        if reason and task.status in WAITING and not run.state.stop:
            finish(run, task, "failed", reason)
