"""A run and its tasks as the API shows them."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import orjson
from pydantic import ConfigDict

from common.db import rows_of
from common.schema import Failure, Spec
from runs.models import Run

TASK_ROWS = """
    SELECT definition, status, assignee, output, CAST(structured AS text), CAST(error AS text), reused,
        input_tokens, output_tokens, cost
    FROM runs_task WHERE run_id = %s ORDER BY position
"""


class UsageOut(Spec):
    """`cost` is in dollars, and null where a model has no known price."""

    input_tokens: int
    output_tokens: int
    cost: float | None
    estimated: bool = False


class TaskOut(Spec):
    id: str
    title: str
    description: str
    status: str
    assignee: str | None
    depends_on: list[str]
    role: str | None
    priority: str
    metadata: dict[str, Any]
    output: str | None
    structured: Any
    error: Failure | None
    usage: UsageOut
    reused: bool


class RoutingOut(Spec):
    mode: str
    reasons: list[str]
    source: str
    flags: list[str]


class RunSummary(Spec):
    id: str
    team: str
    title: str
    status: str
    error: Failure | None
    routing_decision: RoutingOut | None
    usage: UsageOut
    metadata: dict[str, Any]
    task_count: int
    tasks_ended: int
    parent: str | None
    relation: str | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class AgentResult(Spec):
    tasks: list[str]
    usage: UsageOut


class RunOut(RunSummary):
    """`agents` has the results by agent: the ids of its tasks, and what they used."""

    output: str | None
    tasks: list[TaskOut]
    agents: dict[str, AgentResult]


class EventOut(Spec):
    """The other fields depend on the type."""

    model_config = ConfigDict(extra="allow")

    seq: int
    type: str
    at: float


def summary_of(run: Run) -> RunSummary:
    return RunSummary.model_validate(_summary_fields(run))


def run_out(run: Run) -> RunOut:
    tasks = [TaskOut.model_validate(task) for task in _task_fields(run)] if run.task_count else []
    return RunOut(**_summary_fields(run), output=run.output, tasks=tasks, agents=_by_agent(tasks))


def _summary_fields(run: Run) -> dict[str, Any]:
    usage = {"input_tokens": run.input_tokens, "output_tokens": run.output_tokens, "cost": run.cost}
    same = ("id", "title", "status", "error", "metadata", "task_count", "tasks_ended", "created_at", "started_at")
    return {
        **{name: getattr(run, name) for name in (*same, "ended_at")},
        "team": run.team_name,
        "routing_decision": run.routing,
        "usage": {**usage, "estimated": run.usage_estimated},
        "parent": run.parent_id or None,
        "relation": run.relation or None,
    }


def _task_fields(run: Run) -> Iterator[dict[str, Any]]:
    for definition, status, assignee, output, structured, error, reused, *spend in rows_of(TASK_ROWS, run.id):
        spec = orjson.loads(definition)
        yield {
            **{
                name: spec[name] for name in ("id", "title", "description", "dependsOn", "role", "priority", "metadata")
            },
            "status": status,
            "assignee": assignee,
            "output": output,
            "structured": structured and json.loads(structured),
            "error": error and json.loads(error),
            "reused": reused,
            "usage": dict(zip(("inputTokens", "outputTokens", "cost"), spend, strict=True)),
        }


def _by_agent(tasks: list[TaskOut]) -> dict[str, AgentResult]:
    grouped: dict[str, list[TaskOut]] = {}
    for task in tasks:
        if task.assignee:
            grouped.setdefault(task.assignee, []).append(task)
    return {name: AgentResult(tasks=[task.id for task in own], usage=_total(own)) for name, own in grouped.items()}


def _total(tasks: list[TaskOut]) -> UsageOut:
    costs = [task.usage.cost for task in tasks]
    return UsageOut(
        input_tokens=sum(task.usage.input_tokens for task in tasks),
        output_tokens=sum(task.usage.output_tokens for task in tasks),
        cost=None if None in costs else sum(cost or 0 for cost in costs),
    )
