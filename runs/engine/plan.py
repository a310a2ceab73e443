"""Tasks, as users write them and as a plan holds them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from common.limits import enforce_limit
from common.schema import PLAIN_NAME, Spec, Text
from runs.engine.metadata import checked_task_metadata
from teams.policies import Name, Priority, Verify

TaskId = Annotated[str, StringConstraints(min_length=1, max_length=128, pattern=PLAIN_NAME)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


def _within_the_limit(tasks: Any) -> Any:
    if isinstance(tasks, list):
        enforce_limit("max_tasks", len(tasks), "tasks in a run")
    return tasks


WITHIN_TASK_LIMIT = BeforeValidator(_within_the_limit)


class Requires(Spec):
    required_tools: list[Name] = []
    required_capabilities: list[Name] = []
    required_backend: Literal["llm", "process", "acp"] | None = None
    required_provider: Name | None = None


class TaskSpec(Spec):
    """An entry of a task list, where `depends_on` holds titles."""

    title: Title
    description: Text
    assignee: Text | None = None
    depends_on: tuple[Text, ...] = ()
    memory_scope: Literal["dependencies", "all"] = "dependencies"
    dependency_payload: Literal["output", "structured", "both"] = "output"
    role: Annotated[Text, Field(max_length=200)] | None = None
    priority: Priority = "normal"
    metadata: Annotated[dict[str, Any], AfterValidator(checked_task_metadata)] = {}
    max_retries: Annotated[int, Field(ge=0, le=100)] = 0
    retry_delay_ms: Annotated[float, Field(ge=0)] = 1000
    retry_backoff: Annotated[float, Field(ge=0, le=100)] = 2
    requires: Requires | None = None
    verify: Verify | None = None


class PlannedTask(TaskSpec):
    """An entry of a plan, where `depends_on` holds ids."""

    id: TaskId


class Plan(Spec):
    """The plan artifact."""

    version: Literal[1]
    goal: Text | None = None
    tasks: Annotated[list[PlannedTask], Field(min_length=1), WITHIN_TASK_LIMIT]


class PlanPatch(Spec):
    """A repair after a failure. History stays: only waiting tasks, and the one that failed, are touched.

    `supersede` maps a task to the task that its dependents use instead, or to None to do without it.
    """

    reason: Text = ""
    add: list[PlannedTask] = []
    reassign: dict[str, str] = {}
    supersede: dict[str, str | None] = {}

    def applied_to(self, task: PlannedTask) -> PlannedTask:
        """A waiting task with its new agent and dependencies."""
        parents = (self.supersede.get(parent, parent) for parent in task.depends_on)
        depends_on = tuple(dict.fromkeys(parent for parent in parents if parent))
        return task.model_copy(update={"assignee": self.reassign.get(task.id, task.assignee), "depends_on": depends_on})
