"""The list of eval sets, and a set's results, versions and settings."""

from typing import Any

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from common.access import OPERATE, user_of
from common.paging import page_of
from evals import sets
from evals.downloads import set_download
from evals.formats.set_files import SetFormat
from evals.formats.sets import Defaults
from evals.models import EvalSet, Gate, SetVersion
from evals.pages.chart import history_chart
from evals.pages.forms import ImportForm, NewSetForm, SettingsForm


def version_at(request: HttpRequest, key: int | str) -> SetVersion:
    return sets.version_of(get_object_or_404(EvalSet, pk=key), request.GET.get("version", ""))


def set_tab(request: HttpRequest, version: SetVersion, tab: str, status: int = 200, **context: Any) -> HttpResponse:
    is_latest = version.pk == version.eval_set.latest_id
    query = "" if is_latest else "?" + urlencode({"version": version.version})
    frame = {"set": version.eval_set, "version": version, "is_latest": is_latest, "of_version": query, "tab": tab}
    return render(request, f"evals/set_{tab}.html", frame | context, status=status)


def saved(request: HttpRequest, version: SetVersion, what: str) -> HttpResponse:
    messages.success(request, f"{what} {version} has {version.case_count:,} case{'s' * (version.case_count != 1)}.")
    return redirect(reverse("eval-cases", args=[version.eval_set_id], query={"version": version.version}))


def set_list(request: HttpRequest) -> HttpResponse:
    page = page_of(EvalSet.objects.select_related("latest"), request.GET.get("cursor"))
    newest = Gate.objects.filter(eval_set=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    shown = EvalSet.objects.filter(pk__in=[each.pk for each in page.items])
    gates = {gate.eval_set_id: gate for gate in Gate.objects.filter(pk__in=shown.values(newest=Subquery(newest)))}
    rows = [(each, gates.get(each.pk)) for each in page.items]
    return render(request, "evals/sets.html", {"rows": rows, "next_url": page.next_url(request), "tab": "sets"})


def new_set(request: HttpRequest) -> HttpResponse:
    user = user_of(request, OPERATE)
    form = NewSetForm(request.POST or None, request.FILES or None)

    def create() -> HttpResponse:
        name, file = form.cleaned_data["name"], form.cleaned_data["file"]
        if file:
            return saved(request, sets.import_set(file.name, file.read(), user, name, new=True), "Imported.")
        return saved(request, sets.create_set(name, user), "Created.")

    return form.submit(create) or render(request, "evals/new_set.html", {"form": form}, status=form.status)


def import_version(request: HttpRequest, key: int) -> HttpResponse:
    user, version = user_of(request, OPERATE), version_at(request, key)
    form = ImportForm(request.POST or None, request.FILES or None)

    def load() -> HttpResponse:
        file, label = form.cleaned_data["file"], form.cleaned_data["version"]
        return saved(request, sets.import_set(file.name, file.read(), user, version.eval_set.name, label), "Imported.")

    return form.submit(load) or set_tab(request, version, "import", form.status, form=form)


def set_results(request: HttpRequest, key: int) -> HttpResponse:
    version = version_at(request, key)
    page = page_of(version.eval_set.gates.select_related("version", "started_by"), request.GET.get("cursor"), 30)
    chart = history_chart(version.eval_set, request.GET.get("target"))
    return set_tab(request, version, "results", gates=page.items, next_url=page.next_url(request), chart=chart)


def set_versions(request: HttpRequest, key: int) -> HttpResponse:
    version = version_at(request, key)
    page = page_of(version.eval_set.versions.all(), request.GET.get("cursor"))
    return set_tab(request, version, "versions", versions=page.items, next_url=page.next_url(request))


def set_settings(request: HttpRequest, key: int) -> HttpResponse:
    user, version = user_of(request, OPERATE), sets.version_of(get_object_or_404(EvalSet, pk=key))
    form = SettingsForm(
        request.POST or None, initial={"description": version.description, **dict(version.header.defaults)}
    )

    def save() -> HttpResponse:
        defaults = Defaults.parse({name: form.cleaned_data[name] for name in Defaults.model_fields})
        return saved(
            request, sets.describe_set(version.eval_set, form.cleaned_data["description"], defaults, user), "Saved."
        )

    return form.submit(save) or set_tab(request, version, "settings", form.status, form=form)


def export(request: HttpRequest, key: str, file_format: SetFormat) -> HttpResponse:
    return set_download(version_at(request, key), file_format)


@require_POST
def delete_set(request: HttpRequest, key: int) -> HttpResponse:
    eval_set = get_object_or_404(EvalSet, pk=key)
    sets.delete_set(eval_set, user_of(request, OPERATE))
    messages.success(request, f"Deleted {eval_set.name}.")
    return redirect("eval-sets")
