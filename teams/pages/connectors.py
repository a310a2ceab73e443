from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from common.access import ADMINISTER, user_of
from common.errors import NotFound
from teams import connectors
from teams.pages.connector_form import ConnectorForm
from teams.tools.connector_presets import KINDS, PRESETS
from teams.tools.grants import known_tools
from teams.tools.probe import Probe
from teams.tools.sandbox import sandbox_problem
from teams.tools.settings import tool_settings

LIST_URL = "/settings/connectors"


def connector_list(request: HttpRequest) -> HttpResponse:
    user_of(request, ADMINISTER)
    context = {
        "connectors": [(each, KINDS[each.kind]) for each in connectors.connector_specs().values()],
        "presets": PRESETS,
        "tools": known_tools({}),
        "sandbox_problem": sandbox_problem(),
        "unsandboxed": tool_settings.unsandboxed_bash,
    }
    return render(request, "teams/connectors/list.html", context)


def new_connector(request: HttpRequest, preset: str) -> HttpResponse:
    user = user_of(request, ADMINISTER)
    if not (chosen := PRESETS.get(preset)):
        raise NotFound("There is no such kind of connector.")
    form = ConnectorForm(chosen.kind, request.POST or None, chosen.values)
    added = form.submit(lambda: _saved(request, form, connectors.add_connector(form.settings(), user)))
    return added or render(request, "teams/connectors/new.html", {"form": form, "preset": chosen}, status=form.status)


def edit_connector(request: HttpRequest, name: str) -> HttpResponse:
    user = user_of(request, ADMINISTER)
    connector = connectors.get_connector(name)
    form = ConnectorForm.of(connector, request.POST or None)
    if saved := form.submit(lambda: _saved(request, form, connectors.change_connector(name, form.settings(), user))):
        return saved
    context = {
        "form": form,
        "connector": connector,
        "kind": KINDS[connector.kind],
        "teams": connectors.teams_using(connector),
    }
    return render(request, "teams/connectors/edit.html", context, status=form.status)


@require_POST
def try_connector(request: HttpRequest, name: str) -> HttpResponse:
    test = connectors.try_connector(name, user_of(request))
    return render(request, "teams/connectors/_test.html", {"test": test, "connector": connectors.get_connector(name)})


@require_POST
def delete_connector(request: HttpRequest, name: str) -> HttpResponse:
    connectors.delete_connector(name, user_of(request))
    messages.success(request, f"Deleted {name}.")
    return redirect(LIST_URL)


def _saved(request: HttpRequest, form: ConnectorForm, test: Probe | None) -> HttpResponse:
    name = form.cleaned_data["name"]
    if test and not test.ok:
        messages.warning(request, f"Saved {name}, but its test failed. {test.message}")
    else:
        messages.success(request, f"Saved {name}. {test.message if test else ''}")
    return redirect(f"{LIST_URL}/{name}")


urlpatterns = [
    path("settings/connectors", connector_list),
    path("settings/connectors/<slug:name>", edit_connector),
    path("settings/connectors/<slug:name>/test", try_connector),
    path("settings/connectors/<slug:name>/delete", delete_connector),
    path("settings/connectors/new/<slug:preset>", new_connector),
]
