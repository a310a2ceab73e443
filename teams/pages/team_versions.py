"""A team's history: what each version changed, and going back to one."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from common.access import OPERATE, user_of
from common.errors import Refusal
from common.paging import page_of
from teams.catalog import get_team, get_version, save_team
from teams.pages.team_overview import team_context
from teams.team_file import as_yaml


class Numbers(forms.Form):
    against = forms.IntegerField(required=False, min_value=1)
    latest = forms.IntegerField(required=False)

    def number(self, name: str) -> int | None:
        if not self.is_valid():
            raise Refusal("A version is a whole number from 1.")
        number: int | None = self.cleaned_data[name]
        return number


@require_safe
def show_versions(request: HttpRequest, name: str, number: int | None = None) -> HttpResponse:
    team = get_team(name)
    version = get_version(team, team.version if number is None else number)
    against = Numbers(request.GET).number("against") or version.number - 1
    page = page_of(team.versions.select_related("author").defer("definition"), request.GET.get("cursor"), 20)
    context = {
        "tab": "versions",
        "versions": page.items,
        "next_url": page.next_url(request),
        "version": version,
        "against": against,
        "before": as_yaml(get_version(team, against).spec) if against else "",
        "after": as_yaml(version.spec),
    }
    return render(request, "teams/versions.html", team_context(team) | context)


@require_POST
def restore_version(request: HttpRequest, name: str, number: int) -> HttpResponse:
    user, team = user_of(request, OPERATE), get_team(name)
    try:
        saved = save_team(get_version(team, number).spec, user, based_on=Numbers(request.POST).number("latest"))
        messages.success(request, f"Restored version {number} as version {saved.version}.")
    except Refusal as refusal:
        messages.error(request, f"Version {number} was not restored. {refusal.message}")
    return redirect("team-versions", team.name)
