"""The list of saved plans, and the two ways to get a new one from it: a preview and an import."""

from pathlib import PurePath
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from common.access import OPERATE, user_of
from common.errors import Refusal, TooLarge
from common.ids import new_id
from common.limits import enforce_limit
from common.paging import page_of
from common.text import clean
from common.text_search import containing
from runs.engine.request import RunRequest
from runs.models import SavedPlan
from runs.pages import plan_editor
from runs.plan_import import import_plan
from runs.saved_plans import outline
from runs.start import start_run
from teams.catalog import team_names


@require_safe
def plan_list(request: HttpRequest) -> HttpResponse:
    return _show_list(request)


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    user, form = user_of(request, OPERATE), request.POST
    body = {"team": form.get("team", ""), "goal": plan_editor.typed_goal(form), "options": {"planOnly": True}}
    try:
        run = start_run(RunRequest.parse(body), user, plan_editor.submission_key(form))
    except Refusal as refusal:
        return _show_list(request, refusal.status, preview_refusal=refusal)
    return redirect(f"/plans/new?run={run.id}")


@require_POST
def import_file(request: HttpRequest) -> HttpResponse:
    user, upload = user_of(request, OPERATE), request.FILES.get("file")
    try:
        if not isinstance(upload, UploadedFile):
            raise Refusal("Choose a file to import.")
        enforce_limit("max_body_bytes", upload.size or 0, "bytes in a plan", TooLarge)
        imported = import_plan(upload.read(), request.POST.get("team", ""), user)
    except Refusal as refusal:
        return _show_list(request, refusal.status, import_refusal=refusal)
    for note in imported.notes:
        messages.info(request, note)
    name = PurePath(upload.name or "").stem[:100]
    return plan_editor.Editor(name, imported.team_name, imported.plan).show(request)


def _show_list(request: HttpRequest, status: int = 200, **refusals: Any) -> HttpResponse:
    search = clean(request.GET.get("q", "").strip())
    page = page_of(SavedPlan.objects.filter(containing(search, "name")), request.GET.get("cursor"))
    context = {
        "plans": [{"saved": saved, **outline(saved)} for saved in page.items],
        "next_url": page.next_url(request),
        "search": search,
        "teams": team_names(),
        "submission": new_id(),
        **refusals,
    }
    return render(request, "runs/plans/list.html", context, status=status)


urlpatterns = [
    path("plans", plan_list),
    path("plans/preview", preview),
    path("plans/import", import_file),
    path("plans/check", plan_editor.check),
    path("plans/new", plan_editor.new_plan),
    path("plans/<int:number>", plan_editor.saved_plan),
    path("plans/<int:number>/delete", plan_editor.delete),
]
