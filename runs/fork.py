"""Run again from part of a run's journal: a fork reuses unaffected tasks, a replay every step."""

from typing import Self

from django.contrib.auth.models import User
from pydantic import model_validator

from common.access import OPERATE, require
from common.errors import Conflict, Refusal
from common.schema import Spec, Text
from runs.engine.events import AgentStarted
from runs.engine.forking import affected
from runs.engine.plan import PlannedTask
from runs.engine.request import Fork, RunSpec
from runs.engine.state import RunState, TaskState
from runs.engine.structured import read_structured
from runs.models import Relation, Run
from runs.options import refuse_hidden_settings, with_overrides, with_saved_restrictions
from runs.start import agent_named, checked_tasks, enqueue_related, require_ended
from teams.catalog import get_team
from teams.checks import check_team
from teams.connectors import connector_specs
from teams.policies import Name, Route
from teams.providers import provider_specs
from teams.spec import AgentSpec, ModelName, TeamSpec
from teams.tools.grants import granted_tools


class ForkRequest(Spec):
    """Without `task`, whatever did not complete runs again."""

    task: Text | None = None
    description: Text | None = None
    assignee: Name | None = None
    provider: Name | None = None
    model: ModelName | None = None
    output: Text | None = None
    latest_team: bool = False

    @model_validator(mode="after")
    def _one_kind_of_change(self) -> Self:
        reruns = self.description is not None or self.assignee or self.provider or self.model
        if self.task is None and (reruns or self.output is not None):
            raise ValueError("Name the `task` to change")
        if reruns and self.output is not None:
            raise ValueError("Replace the task's `output`, or change how it runs, not both")
        return self


class ForkPreview(Spec):
    """A task whose output is replaced does not run, so it counts as reused."""

    rerun: list[str]
    reuse: list[str]


def preview_fork(run: Run, request: ForkRequest) -> ForkPreview:
    spec = _fork_spec(run, request, None)
    reuse = {*spec.fork.reuse, *spec.fork.outputs} if spec.fork else set()
    ids = [task.id for task in spec.tasks or ()]
    return ForkPreview(rerun=[i for i in ids if i not in reuse], reuse=[i for i in ids if i in reuse])


def fork_run(run: Run, request: ForkRequest, user: User) -> Run:
    require(user, OPERATE, "fork a run")
    spec = _fork_spec(run, request, user)
    if request.latest_team:
        refuse_hidden_settings(spec.team, spec.attachments, user)
    return enqueue_related(run, Relation.FORK, spec, user)


def replay_run(run: Run, user: User) -> Run:
    require(user, OPERATE, "replay a run")
    require_ended(run, "replay it")
    return enqueue_related(run, Relation.REPLAY, run.spec.model_copy(update={"replay_of": run.id}), user)


def _fork_spec(run: Run, request: ForkRequest, user: User | None) -> RunSpec:
    require_ended(run, "fork it")
    source, events = run.spec, list(run.journal())
    state = RunState.after(source, events)
    version = source.team_version
    if request.latest_team:
        latest = get_team(source.team.name)
        team, version = with_overrides(latest.spec, source.overrides), latest.version
    else:
        team = with_saved_restrictions(source.team, user)
    fresh = {"team": team, "team_version": version, "plan_only": False, "replay_of": None, "unattended": None}
    # A fork that was stopped before it took anything over would otherwise look as if nothing had completed.
    untouched = source.fork and not request.latest_team and not any(task.assigned for task in state.tasks.values())
    if request.task is None and (untouched or not state.tasks):
        return _from_the_start(source, team).model_copy(update=fresh)
    target = _target(state, request)
    if target is None and run.status == "ok" and not (source.plan_only or request.latest_team):
        raise Conflict("Every task completed. Name the `task` to fork from.", code="NOTHING_TO_RETRY")
    tasks = checked_tasks(team, [_changed(task, target, request, team) for task in state.live_plan()])
    outputs = (
        {target.id: _checked_output(team, target, request.output)} if target and request.output is not None else {}
    )
    agents = _changed_agents(source.team, team)
    changed = {each.task for each in events if isinstance(each, AgentStarted) and each.task and each.agent in agents}
    again = affected(state, events, changed | ({target.id} if target else set()), next(iter(outputs), None))
    fork = Fork(
        source=run.id,
        reuse=[task.id for task in tasks if task.id not in again and state.tasks[task.id].status == "completed"],
        outputs=outputs,
        routes=_routes(source, team, target, request),
    )
    return source.model_copy(update={**fresh, "tasks": tasks, "warnings": [], "fork": fork})


def _from_the_start(source: RunSpec, team: TeamSpec) -> RunSpec:
    """A run that ended before any task began, checked against the team that runs it now."""
    check_team(team, provider_specs(), connector_specs())
    agent = source.agent and agent_named(team, source.agent, "agent")
    return source.model_copy(update={"agent": agent, "tasks": source.tasks and checked_tasks(team, source.tasks)})


def _target(state: RunState, request: ForkRequest) -> TaskState | None:
    if request.task is None:
        return None
    task = state.tasks.get(request.task)
    if task is None or task.superseded:
        raise Refusal(f"task: The run has no task with the id {request.task}.", code="UNKNOWN_TASK")
    return task


def _changed(task: PlannedTask, target: TaskState | None, request: ForkRequest, team: TeamSpec) -> PlannedTask:
    """The target stays with the agent that the scheduler gave it to, so that only what was asked for changes."""
    if target is None or task.id != target.id or request.output is not None:
        return task
    description = task.description if request.description is None else request.description
    assignee = agent_named(team, request.assignee, "assignee") if request.assignee else task.assignee
    if assignee is None and target.assignee and team.agent(target.assignee):
        assignee = target.assignee
    return task.model_copy(update={"description": description, "assignee": assignee})


def _changed_agents(before: TeamSpec, now: TeamSpec) -> set[str]:
    """Those that a newer team would have work differently. Restrictions that it gained do not count."""
    connectors = connector_specs()

    def conduct(team: TeamSpec, agent: AgentSpec | None) -> object:
        return agent and (
            agent.model_copy(update={"egress_policy": None}),
            team.model_of(agent),
            team.orchestrator.model_routing,
            [grant.name for grant in granted_tools(agent, team, connectors)],
        )

    return {old.name for old in before.agents if conduct(before, old) != conduct(now, now.agent(old.name))}


def _checked_output(team: TeamSpec, task: TaskState, output: str) -> str:
    agent = team.agent(task.assignee or "")
    if agent and agent.output_schema and (fault := read_structured(output, agent.output_schema)[1]):
        raise Refusal(f"output: It must fit the outputSchema of {agent.name}: {fault}")
    return output


def _routes(source: RunSpec, team: TeamSpec, target: TaskState | None, request: ForkRequest) -> dict[str, Route]:
    routes = dict(source.fork.routes) if source.fork else {}
    if target and request.assignee:
        routes.pop(target.id, None)
    if target is None or not (request.provider or request.model):
        return routes
    agent = team.agent(request.assignee or target.assignee or "") or team.agents[0]
    if agent.backend:
        raise Refusal(f"model: {agent.name} is an external agent, which has no model to change.")
    rerouted = agent.model_copy(update=request.model_dump(include={"provider", "model"}, exclude_none=True))
    provider, model = team.model_of(rerouted)
    required = target.spec.requires.required_provider if target.spec.requires else None
    if required not in (None, provider):
        raise Refusal(f"provider: The task requires the provider {required}.")
    agents = [rerouted if each is agent else each for each in team.agents]
    check_team(team.model_copy(update={"agents": agents}), provider_specs(), connector_specs())
    return {**routes, target.id: Route(provider=provider, model=model or "")}
