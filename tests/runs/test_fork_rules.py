"""What a fork or a follow-up keeps of the run before it. No worker runs, so journals are written here."""

import pytest

from common.errors import Refusal
from runs.engine import events as e
from runs.engine.request import RunRequest
from runs.fork import ForkRequest, fork_run
from runs.models import Run, RunEvent
from runs.start import follow_up, start_run
from teams.catalog import save_team
from teams.models import Provider
from teams.spec import TeamSpec
from tests.support.teams import task, team

WAIVED = {"approvals": {"waiveTools": ["file_write"], "quorum": 2}}


@pytest.fixture(autouse=True)
def provider(db):
    Provider.objects.create(name="openai", config={"name": "openai", "kind": "demo"})


def ended_run(user, assigned_to=None, **body):
    run = start_run(RunRequest.parse(body), user)
    if assigned_to:
        events = [
            e.PlanMade(source="user", tasks=run.spec.tasks),
            e.TaskAssigned(task="a", agent=assigned_to, reason="Next in turn"),
        ]
        for seq, event in enumerate(events, 1):
            RunEvent.objects.create(run=run, seq=seq, type=event.type, version=1, data=e.write_event(event))
    Run.objects.update(status="cancelled")
    return Run.objects.get(pk=run.pk)


def test_an_operator_does_not_inherit_the_waivers_of_an_admins_unsaved_team(user_with):
    admin, operator = user_with("admin"), user_with("operator")
    run = ended_run(admin, "writer", team=team(orchestrator=WAIVED), tasks=[task("A")])
    change = ForkRequest(task="a", description="Something else.")
    runs = [fork_run(run, change, operator), follow_up(run, "Something else.", operator), fork_run(run, change, admin)]
    policies = [each.spec.team.orchestrator.approvals for each in runs]
    assert [(each.waive_tools, each.quorum) for each in policies] == [([], 2), ([], 2), (["file_write"], 2)]


def test_a_changed_task_stays_with_the_agent_that_the_scheduler_chose(user_with):
    user = user_with("operator")
    run = ended_run(user, "writer", team=team(), tasks=[task("A")])
    assert fork_run(run, ForkRequest(task="a", model="bigger"), user).spec.tasks[0].assignee == "writer"


def test_an_unknown_agent_is_refused_even_where_plans_may_name_one(user_with):
    user = user_with("operator")
    run = ended_run(user, "writer", team=team(orchestrator={"strictAssignees": False}), tasks=[task("A")])
    with pytest.raises(Refusal, match="ghost"):
        fork_run(run, ForkRequest(task="a", assignee="ghost"), user)


@pytest.mark.parametrize("work", [{"goal": "Go", "agent": "writer"}, {"tasks": [task("A", assignee="writer")]}])
def test_a_run_with_no_plan_yet_is_checked_against_the_latest_team(user_with, work):
    user = user_with("operator")
    save_team(TeamSpec.parse(team("crew")), user)
    run = ended_run(user, team="crew", **work)
    save_team(TeamSpec.parse(team("crew", ["researcher"])), user)
    with pytest.raises(Refusal, match="writer"):
        fork_run(run, ForkRequest(latest_team=True), user)
