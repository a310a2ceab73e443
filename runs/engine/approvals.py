"""What a reviewer is asked to approve. The hash covers all of it, and an edit may change only `EDITABLE`."""

from typing import Any

from common.schema import Failure, JsonObject, Spec, Text
from runs.engine.plan import PlannedTask, PlanPatch

EDITABLE = {"plan": "tasks", "tool": "arguments"}


class AgentSummary(Spec):
    name: str
    provider: str | None = None
    model: str | None = None
    connector: str | None = None
    tools: list[str] = []


class PlanContent(Spec):
    """Only a plan that the coordinator made can be sent back to it."""

    goal: Text | None
    tasks: list[PlannedTask]
    agents: list[AgentSummary]
    from_coordinator: bool


class RevisionContent(Spec):
    failed_task: PlannedTask
    error: Failure
    patch: PlanPatch


class TaskContent(Spec):
    task: PlannedTask
    agent: AgentSummary


class TaskOutcome(Spec):
    id: str
    title: str
    status: str
    excerpt: Text


class RoundContent(Spec):
    round: int
    finished: list[TaskOutcome]
    next: list[PlannedTask]


class ToolContent(Spec):
    """For the kinds `tool` and `recovery`. Only arguments with `parameters` to check them can be edited."""

    agent: str
    task_title: str | None
    tool: Text
    arguments: JsonObject
    parameters: dict[str, Any] | None = None
    preview: dict[str, Text] = {}
