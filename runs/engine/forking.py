"""Which of a run's tasks a change can affect, and how a fork takes over the others."""

from collections.abc import Collection, Iterator, Sequence

from runs.engine import events as e
from runs.engine.memory_tools import ALL_MEMORY, EVERYONE
from runs.engine.run import ActiveRun
from runs.engine.state import RunState, result_key
from runs.engine.structured import read_structured
from teams.tools.types import EVERYTHING


def affected(state: RunState, events: Sequence[e.Event], changed: Collection[str], replaced: str | None) -> set[str]:
    """The tasks that run again when `changed` do, or when a person replaces the output of `replaced`.

    Those are the ones that did not complete, whatever depends on a task that runs again, and whatever
    read something that such a task had written.
    """
    live = {task.id: task for task in state.tasks.values() if not task.superseded}
    again = {*changed, *(task.id for task in live.values() if task.status != "completed")} - {replaced or ""}
    while True:
        behind = [live[task_id] for task_id in (*again, replaced) if task_id in live]
        for task in behind:
            fresh = [each for each in task.dependents if each.id not in again and each.id != replaced]
            again.update(each.id for each in fresh)
            behind.extend(fresh)
        discarded = again | (state.tasks.keys() - live.keys())
        readers = set(_stale_readers(state, events, discarded, replaced)) - discarded - {replaced}
        if not readers:
            return again
        again |= readers


async def inherit(run: ActiveRun) -> None:
    """Begin a fork with the steps of the tasks that it reuses. One commit holds them all."""
    fork, tasks = run.spec.fork, run.state.tasks
    if fork is None or any(task.assigned for task in tasks.values()):
        return
    planned = {task.id: task for task in run.spec.tasks or ()}
    if any(task_id not in tasks or tasks[task_id].spec != planned[task_id] for task_id in (*fork.reuse, *fork.outputs)):
        run.warn("fork", "NOTHING_REUSED", "A reviewer edited work that was to be reused, so every task runs again.")
        return
    reused = set(fork.reuse)
    for event in run.resources.source:
        replaced = isinstance(event, e.TaskFinished) and event.task in fork.outputs
        if event.task in reused and not replaced:
            run.journal.append(event.model_copy(update={"reused": True}))
    for task_id, output in fork.outputs.items():
        task = tasks[task_id]
        agent = task.assignee or run.roster.eligible(task.spec.requires)[0]
        run.journal.once(e.TaskAssigned(key=task.key, task=task_id, agent=agent, reason="A person gave the output"))
        author = run.team.agent(agent)
        structured = read_structured(output, author.output_schema)[0] if author and author.output_schema else None
        run.journal.append(
            e.TaskFinished(
                key=task.key, task=task_id, status="completed", output=output, structured=structured, given=True
            )
        )
    await run.resources.workspace.restore(run.state.files)


def _stale_readers(
    state: RunState, events: Sequence[e.Event], discarded: set[str], replaced: str | None
) -> Iterator[str]:
    """Follows the journal, keeping the names under which a discarded write could be read."""
    stale: set[str] = set()
    agents = {event.agent for event in events if isinstance(event, e.AgentStarted)}
    for event in events:
        if event.task is None:
            continue
        reads = event.result.reads if isinstance(event, e.ToolFinished) else getattr(event, "reads", ())
        if stale.intersection(reads):
            yield event.task
        if isinstance(event, e.TaskFinished) and (event.task in discarded or event.task == replaced):
            stale |= {ALL_MEMORY, f"memory:{result_key(state.tasks[event.task].assignee, event.task)}"}
        elif isinstance(event, e.ToolFinished) and event.task in discarded:
            stale.update(_names_written(event, agents))


def _names_written(event: e.ToolFinished, agents: set[str]) -> Iterator[str]:
    for path in event.result.writes:
        folders = path.split("/")[:-1]
        yield from (path, EVERYTHING)
        yield from ("/".join(folders[: depth + 1]) + "/" for depth in range(len(folders)))
    for key in event.memory:
        yield from (f"memory:{key}", ALL_MEMORY)
    if message := event.message:
        yield from (f"messages:{agent}" for agent in (agents if message.to == EVERYONE else [message.to]))
