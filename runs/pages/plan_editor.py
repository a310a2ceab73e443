"""The page on which a plan is edited, saved, exported and run, and the check that the editor calls."""

import re
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import normalize_newlines
from django.views.decorators.http import require_http_methods, require_POST

from common.access import OPERATE, user_of
from common.errors import Issue, Refusal
from common.ids import new_id
from common.schema import MOST_ISSUES, Spec
from common.text import clean, digest
from runs.engine.plan import Plan, PlannedTask
from runs.engine.request import Goal, RunRequest
from runs.models import Run, SavedPlan
from runs.plan_form import posted_tasks
from runs.saved_plans import delete_plan, download, plan_in, revision, save_plan
from runs.start import checked_tasks, get_run, plan_of, start_run
from teams.catalog import find_team, get_team, team_names
from teams.policies import Name
from teams.spec import TeamSpec

_IN_A_TASK = re.compile(r"(?:plan\.)?tasks\.(\d+)\.?(.*)")

page_view = require_http_methods(["GET", "HEAD", "POST"])


class Heading(Spec):
    name: Name
    goal: Goal | None


@dataclass
class Editor:
    """An empty `team_name` stands for the team as it was in `run`."""

    name: str = ""
    team_name: str = ""
    plan: Plan | None = None
    saved: SavedPlan | None = None
    run: Run | None = None

    def show(self, request: HttpRequest, refusal: Refusal | None = None) -> HttpResponse:
        goal, based_on = self.plan and self.plan.goal, self.saved and revision(self.saved)
        start = {"name": self.name, "team": self.team_name, "goal": goal or "", "based_on": based_on or ""}
        context = {"editor": self, "values": request.POST if refusal else start, "refusal": refusal}
        context |= {"teams": team_names(), "submission": new_id()}
        return render(request, "runs/plans/edit.html", context, status=refusal.status if refusal else 200)

    def respond(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            return self.show(request)
        try:
            return self._act(request, request.POST.get("do", "save"))
        except Refusal as refusal:
            return self.show(request, refusal)

    def _act(self, request: HttpRequest, action: str) -> HttpResponse:
        name = request.POST.get("name", "").strip()
        if not name and action in ("save", "copy"):
            raise Refusal("Give the plan a name to save it under.")
        heading = Heading.parse({"name": name or "plan", "goal": typed_goal(request.POST) or None})
        plan = Plan(version=1, goal=heading.goal, tasks=posted_tasks(request.POST))
        if action in ("json", "yaml"):
            return download(heading.name, plan, "yaml" if action == "yaml" else "json")
        if action == "run":
            return self._run(request, plan)
        return self._save(request, heading.name, plan, as_copy=action == "copy")

    def _run(self, request: HttpRequest, plan: Plan) -> HttpResponse:
        source = self.run.spec if self.run else None
        team = request.POST.get("team") or (source and source.team)
        if not team:
            raise Refusal("Choose the team that will run the plan.")
        body = RunRequest.parse({"team": team, "plan": plan, "attachments": source.attachments if source else {}})
        return redirect(start_run(body, user_of(request, OPERATE), submission_key(request.POST), like=source))

    def _save(self, request: HttpRequest, name: str, plan: Plan, *, as_copy: bool) -> HttpResponse:
        if not (team_name := request.POST.get("team")):
            raise Refusal("A saved plan belongs to a saved team. Choose one.")
        if as_copy and name == self.name:
            name = f"{name[:93]} (copy)"
        replacing, based_on = None if as_copy else self.saved, request.POST.get("based_on", "")
        saved = save_plan(name, team_name, plan, user_of(request), replacing=replacing, based_on=based_on)
        messages.success(request, f"Saved {saved.name}.")
        return redirect(f"/plans/{saved.pk}")


@page_view
def new_plan(request: HttpRequest) -> HttpResponse:
    if not (run_id := request.GET.get("run")):
        return Editor(team_name=request.GET.get("team", "")).respond(request)
    run = get_run(run_id)
    if not run.task_count:
        return render(request, "runs/plans/planning.html", {"run": run})
    if request.headers.get("HX-Request"):
        # The page that waited for this plan has to load again, to get the editor's scripts.
        return HttpResponse(status=204, headers={"HX-Refresh": "true"})
    of_saved_team = run.spec.team_version and find_team(run.team_name)
    return Editor(team_name=run.team_name if of_saved_team else "", plan=plan_of(run), run=run).respond(request)


@page_view
def saved_plan(request: HttpRequest, number: int) -> HttpResponse:
    saved = SavedPlan.objects.filter(pk=number).first()
    if not saved and request.method == "POST":
        return Editor().show(
            request, Refusal("Someone deleted this plan. Your edits are here: save them as a new one.")
        )
    saved = saved or get_object_or_404(SavedPlan, pk=number)
    return Editor(saved.name, saved.team_name, plan_in(saved), saved).respond(request)


@require_POST
def delete(request: HttpRequest, number: int) -> HttpResponse:
    saved = get_object_or_404(SavedPlan, pk=number)
    delete_plan(saved, user_of(request))
    messages.success(request, f"Deleted {saved.name}. Its runs stay.")
    return redirect("/plans")


@require_POST
def check(request: HttpRequest) -> HttpResponse:
    """It changes nothing, so every role may call it: reviewers edit plans too."""
    agents: list[str] = []
    issues: list[Issue] = []
    try:
        team = _team_to_check_against(request.POST)
        agents = [agent.name for agent in team.agents]
        tasks = posted_tasks(request.POST)
        issues = _cleared_assignees(tasks, checked_tasks(team, tasks))
    except Refusal as refusal:
        issues = refusal.issues or [Issue(refusal.message)]
    return JsonResponse({"agents": agents, "faults": [_located(issue) for issue in issues[:MOST_ISSUES]]})


def typed_goal(form: QueryDict) -> str:
    return normalize_newlines(form.get("goal", "")).strip()


def submission_key(form: QueryDict) -> str:
    """The same for a double click, and different once the page is loaded again or anything in it is changed."""
    return digest(form.dict())


def _team_to_check_against(form: QueryDict) -> TeamSpec:
    if name := form.get("team"):
        return get_team(name).spec
    if run_id := form.get("run"):
        return get_run(clean(run_id)).spec.team
    raise Refusal("Choose a team, and the plan will be checked against it.")


def _cleared_assignees(given: list[PlannedTask], checked: list[PlannedTask]) -> list[Issue]:
    """A team without `strictAssignees` accepts these, and the editor is the one place to say so beforehand."""
    return [
        Issue(f"The team has no agent {before.assignee}, so another will be chosen", f"tasks.{position}.assignee")
        for position, (before, after) in enumerate(zip(given, checked, strict=True))
        if before.assignee and not after.assignee
    ]


def _located(issue: Issue) -> dict[str, Any]:
    if place := _IN_A_TASK.fullmatch(issue.path):
        return {"position": int(place[1]), "field": place[2], "message": issue.message}
    return {"message": issue.message}
