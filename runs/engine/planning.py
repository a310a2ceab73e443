"""Get a valid plan, however the run began, and have it approved where the team asks for that."""

import itertools
from collections.abc import Sequence

from common.redaction import title_from
from runs.engine import events as e
from runs.engine import prompts
from runs.engine.approvals import PlanContent
from runs.engine.coordinator import NO_PLAN, ask_for_a_plan
from runs.engine.handoff import SHORT_CIRCUIT
from runs.engine.outcomes import Failed
from runs.engine.plan import PlannedTask, TaskSpec
from runs.engine.review import Question, approve_or_stop
from runs.engine.run import ActiveRun
from runs.engine.validation import with_ids


async def plan(run: ActiveRun) -> None:
    feedback = ""
    for number in itertools.count(1):
        key = "plan" if number == 1 else f"plan/{number}"
        made = run.journal.find(e.PlanMade, key)
        if made is None:
            source, tasks = await _draft(run, key, feedback)
            made = run.journal.append(e.PlanMade(key=key, source=source, tasks=tasks))
        if run.spec.plan_only or not run.settings.approvals.plan:
            return
        content = PlanContent(
            goal=run.spec.goal,
            tasks=made.tasks,
            agents=[run.roster.summary(name) for name in run.roster.names],
            from_coordinator=made.source in ("coordinator", "degraded"),
            reused=run.spec.fork.reuse if run.spec.fork else [],
            outputs=run.spec.fork.outputs if run.spec.fork else {},
        )
        approved, decided = approve_or_stop(run, Question(f"{key}/approval", "plan"), content)
        if decided.decision == "approve":
            if approved.tasks != made.tasks:
                run.journal.once(e.PlanMade(key=f"{key}/edited", source="reviewer", tasks=approved.tasks))
            return
        feedback = prompts.plan_sent_back(approved.tasks, decided.reason)


async def _draft(run: ActiveRun, key: str, feedback: str) -> tuple[e.PlanSource, list[PlannedTask]]:
    spec, route = run.spec, run.state.route
    assert route
    if spec.tasks:
        for index, warning in enumerate(spec.warnings):
            run.warn(f"{key}/warning/{index}", warning.code, warning.message)
        return "user", spec.tasks
    goal = spec.goal or ""
    if route.mode == "single":
        return "single", [
            PlannedTask(id=SHORT_CIRCUIT, title=title_from(goal, 80), description=goal, assignee=spec.agent)
        ]
    if route.source == "governance":
        order = run.settings.required_order
        return "governance", _one_each(run, order or run.settings.required_roles, chained=bool(order))
    try:
        checked = await ask_for_a_plan(run, key, feedback)
    except Failed as failed:
        if failed.failure.code != NO_PLAN or not run.settings.allow_degraded_plan or run.roster.can_act:
            raise
        run.warn(f"{key}/degraded", "PLAN_DEGRADED", f"Each agent works on the whole goal. {failed.failure.message}")
        return "degraded", _one_each(run, run.roster.names, chained=False)
    for index, issue in enumerate(checked.warnings):
        run.warn(f"{key}/warning/{index}", issue.code, issue.message)
    return "coordinator", checked.tasks


def _one_each(run: ActiveRun, roles: Sequence[str], *, chained: bool) -> list[PlannedTask]:
    names = [agent.name for agent in map(run.team.agent, roles) if agent]
    return with_ids(
        [
            TaskSpec(
                title=name,
                description=run.spec.goal or "",
                assignee=name,
                depends_on=(names[index - 1],) if chained and index else (),
            )
            for index, name in enumerate(names)
        ]
    )
