"""The Runs page. Its address holds every filter."""

from datetime import timedelta
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from common.errors import Refusal
from common.templatetags.ui import STATUSES
from runs.models import Run, RunStatus
from runs.search import RunFilter, page_of_runs
from teams.catalog import team_names


class Row(NamedTuple):
    run: Run
    elapsed: timedelta | None
    tokens: int


def for_rows(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.select_related("started_by").defer("output", "routing", "metadata")


def rows_of(runs: list[Run]) -> list[Row]:
    return [Row(run, _elapsed(run), run.input_tokens + run.output_tokens) for run in runs]


def _elapsed(run: Run) -> timedelta | None:
    return (run.ended_at or timezone.now()) - run.created_at if run.started_at else None


@require_safe
def list_runs(request: HttpRequest) -> HttpResponse:
    given: dict[str, object] = {name: value for name in RunFilter.model_fields if (value := request.GET.get(name))}
    labels = [label for label in request.GET.getlist("metadata") if label.strip()]
    given["metadata"] = labels
    context = {
        "given": given,
        "filtered": any(given.values()),
        "labels": [*labels, ""],
        "teams": _including(given.get("team"), team_names()),
        "people": _including(
            given.get("person"), list(User.objects.order_by("username").values_list("username", flat=True))
        ),
        "statuses": [(status, STATUSES[status].label) for status in RunStatus.values],
    }
    try:
        page = page_of_runs(RunFilter.parse(given), request.GET.get("cursor"), among=for_rows(Run.objects.all()))
    except Refusal as refusal:
        return render(request, "runs/list.html", context | {"refusal": refusal}, status=refusal.status)
    return render(
        request, "runs/list.html", context | {"rows": rows_of(page.items), "next_url": page.next_url(request)}
    )


def _including(chosen: object, names: list[str]) -> list[object]:
    """Runs outlive teams and people, so the address may name one that is gone."""
    return [*names, chosen] if chosen and chosen not in names else [*names]


urlpatterns = [path("runs", list_runs, name="runs")]
