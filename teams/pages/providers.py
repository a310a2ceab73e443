"""Settings, Providers: the list, the preset picker, and one provider's form, test and models."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from common.access import ADMINISTER, user_of
from teams import providers
from teams.llm.presets import OTHER, PRESETS, preset_for
from teams.llm.prices import price_of
from teams.llm.provider import ProviderSpec
from teams.llm.vendors import endpoint_of
from teams.models import Provider
from teams.pages.provider_form import ProviderForm

LIST_URL = "/settings/providers"


def provider_list(request: HttpRequest) -> HttpResponse:
    user_of(request, ADMINISTER)
    ids = dict(Provider.objects.values_list("name", "pk"))
    rows = [_described(spec, ids[name]) for name, spec in providers.provider_specs().items() if name in ids]
    only_demo = all(row["spec"].kind == "demo" for row in rows)
    return render(request, "teams/providers/list.html", {"providers": rows, "only_demo": only_demo})


def new_provider(request: HttpRequest) -> HttpResponse:
    user = user_of(request, ADMINISTER)
    preset_name = request.GET.get("preset", "")
    if preset_name not in PRESETS:
        presets = [{"name": name, "group": preset.group, "preset": preset} for name, preset in PRESETS.items()]
        return render(request, "teams/providers/presets.html", {"presets": presets})
    preset = PRESETS[preset_name]
    suggested = "" if preset.group == OTHER and preset.settings.kind != "demo" else preset_name
    form = ProviderForm(request.POST or None, preset.settings, suggested)

    def add() -> HttpResponse:
        added = providers.add_provider(providers.NewProvider.parse({**form.values(), "preset": preset_name}), user)
        return _saved(request, added.name, f"Added {added.name}. Now test the connection.")

    return form.submit(add) or render(request, "teams/providers/new.html", {"form": form, "preset": preset})


def provider_detail(request: HttpRequest, pk: int) -> HttpResponse:
    user, spec = user_of(request, ADMINISTER), _spec_at(pk)
    form = ProviderForm(request.POST or None, spec, spec.name)

    def change() -> HttpResponse:
        providers.change_provider(spec.name, providers.ProviderChanges.parse(form.values()), user)
        return _saved(request, spec.name, f"Saved {spec.name}.")

    return form.submit(change) or _detail(request, pk, spec, form=form)


@require_POST
def try_provider(request: HttpRequest, pk: int) -> HttpResponse:
    user, model = user_of(request, ADMINISTER), request.POST.get("model", "").strip()
    result = providers.try_provider(_spec_at(pk).name, providers.ConnectionTest.parse({"model": model or None}), user)
    spec = _spec_at(pk)
    return _detail(request, pk, spec, form=ProviderForm(None, spec, spec.name), result=result, tried_model=model)


@require_POST
def delete_provider(request: HttpRequest, pk: int) -> HttpResponse:
    user, name = user_of(request, ADMINISTER), _spec_at(pk).name
    providers.delete_provider(name, user, force="force" in request.POST)
    messages.success(request, f"Deleted {name}.")
    return redirect(LIST_URL)


def _saved(request: HttpRequest, name: str, notice: str) -> HttpResponse:
    messages.success(request, notice)
    url = f"{LIST_URL}/{Provider.objects.get(name=name).pk}"
    return HttpResponse(headers={"HX-Redirect": url}) if "HX-Request" in request.headers else redirect(url)


def _detail(request: HttpRequest, pk: int, spec: ProviderSpec, **context: Any) -> HttpResponse:
    context["models"] = [(model, price_of(spec, model)) for model in spec.models]
    context["teams"] = providers.teams_using(spec.name)
    return render(request, "teams/providers/detail.html", context | _described(spec, pk))


def _spec_at(pk: int) -> ProviderSpec:
    return providers.get_provider(get_object_or_404(Provider, pk=pk).name)


def _described(spec: ProviderSpec, pk: int) -> dict[str, Any]:
    preset = preset_for(spec) or PRESETS["custom" if spec.kind == "openai-compatible" else spec.kind]
    return {"spec": spec, "url": f"{LIST_URL}/{pk}", "preset": preset, "endpoint": endpoint_of(spec)}


urlpatterns = [
    path("settings/providers", provider_list),
    path("settings/providers/new", new_provider),
    path("settings/providers/<int:pk>", provider_detail),
    path("settings/providers/<int:pk>/test", try_provider),
    path("settings/providers/<int:pk>/delete", delete_provider),
]
