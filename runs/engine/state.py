"""Where a run stands. Applying its events in order is the only way this changes, live and on resume."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from common.schema import Failure
from runs.engine import events as e
from runs.engine.plan import PlannedTask
from runs.engine.request import RunSpec
from teams.llm.types import Usage

WAITING = ("blocked", "pending")
ENDED = ("completed", "failed", "skipped")
DEPENDENCY_FAILED = "DEPENDENCY_FAILED"


@dataclass(slots=True)
class Spend:
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost: float = 0
    unpriced: bool = False
    estimated: bool = False

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.known_cost

    def add(self, usage: Usage, cost: float | None) -> None:
        self.input_tokens += usage.input_tokens
        self.output_tokens += usage.output_tokens
        self.known_cost += cost or 0
        self.unpriced |= cost is None
        self.estimated |= usage.estimated


@dataclass(slots=True, eq=False)
class TaskState:
    spec: PlannedTask
    position: int
    status: str = "blocked"
    assignee: str | None = None
    assigned: bool = False
    output: str | None = None
    structured: Any = None
    error: Failure | None = None
    spend: Spend = field(default_factory=Spend)
    reused: bool = False
    given: bool = False
    superseded: bool = False
    unmet: int = 0
    dependents: list["TaskState"] = field(default_factory=list, repr=False)

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def key(self) -> str:
        return f"task/{self.spec.id}"

    @property
    def ended(self) -> bool:
        return self.status in ENDED

    @property
    def failed_by_itself(self) -> bool:
        return self.status == "failed" and self.error is not None and self.error.code != DEPENDENCY_FAILED


def result_key(agent: str | None, task_id: str) -> str:
    """Where a task's result lands in shared memory."""
    return f"{agent}/task:{task_id}:result"


class RunState:
    """`changed` and `became_ready` are for whoever follows the state to empty."""

    def __init__(self, spec: RunSpec) -> None:
        self.tasks: dict[str, TaskState] = {}
        self.tasks_ended = 0
        self.changed: set[TaskState] = set()
        self.became_ready: list[TaskState] = []
        self.route: e.RunRouted | None = None
        self.plan: e.PlanMade | None = None
        self.revisions: list[e.PlanRevised] = []
        self.rounds: list[e.RoundStarted] = []
        self.cursor = 0
        self.stop: e.RunStopping | None = None
        self.interrupted = False
        self.finished: e.RunFinished | None = None
        self.pending_approvals: dict[str, e.ApprovalRequested] = {}
        self.spend = Spend()
        self.charged: defaultdict[str, Spend] = defaultdict(Spend)
        self.memory: dict[str, Any] = {}
        self.messages: list[e.AgentMessage] = []
        self.files = dict(spec.attachments)
        self.active_ms = 0.0
        self._waits_ended: defaultdict[str | None, list[float]] = defaultdict(list)
        self._last_active_at: float | None = None
        self._budgets_of: dict[str, list[str]] = {}

    @classmethod
    def after(cls, spec: RunSpec, events: Iterable[e.Event]) -> Self:
        state = cls(spec)
        for event in events:
            state.apply(event)
        return state

    def apply(self, event: e.Event) -> None:
        self._keep_time(event)
        match event:
            case e.ModelFinished():
                self._charge(event, event.usage, event.cost)
            case e.AgentStarted():
                self._budgets_of[event.key] = event.budgets
            case e.TaskAssigned():
                task = self._touch(event)
                task.assignee, task.assigned = event.agent, True
                self.cursor = self.cursor if event.cursor is None or event.reused else event.cursor
            case e.TaskStarted():
                self._touch(event).status = "in_progress"
            case e.TaskFinished():
                self._finish_task(event)
            case e.ToolFinished():
                self._apply_effects(event)
            case e.ApprovalRequested() if not event.reused:
                self.pending_approvals[event.key] = event
            case e.ApprovalDecided() | e.ApprovalWithdrawn():
                self.pending_approvals.pop(event.key, None)
                self._waits_ended[event.task].append(event.at)
            case _:
                self._apply_to_run(event)

    @property
    def synthesises(self) -> bool:
        """Whether the coordinator writes the answer, which it does for a goal that went to the team."""
        return self.route is not None and self.route.mode == "team" and self.route.source != "request"

    def live_plan(self) -> list[PlannedTask]:
        """The tasks as they stand after every revision."""
        return [task.spec for task in self.tasks.values() if not task.superseded]

    def last_wait_before(self, event: e.Event) -> float:
        """When the event's task last stopped waiting for a reviewer, or the run for a worker."""
        waits = (self._waits_ended[event.task], self._waits_ended[None])
        return max((ends[count - 1] for ends in waits if (count := bisect_right(ends, event.at))), default=0)

    def _apply_to_run(self, event: e.Event) -> None:
        match event:
            case e.RunStarted():
                self._waits_ended[None].append(event.at)
            case e.RunRouted():
                self.route = event
            case e.PlanMade():
                self.plan, self.tasks = event, {}
                self.changed.clear()
                self._add_tasks(event.tasks)
            case e.PlanRevised():
                self._revise(event)
            case e.RoundStarted():
                self.rounds.append(event)
            case e.RunStopping():
                self.stop = self.stop or event
                self.interrupted |= event.status in e.INTERRUPTING
            case e.RunFinished():
                self.finished = event

    def _keep_time(self, event: e.Event) -> None:
        if event.reused:
            return
        if self._last_active_at is not None and not isinstance(event, e.RunStarted):
            self.active_ms += event.at - self._last_active_at
        self._last_active_at = event.at

    def _touch(self, event: e.Event) -> TaskState:
        task = self.tasks[event.task or ""]
        self.changed.add(task)
        return task

    def _charge(self, event: e.ModelFinished | e.ToolFinished, usage: Usage, cost: float | None) -> None:
        for budget in self._budgets_of.get(event.parent, ()):
            self.charged[budget].add(usage, cost)
        if not event.reused:
            self.spend.add(usage, cost)
            if event.task:
                self._touch(event).spend.add(usage, cost)

    def _apply_effects(self, event: e.ToolFinished) -> None:
        self.memory.update(event.memory)
        if event.message:
            self.messages.append(event.message)
        for path, blob in event.result.writes.items():
            if blob is None:
                self.files.pop(path, None)
            else:
                self.files[path] = blob
        if event.usage:
            self._charge(event, event.usage, None)

    def _finish_task(self, event: e.TaskFinished) -> None:
        task = self._touch(event)
        task.status, task.output, task.structured = event.status, event.output, event.structured
        task.error, task.reused, task.given = event.error, event.reused, event.given
        self.tasks_ended += 1
        if event.status == "completed":
            self.memory[result_key(task.assignee, task.id)] = event.output
            for dependent in task.dependents:
                dependent.unmet -= 1
                self._refresh(dependent)

    def _revise(self, event: e.PlanRevised) -> None:
        self.revisions.append(event)
        patch = event.patch
        for task in self.tasks.values():
            # Also a task that failed behind another, or the plan would name a task that is no longer in it.
            if task.status in WAITING or not task.assigned:
                task.spec = patch.applied_to(task.spec)
                task.assignee = task.assignee if task.assigned else task.spec.assignee
                self.changed.add(task)
            if task.id in patch.supersede:
                task.superseded = True
                if task.status in WAITING:
                    message = "The coordinator replaced this task when it revised the plan."
                    task.status, task.error = "skipped", Failure(code="SUPERSEDED", message=message)
        self._add_tasks(patch.add)

    def _add_tasks(self, specs: list[PlannedTask]) -> None:
        for spec in specs:
            self.tasks[spec.id] = added = TaskState(spec, len(self.tasks), assignee=spec.assignee)
            self.changed.add(added)
        self.became_ready.clear()
        self.tasks_ended = sum(task.ended for task in self.tasks.values())
        for task in self.tasks.values():
            task.dependents = []
        for task in self.tasks.values():
            parents = [self.tasks[parent] for parent in task.spec.depends_on]
            task.unmet = sum(parent.status != "completed" for parent in parents)
            if not task.superseded:
                for parent in parents:
                    parent.dependents.append(task)
            self._refresh(task)

    def _refresh(self, task: TaskState) -> None:
        if task.status not in WAITING:
            return
        task.status = "blocked" if task.unmet else "pending"
        if not task.unmet:
            self.changed.add(task)
            self.became_ready.append(task)
