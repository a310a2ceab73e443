"""What a reviewer is asked to approve. The hash covers all of it, and an edit may change only `EDITABLE`."""

from typing import Any

from common.schema import Failure, JsonObject, Spec, Text
from runs.engine.plan import PlannedTask, PlanPatch

EDITABLE = {"plan": "tasks", "tool": "arguments"}


class Content(Spec):
    @property
    def subject(self) -> object:
        """The part that the engine acts on. The rest is context for the reviewer."""
        raise NotImplementedError


class AgentSummary(Spec):
    name: str
    provider: str | None = None
    model: str | None = None
    connector: str | None = None
    tools: list[str] = []


class PlanContent(Content):
    """Only a plan that the coordinator made can be sent back to it.

    In a fork, the tasks in `reused` do not run, nor do those for which a person gave the `outputs`.
    """

    goal: Text | None
    tasks: list[PlannedTask]
    agents: list[AgentSummary]
    from_coordinator: bool
    reused: list[str] = []
    outputs: dict[str, Text] = {}

    @property
    def subject(self) -> object:
        return self.tasks


class RevisionContent(Content):
    failed_task: PlannedTask
    error: Failure
    patch: PlanPatch

    @property
    def subject(self) -> object:
        return self.patch


class TaskContent(Content):
    task: PlannedTask
    agent: AgentSummary

    @property
    def subject(self) -> object:
        return self.task, self.agent.name


class TaskOutcome(Spec):
    id: str
    title: str
    status: str
    excerpt: Text


class RoundContent(Content):
    round: int
    finished: list[TaskOutcome]
    next: list[PlannedTask]

    @property
    def subject(self) -> object:
        return self.next


class ToolContent(Content):
    """For the kinds `tool` and `recovery`. Only arguments with `parameters` to check them can be edited."""

    agent: str
    task_title: str | None
    tool: Text
    arguments: JsonObject
    parameters: dict[str, Any] | None = None
    preview: dict[str, Text] = {}

    @property
    def subject(self) -> object:
        return self.tool, self.arguments
