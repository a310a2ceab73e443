"""Create a team, import one, or move one to another provider."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from common.access import OPERATE, user_of
from teams.catalog import get_team, save_team
from teams.edits import moved_to
from teams.forms.whole_team import ImportForm, ModelChoiceForm, NewTeamForm
from teams.starters import FIRST_STARTER, starters


@require_http_methods(["GET", "POST"])
def new_team(request: HttpRequest) -> HttpResponse:
    user = user_of(request, OPERATE)
    form = NewTeamForm(request.POST or None, initial={"starter": FIRST_STARTER})
    created = form.submit(lambda: redirect("team", save_team(form.team(), user, based_on=0).name))
    context = {"form": form, "starters": starters().values()}
    return created or render(request, "teams/new.html", context, status=form.status)


@require_http_methods(["GET", "POST"])
def import_team(request: HttpRequest) -> HttpResponse:
    user = user_of(request, OPERATE)
    form = ImportForm(request.POST.copy(), request.FILES) if request.method == "POST" else ImportForm()

    def load() -> HttpResponse:
        team = save_team(form.team(), user, based_on=None if form.cleaned_data["replace"] else 0)
        messages.success(request, f"Imported {team.name} as version {team.version}.")
        return redirect("team", team.name)

    return form.submit(load) or render(request, "teams/import.html", {"form": form}, status=form.status)


@require_http_methods(["GET", "POST"])
def move_team(request: HttpRequest, name: str) -> HttpResponse:
    user, team = user_of(request, OPERATE), get_team(name)
    form = ModelChoiceForm(request.POST or None)

    def move() -> HttpResponse:
        provider, model = form.cleaned_data["provider"], form.cleaned_data["model"]
        save_team(moved_to(team.spec, provider, model), user, based_on=team.version)
        messages.success(request, f"The whole team now uses {model} on {provider}.")
        return redirect("team", team.name)

    only_demo = all(provider.kind == "demo" for provider in form.providers.values())
    context = {"form": form, "team": team, "only_demo": only_demo}
    return form.submit(move) or render(request, "teams/move.html", context, status=form.status)
