"""What the run page's buttons do."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from common.access import OPERATE, user_of
from common.errors import Refusal
from runs import start
from runs.fork import ForkRequest, fork_run, replay_run
from runs.mailbox import cancel_run


@require_POST
def cancel(request: HttpRequest, run_id: str) -> HttpResponse:
    run = start.get_run(run_id)
    cancel_run(run.id, user_of(request, OPERATE))
    return redirect(run)


@require_POST
def retry(request: HttpRequest, run_id: str) -> HttpResponse:
    fork = ForkRequest(latest_team="latest_team" in request.POST)
    return redirect(fork_run(start.get_run(run_id), fork, user_of(request, OPERATE)))


@require_POST
def replay(request: HttpRequest, run_id: str) -> HttpResponse:
    return redirect(replay_run(start.get_run(run_id), user_of(request, OPERATE)))


@require_POST
def follow_up(request: HttpRequest, run_id: str) -> HttpResponse:
    """Sent by htmx, so that a refusal appears beside what was typed."""
    try:
        run = start.follow_up(start.get_run(run_id), request.POST.get("goal", ""), user_of(request, OPERATE))
    except Refusal as refusal:
        return render(request, "runs/viewer/refused.html", {"refusal": refusal})
    return HttpResponse(headers={"HX-Redirect": run.get_absolute_url()})
