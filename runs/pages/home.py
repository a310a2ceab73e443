"""Home: start a goal, and see what is running, what waits and how things have gone."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe

from common.access import OPERATE, user_of
from common.errors import Refusal
from common.limits import limits
from common.paging import page_of
from runs.activity import charts_of, last_days
from runs.files import store_uploads
from runs.goal_form import GoalForm
from runs.models import UNFINISHED, Run
from runs.pages.run_list import for_rows, rows_of
from runs.search import RunFilter, page_of_runs
from runs.start import start_run
from teams.overview import is_scripted
from teams.providers import provider_specs

PERIODS = ("7", "30", "90")
SHOWN = 6
EXAMPLES = {
    "Compare databases": (
        "First research PostgreSQL and SQLite for a small web service, then compare them on cost and upkeep,"
        " and finally write a recommendation."
    ),
    "Plan a launch": (
        "First research the market for a coffee subscription, then review the risks, and finally write a launch plan."
    ),
    "Weigh a proposal": (
        "First research the case for and against a four-day week, then check the evidence,"
        " and finally write a one-page brief."
    ),
}


@require_http_methods(["GET", "HEAD", "POST"])
def home(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = GoalForm(request, _usual_team(user))
    if request.method == "POST":
        user = user_of(request, OPERATE)
        try:
            form.attachments |= store_uploads(request.FILES.getlist("files"))
            if form.is_valid():
                asked = form.run_request()
                return redirect(start_run(asked, user, form.idempotency_key(asked)))
        except Refusal as refusal:
            form.add_error(None, refusal.message)
    team = form.chosen_team
    context = {
        "max_upload_bytes": limits.max_upload_bytes,
        "form": form,
        "team": team,
        "scripted": team and is_scripted(team.spec, provider_specs()),
        "examples": EXAMPLES,
    }
    return render(request, "runs/home.html", context | _activity(request), status=422 if form.errors else 200)


@require_safe
def activity(request: HttpRequest) -> HttpResponse:
    return render(request, "runs/_activity.html", _activity(request))


def _activity(request: HttpRequest) -> dict[str, Any]:
    period = request.GET["days"] if request.GET.get("days") in PERIODS else "30"
    days = last_days(int(period))
    runs = for_rows(Run.objects.all())
    active = page_of(runs.filter(status__in=UNFINISHED, background=False), None, SHOWN)
    latest = page_of_runs(RunFilter(), None, 2 * SHOWN, among=runs).items
    return {
        "active": rows_of(active.items),
        "more_active": active.next_cursor,
        "latest": rows_of([run for run in latest if run.ended][:SHOWN]),
        "period": period,
        "periods": PERIODS,
        "first_day": days[0].day,
        "charts": charts_of(days),
    }


def _usual_team(user: User) -> str | None:
    return Run.objects.filter(started_by=user).order_by("-pk").values_list("team_name", flat=True).first()


urlpatterns = [path("", home, name="home"), path("home/activity", activity, name="home-activity")]
