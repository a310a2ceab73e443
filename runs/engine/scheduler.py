"""Start each task the moment its own dependencies are done and a slot is free."""

import asyncio
from collections import Counter

from common.schema import Failure
from runs.engine import events as e
from runs.engine.candidates import TaskCandidates, criticality
from runs.engine.outcomes import Parked
from runs.engine.ready_queue import Agents, ReadyQueue
from runs.engine.rounds import start_next_round
from runs.engine.run import ActiveRun
from runs.engine.state import WAITING, TaskState
from runs.engine.task_runner import fail_dependents, finish, run_task
from teams.strategies import STRATEGIES, Choice

NOBODY_LEFT = Failure(
    code="NO_ELIGIBLE_AGENT", message="No agent meets its requirements any more. A connector or a tool has changed."
)


async def execute(run: ActiveRun) -> None:
    """Returns when no task can run any more, and raises Parked if some only wait."""
    if not run.settings.approvals.round:
        return await Scheduler(run, None).drain()
    while True:
        await Scheduler(run, set(run.state.rounds[-1].tasks) if run.state.rounds else set()).drain()
        if not start_next_round(run):
            return None


class Scheduler:
    def __init__(self, run: ActiveRun, this_round: set[str] | None) -> None:
        self._run, self._state = run, run.state
        self._this_round = this_round
        self._strategy = STRATEGIES[run.settings.scheduling_strategy]
        self._running: set[TaskState] = set()
        self._load: Counter[str] = Counter()
        self._parked: dict[TaskState, tuple[str, ...]] = {}
        self._settled: set[TaskState] = set()
        self._idle = asyncio.Event()
        self._requeue_everything()

    async def drain(self) -> None:
        async with asyncio.TaskGroup() as self._group:
            listener = self._group.create_task(self._follow_news())
            self._admit()
            while self._running:
                self._idle.clear()
                await self._idle.wait()
            listener.cancel()
        if self._parked or self._run.handing_over:
            raise Parked(*(key for keys in self._parked.values() for key in keys))

    async def _follow_news(self) -> None:
        while True:
            for task, approvals in list(self._parked.items()):
                if self._may_go_on(approvals):
                    del self._parked[task]
                    self._enqueue(task)
            self._admit()
            await self._run.news()

    def _may_go_on(self, approvals: tuple[str, ...]) -> bool:
        return any(key not in self._state.pending_approvals for key in approvals)

    def _requeue_everything(self) -> None:
        """At the start, and when a revision changes the graph."""
        state = self._state
        self._revisions = len(state.revisions)
        # In a replay, a task that is parked on no approval may have been waiting for this revision.
        self._parked = {task: approvals for task, approvals in self._parked.items() if approvals}
        self._queue = ReadyQueue(criticality(state.tasks) if self._strategy.critical_first else {})
        for task in [*state.became_ready, *state.tasks.values()]:
            unsettled = task.failed_by_itself and not task.superseded and task not in self._settled
            begun = task.status == "in_progress" or unsettled
            if (begun or task.status == "pending") and task not in self._running and task not in self._parked:
                self._enqueue(task)
        state.became_ready.clear()

    def _enqueue(self, task: TaskState) -> None:
        if task.status == "pending" and self._this_round is not None and task.id not in self._this_round:
            return
        if agents := (task.assignee,) if task.assignee else self._run.roster.eligible(task.spec.requires):
            self._queue.push(task, agents)
            return
        if not task.ended:
            finish(self._run, task, "failed", NOBODY_LEFT)
        fail_dependents(self._run, task)

    def _admit(self) -> None:
        run, state = self._run, self._state
        if self._revisions != len(state.revisions):
            self._requeue_everything()
        for task in state.became_ready:
            self._enqueue(task)
        state.became_ready.clear()
        while len(self._running) < run.settings.max_concurrency and not run.handing_over:
            if (popped := self._queue.pop(self._has_room)) is None:
                break
            task, agents = popped
            if task.status in WAITING and state.stop:
                continue
            if task.assigned or self._assign(task, agents):
                self._running.add(task)
                self._load[task.assignee or ""] += 1
                self._group.create_task(self._work(task))

    def _has_room(self, agent: str) -> bool:
        limit = self._run.roster.agents[agent].max_concurrency
        return limit is None or self._load[agent] < limit

    def _assign(self, task: TaskState, agents: Agents) -> bool:
        run = self._run
        if run.recording:
            try:
                run.journal.append(run.recording.assignment(task.key, len(self._state.revisions)))
            except Parked:
                self._parked[task] = ()
            return task.assigned
        if task.assignee:
            choice = Choice(task.assignee, "Named in the plan")
        else:
            single = self._state.route is not None and self._state.route.mode == "single"
            strategy = STRATEGIES["capability-match"] if single else self._strategy
            choice = strategy.choose(TaskCandidates(run, task, agents, self._load))
        run.journal.append(
            e.TaskAssigned(key=task.key, task=task.id, agent=choice.agent, reason=choice.reason, cursor=choice.cursor)
        )
        return True

    async def _work(self, task: TaskState) -> None:
        waits_for = None
        try:
            await run_task(self._run, task)
            self._settled.add(task)
        except Parked as parked:
            waits_for = parked.approvals
        self._running.remove(task)
        self._load[task.assignee or ""] -= 1
        if waits_for and self._may_go_on(waits_for):
            self._enqueue(task)
        elif waits_for is not None:
            self._parked[task] = waits_for
        self._admit()
        if not self._running:
            self._idle.set()
