"""Edit an agent, or one tab of a team's settings. Only what a person changed is saved, onto the latest version."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from common.access import OPERATE, user_of
from common.errors import Conflict, NotFound, Refusal
from teams.catalog import get_team, save_team
from teams.connectors import connector_specs
from teams.edits import with_agent, without_agent
from teams.forms.containers import ACTION
from teams.forms.editor import Editor
from teams.forms.layout import AGENT_PANELS, TABS
from teams.forms.options import options_for
from teams.forms.sheet import Entries
from teams.models import Team, TeamVersion
from teams.overview import effective_tools
from teams.pages.team_overview import team_context
from teams.spec import AgentSpec, TeamSpec

PREVIEW = "preview-tools"
GRANTS = ("toolPreset", "tools", "disallowedTools", "backend")
NEW_AGENT = AgentSpec.model_construct(name="")


@require_http_methods(["GET", "POST"])
def edit_settings(request: HttpRequest, name: str, tab: str) -> HttpResponse:
    if tab not in TABS:
        raise NotFound(f"A team has no settings called {tab}.")
    team = get_team(name)
    opened, seen = _versions(request, team)
    editor = Editor(opened.spec, TABS[tab].panels, options_for(team.spec), _entries(request))
    context = {"tab": tab, "opened": opened}
    if tab == "coordinator":
        grants = [f"coordinator.{path}" for path in GRANTS if f"coordinator.{path}" in editor.shapes]
        draft = editor.draft(team.spec, grants)
        context["tools"] = effective_tools(draft.coordinator, draft, connector_specs())
    return _answer(request, team, editor, "settings", context, lambda: editor.applied_to(team.spec, seen.spec))


@require_http_methods(["GET", "POST"])
def edit_agent(request: HttpRequest, name: str) -> HttpResponse:
    """`?name=` edits that agent and `?copy=` starts from it. With neither, the agent is new."""
    team = get_team(name)
    opened, seen = _versions(request, team)
    agent = _agent(opened.spec, request.GET["name"]) if "name" in request.GET else None
    start = agent or _new_agent(opened.spec, request.GET.get("copy"))
    editor = Editor(start, AGENT_PANELS, options_for(team.spec), _entries(request))

    def changed() -> TeamSpec:
        latest = team.spec.agent(agent.name) if agent else None
        if agent and not latest and seen.spec.agent(agent.name):
            raise Conflict(f"Someone removed or renamed {agent.name} while you were editing. Saving again adds it.")
        edited = editor.applied_to(latest or start, (latest and seen.spec.agent(latest.name)) or start)
        editor.prefix = f"agents.{edited.name}."
        return with_agent(team.spec, edited, latest.name if latest else None)

    draft = editor.draft(start.model_copy(update={"name": "draft"}), GRANTS)
    context = {"agent": agent, "opened": opened, "tools": effective_tools(draft, team.spec, connector_specs())}
    return _answer(request, team, editor, "agent", context, changed)


@require_POST
def remove_agent(request: HttpRequest, name: str) -> HttpResponse:
    user, team = user_of(request, OPERATE), get_team(name)
    agent = _agent(team.spec, request.POST.get("agent", ""))
    try:
        save_team(without_agent(team.spec, agent.name), user, based_on=team.version)
        messages.success(request, f"Removed {agent.name}. Earlier versions still have it.")
    except Refusal as refusal:
        messages.error(request, f"{agent.name} was not removed. {refusal.message}")
    return redirect("team", team.name)


def _answer(
    request: HttpRequest,
    team: Team,
    editor: Editor,
    page: str,
    context: dict[str, Any],
    changed: Callable[[], TeamSpec],
) -> HttpResponse:
    if PREVIEW in request.POST:
        return render(request, "teams/_tools.html", context)
    status = 200
    if request.method == "POST" and ACTION not in request.POST:
        user = user_of(request, OPERATE)
        try:
            if (spec := changed()) == team.spec:
                messages.info(request, "Nothing had changed.")
            else:
                messages.success(request, f"Saved as version {save_team(spec, user, based_on=team.version).version}.")
            return redirect("team", team.name) if page == "agent" else redirect(request.path)
        except Refusal as refusal:
            editor.report(refusal)
            status = refusal.status
    # Once a person has been told of a conflict, saving again is a decision and no longer an accident.
    seen = team.versions.get(number=team.version) if status == Conflict.status else _versions(request, team)[1]
    context |= {"editor": editor, "seen": seen, "conflict": status == Conflict.status}
    return render(request, f"teams/{page}.html", team_context(team) | context, status=status)


def _versions(request: HttpRequest, team: Team) -> tuple[TeamVersion, TeamVersion]:
    """The version that the page was opened on, and the latest that the person has been told about."""
    if request.method != "POST":
        return (latest := team.versions.get(number=team.version)), latest
    try:
        return team.versions.get(pk=request.POST["opened"]), team.versions.get(pk=request.POST["seen"])
    except (TeamVersion.DoesNotExist, KeyError, ValueError):
        raise Conflict(f"{team.name} was deleted and created again since this page opened. Open it again.") from None


def _entries(request: HttpRequest) -> Entries | None:
    return {name: list(texts) for name, texts in request.POST.lists()} if request.method == "POST" else None


def _agent(team: TeamSpec, name: str) -> AgentSpec:
    if agent := team.agent(name):
        return agent
    raise NotFound(f"{team.name} has no agent called {name}.")


def _new_agent(team: TeamSpec, copy_of: str | None) -> AgentSpec:
    if copy_of:
        return _agent(team, copy_of).model_copy(update={"name": ""})
    if team.orchestrator.default_provider and team.orchestrator.default_model:
        return NEW_AGENT
    provider, model = team.model_of(team.coordinator)
    return NEW_AGENT.model_copy(update={"provider": provider, "model": model})
