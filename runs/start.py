"""Every way to start a run: check the request, keep a snapshot of it, and wake a worker."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError

from common.access import OPERATE, require
from common.db import rows_of, write_transaction
from common.errors import Conflict, NotFound, Refusal
from common.live import topic_changed_on_commit
from common.redaction import title_from
from common.schema import Failure
from runs.engine.plan import Plan, PlannedTask, TaskSpec
from runs.engine.request import Earlier, RunRequest, RunSpec
from runs.engine.roster import Roster
from runs.engine.state import RunState
from runs.engine.validation import CheckedPlan, check_plan, with_ids
from runs.files import checked_attachments, files_of
from runs.models import Relation, Run, Snapshot
from runs.options import effective_team, refuse_hidden_settings, with_saved_restrictions
from runs.tasks import wake_on_commit
from teams.checks import check_team, verify_issues
from teams.connectors import connector_specs
from teams.llm.egress import server_policies
from teams.providers import provider_specs
from teams.spec import TeamSpec

LONGEST_KEY = 255


def get_run(run_id: str) -> Run:
    for run in Run.objects.raw("SELECT * FROM runs_run WHERE id = %s", [run_id]):
        return run
    raise NotFound(f"There is no run {run_id}.")


def is_under_way(run_id: str) -> bool:
    return bool(rows_of("SELECT 1 FROM runs_run WHERE id = %s AND status IN ('queued', 'running')", run_id))


def start_run(request: RunRequest, user: User, idempotency_key: str = "", *, like: RunSpec | None = None) -> Run:
    if not idempotency_key:
        return enqueue(prepare(request, user, like), user, metadata=request.metadata)
    if len(idempotency_key) > LONGEST_KEY:
        raise Refusal(f"An Idempotency-Key has at most {LONGEST_KEY} characters.")
    fingerprint = hashlib.sha256(request.model_dump_json(exclude_unset=True).encode()).hexdigest()
    earlier = Run.objects.filter(started_by=user, idempotency_key=idempotency_key).exclude(idempotency_key="")
    if (run := earlier.first()) is None:
        identity = {"idempotency_key": idempotency_key, "request_hash": fingerprint}
        try:
            return enqueue(prepare(request, user, like), user, metadata=request.metadata, **identity)
        except IntegrityError:
            run = earlier.get()
    if run.request_hash != fingerprint:
        raise Conflict(f"This Idempotency-Key started run {run.id} from another body.", code="IDEMPOTENCY_KEY_REUSED")
    return run


def prepare(request: RunRequest, user: User, like: RunSpec | None = None) -> RunSpec:
    """Raises a Refusal that names every fault.

    `like` is a run whose egress policies, and whose earlier answer if it is a follow-up, hold for this one too.
    """
    require(user, OPERATE, "start a run")
    team, version, egress, overrides = effective_team(request, user)
    refuse_hidden_settings(team, request.attachments, user)
    agent = agent_named(team, request.agent, "agent") if request.agent else None
    given = request.plan.tasks if request.plan else request.tasks
    plan = _checked(team, given or ())
    egress = [*server_policies(), *egress]
    inherited = [policy for policy in like.egress if policy not in egress] if like else []
    return RunSpec(
        team=team,
        team_version=version,
        overrides=overrides,
        goal=request.goal or (request.plan.goal if request.plan else None),
        agent=agent,
        tasks=plan.tasks or None,
        warnings=[Failure(code=issue.code, message=issue.message) for issue in plan.warnings],
        plan_only=bool(request.options and request.options.plan_only),
        egress=[*egress, *inherited],
        earlier=like.earlier if like else None,
        attachments=checked_attachments(request.attachments) if request.attachments else {},
    )


def agent_named(team: TeamSpec, name: str, field: str) -> str:
    if agent := team.agent(name):
        return agent.name
    names = ", ".join(each.name for each in team.agents)
    raise Refusal(f"{field}: {team.name} has no agent {name}. It has {names}.", code="INVALID_ASSIGNEE")


def checked_tasks(team: TeamSpec, tasks: Sequence[TaskSpec]) -> list[PlannedTask]:
    """A task list or a plan's tasks, as this team would run them."""
    if not tasks:
        raise Refusal("tasks: A plan needs at least one task.")
    return _checked(team, tasks).tasks


def enqueue(spec: RunSpec, user: User | None, *, metadata: Mapping[str, Any] = {}, **columns: Any) -> Run:
    definition = spec.model_dump_json(exclude_defaults=True)
    run = Run(team_name=spec.team.name, title=_title(spec), metadata=dict(metadata), started_by=user, **columns)
    with write_transaction():
        run.save(force_insert=True)
        Snapshot(run=run, definition=definition).save(force_insert=True)
        if not run.background:  # An eval wakes all the cases that it starts with one message.
            wake_on_commit(run.id)
        topic_changed_on_commit("runs")
    return run


def enqueue_related(source: Run, relation: Relation, spec: RunSpec, user: User) -> Run:
    lineage = {"parent_id": source.id, "root_id": source.root_id or source.id, "relation": relation}
    return enqueue(spec, user, metadata=source.metadata, **lineage)


def require_ended(run: Run, to: str) -> None:
    if not run.ended:
        raise Conflict(
            f"The run is still {run.status}. Wait for it to end, or cancel it, to {to}.", code="RUN_NOT_ENDED"
        )


def follow_up(run: Run, goal: str, user: User) -> Run:
    """A new goal for the same team, which sees the run's goal, answer and files."""
    require(user, OPERATE, "follow up a run")
    require_ended(run, "follow it up")
    source = run.spec
    team = with_saved_restrictions(source.team, user)
    _checked(team, ())
    spec = RunSpec(
        team=team,
        team_version=source.team_version,
        overrides=source.overrides,
        goal=RunRequest.parse({"team": team.name, "goal": goal}).goal,
        agent=source.agent,
        egress=source.egress,
        attachments=files_of(run),
        earlier=Earlier(
            goal=source.goal or run.title, answer=run.output or f"There is none: the run ended {run.status}."
        ),
    )
    return enqueue_related(run, Relation.FOLLOW_UP, spec, user)


def plan_of(run: Run) -> Plan:
    """The run's tasks after every edit and revision, as an artifact that runs again with the same ids."""
    spec = run.spec
    if tasks := RunState.after(spec, run.journal()).live_plan() or spec.tasks:
        return Plan(version=1, goal=spec.goal, tasks=tasks)
    if run.ended:
        raise NotFound("This run ended before it had a plan.", code="NO_PLAN")
    raise Conflict("This run has no plan yet.", code="NO_PLAN")


def _checked(team: TeamSpec, tasks: Sequence[TaskSpec]) -> CheckedPlan:
    providers, connectors = provider_specs(), connector_specs()
    check_team(team, providers, connectors)
    planned = [task for task in tasks if isinstance(task, PlannedTask)] or with_ids(tasks)
    plan = check_plan(planned, Roster(team, connectors))
    for index, task in enumerate(tasks):
        issues = verify_issues(team, task.verify, providers) if task.verify else []
        plan.faults.extend(issue._replace(path=f"tasks.{index}.{issue.path}") for issue in issues)
    if plan.faults:
        codes = {fault.code for fault in plan.faults}
        raise Refusal(code=_code_for(codes), issues=plan.faults[:200])
    return plan


def _code_for(faults: set[str]) -> str:
    if faults <= {"NO_ELIGIBLE_AGENT", "ASSIGNEE_REQUIREMENTS_MISMATCH"}:
        return "INVALID_TASK_REQUIREMENTS"
    if faults <= {"UNKNOWN_DEPENDENCY", "DEPENDENCY_CYCLE"}:
        return "INVALID_TASK_DEPENDENCIES"
    return "INVALID_ASSIGNEE" if faults == {"INVALID_ASSIGNEE"} else "INVALID_PLAN"


def _title(spec: RunSpec) -> str:
    if spec.goal and spec.goal.strip():
        return title_from(spec.goal, 300)
    tasks = spec.tasks or []
    others = f" and {len(tasks) - 1:,} more" if len(tasks) > 1 else ""
    return title_from(tasks[0].title, 250) + others if tasks else "Untitled"
