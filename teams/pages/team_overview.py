"""The list of teams, a team's agents, and exporting or deleting a team."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from common.access import REVIEW, user_of
from common.downloads import saved_as
from common.errors import NotFound
from common.text_search import containing
from teams.catalog import delete_team, get_team, get_version
from teams.checks import team_issues
from teams.connectors import connector_specs
from teams.forms.layout import TABS
from teams.models import Team
from teams.overview import agent_cards, is_scripted
from teams.providers import provider_specs
from teams.spec import TeamSpec
from teams.team_file import as_json, as_yaml
from teams.tools.grants import known_tools

FORMATS = {"json": as_json, "yaml": as_yaml}
TEAMS_A_PAGE = 48


def team_context(team: Team) -> dict[str, Any]:
    """What templates/teams/frame.html shows around every page of a team."""
    spec, providers, connectors = team.spec, provider_specs(), connector_specs()
    tools = {tool.name for tool in known_tools(connectors)}
    return {
        "team": team,
        "spec": spec,
        "tabs": TABS,
        "scripted": is_scripted(spec, providers),
        "faults": team_issues(spec, providers, connectors),
        "idle_waivers": [name for name in spec.orchestrator.approvals.waive_tools if name not in tools],
        "absent_reviewers": _absent_reviewers(spec),
    }


@require_safe
def list_teams(request: HttpRequest) -> HttpResponse:
    q = request.GET.get("q", "").strip()
    found = Team.objects.filter(containing(q, "name")).order_by("name")
    page, providers = Paginator(found, TEAMS_A_PAGE).get_page(request.GET.get("page")), provider_specs()
    cards = [(team, spec := team.spec, is_scripted(spec, providers)) for team in page]
    return render(request, "teams/list.html", {"cards": cards, "page": page, "q": q})


@require_safe
def show_team(request: HttpRequest, name: str) -> HttpResponse:
    context = team_context(get_team(name))
    spec = context["spec"]
    context |= {"cards": agent_cards(spec, connector_specs()), "coordinator": spec.model_of(spec.coordinator)}
    return render(request, "teams/team.html", context | {"tab": "agents"})


@require_safe
def export_team(request: HttpRequest, name: str, extension: str, number: int | None = None) -> HttpResponse:
    if extension not in FORMATS:
        raise NotFound("A team exports as json or yaml.")
    team = get_team(name)
    spec = team.spec if number is None else get_version(team, number).spec
    content_type = f"application/{extension}; charset=utf-8"
    return HttpResponse(FORMATS[extension](spec), content_type, headers=saved_as(f"{team.name}.{extension}"))


@require_POST
def remove_team(request: HttpRequest, name: str) -> HttpResponse:
    delete_team(name, user_of(request))
    messages.success(request, f"Deleted {name}. Its runs are still under Runs.")
    return redirect("teams")


def _absent_reviewers(team: TeamSpec) -> list[str]:
    """Not a fault, because someone may sign in for the first time later."""
    named = team.orchestrator.approvals.reviewers
    able = {user.username for user in User.objects.filter(username__in=named) if user.has_perm(REVIEW)}
    return [name for name in named if name not in able]
