"""What a reviewer needs beside the content: the agents behind tasks, earlier costs, and what edits changed."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any, NamedTuple

from approvals.content import typed
from approvals.hidden import revealed
from approvals.models import Approval, Edit, Vote
from common.documents import write_yaml
from runs.engine.approvals import AgentSummary, PlanContent, ToolContent
from runs.engine.events import Purpose
from runs.engine.model_routes import routes_for
from runs.engine.plan import PlannedTask
from runs.engine.roster import Roster
from runs.models import Relation, Run, RunStatus, Task
from teams.connectors import connector_specs

RECENT_RUNS = 50
SIMILAR_RUNS = 10
SHOWN_IN_THE_ROW = {"id", "title", "description", "assignee", "dependsOn"}


class TaskRow(NamedTuple):
    task: PlannedTask
    agent: AgentSummary | None
    after: list[str]
    settings: dict[str, Any]


class Spread(NamedTuple):
    least: float
    median: float
    most: float

    @property
    def varies(self) -> bool:
        return self.least != self.most


class SimilarRuns(NamedTuple):
    runs: int
    tasks: Spread
    tokens: Spread
    cost: Spread | None


class Difference(NamedTuple):
    edit: Edit
    before: str
    after: str


def task_rows(run: Run, tasks: Iterable[PlannedTask], plan: Sequence[PlannedTask]) -> list[TaskRow]:
    """Each of `tasks` with the model that will really answer it, which routing may make another than its agent's."""
    spec, titles = run.spec, {task.id: task.title for task in plan}
    roster, needed = Roster(spec.team, connector_specs()), {parent for task in plan for parent in task.depends_on}
    purpose: Purpose = "short-circuit" if run.routing and run.routing["mode"] == "single" else "worker"

    def agent_for(task: PlannedTask) -> AgentSummary | None:
        if task.assignee not in roster.agents:
            return None
        route = routes_for(spec, roster.agents[task.assignee], purpose, task, leaf=task.id not in needed)[0]
        return roster.summary(task.assignee).model_copy(update={"provider": route.provider, "model": route.model})

    return [
        TaskRow(
            task,
            agent_for(task),
            [titles.get(dependency, dependency) for dependency in task.depends_on],
            {name: value for name, value in task.to_json().items() if name not in SHOWN_IN_THE_ROW},
        )
        for task in tasks
    ]


def plan_in(run_id: str) -> list[PlannedTask]:
    return [task.spec for task in Task.objects.filter(run=run_id).only("definition")]


def similar_runs(team_name: str, task_count: int) -> SimilarRuns | None:
    """Of the team's recent successes, those closest in size. Forks and replays reuse work, so they mislead."""
    recent = (
        Run.objects.filter(team_name=team_name, status=RunStatus.OK, tasks_ended__gt=0)
        .exclude(relation__in=[Relation.FORK, Relation.REPLAY])
        .only("task_count", "input_tokens", "output_tokens", "cost")
        .order_by("-pk")[:RECENT_RUNS]
    )
    runs = sorted(recent, key=lambda run: abs(run.task_count - task_count))[:SIMILAR_RUNS]
    if not runs:
        return None
    costs = [run.cost for run in runs if run.cost is not None]
    return SimilarRuns(
        runs=len(runs),
        tasks=_spread([run.task_count for run in runs]),
        tokens=_spread([run.input_tokens + run.output_tokens for run in runs]),
        cost=_spread(costs) if costs else None,
    )


def differences(approval: Approval, content: dict[str, Any]) -> list[Difference]:
    """Newest first."""
    edits = list(approval.edits.all())
    if not edits:
        return []
    texts = [_as_text(approval.kind, each) for each in [*(edit.replaced_content for edit in edits), content]]
    return [Difference(*each) for each in zip(edits, texts, texts[1:], strict=False)][::-1]


def history(approval: Approval) -> list[Vote | Edit]:
    entries: list[Vote | Edit] = [*approval.votes.all(), *approval.edits.all()]
    return sorted(entries, key=lambda entry: (entry.version, isinstance(entry, Vote)))


def _spread(values: list[float]) -> Spread:
    return Spread(min(values), median(values), max(values))


def _as_text(kind: str, content: dict[str, Any]) -> str:
    """The editable part, in a form whose lines are worth comparing."""
    editable: Any
    match typed(kind, content):
        case PlanContent(tasks=tasks):
            titles = {task.id: task.title for task in tasks}
            editable = [_with_titles(task, titles) for task in tasks]
        case ToolContent(arguments=arguments):
            editable = arguments
    return revealed(write_yaml(editable, width=2**30))


def _with_titles(task: PlannedTask, titles: dict[str, str]) -> dict[str, Any]:
    fields = task.to_json()
    del fields["id"]
    return {**fields, "dependsOn": [titles[each] for each in task.depends_on]} if task.depends_on else fields
