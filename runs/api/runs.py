from typing import Annotated

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import Header, Query, Router
from pydantic import Field

from common.access import user_of
from common.api import Items, Limit, Wait, may_wait, respond, still_waiting
from common.schema import Spec
from runs.api.shapes import EventOut, RunOut, RunSummary, run_out, summary_of
from runs.engine.plan import Plan
from runs.engine.request import Goal, RunRequest
from runs.fork import ForkPreview, ForkRequest, fork_run, preview_fork, replay_run
from runs.mailbox import cancel_run
from runs.models import RunEvent
from runs.search import RunFilter, page_of_runs
from runs.start import follow_up, get_run, is_under_way, plan_of, start_run

router = Router(tags=["Runs"])

ACCEPTED = {202: RunOut}


class FollowUp(Spec):
    goal: Goal


@router.post("/runs", response=ACCEPTED)
def create_run(request: HttpRequest, body: RunRequest, key: str = Header("", alias="Idempotency-Key")) -> HttpResponse:  # type: ignore[type-arg]
    """Start a goal, a goal for one agent, a task list or a plan."""
    return respond(run_out(start_run(body, user_of(request), key)), 202)


@router.get("/runs", response=Items[RunSummary])
def list_runs(request: HttpRequest, wanted: Query[RunFilter], cursor: str = "", limit: Limit = 50) -> HttpResponse:
    page = page_of_runs(wanted, cursor, limit)
    return respond(Items[RunSummary](items=list(map(summary_of, page.items)), next_cursor=page.next_cursor))


@router.get("/runs/{run_id}", response=RunOut)
def read_run(request: HttpRequest, run_id: str, wait: Wait = 0) -> HttpResponse:
    """With `wait`, answers as soon as the run has ended or is suspended."""
    if may_wait(request) and is_under_way(run_id):
        return still_waiting()
    return respond(run_out(get_run(run_id)))


@router.get("/runs/{run_id}/events", response=Items[EventOut])
def read_events(
    request: HttpRequest,
    run_id: str,
    after: Annotated[int, Field(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Field(ge=1, le=10_000)] = 1000,
) -> HttpResponse:
    """The journal. If there is more, `nextCursor` is the `after` of the next page."""
    run = get_run(run_id)
    stored = RunEvent.objects.filter(run=run.id, seq__gt=after).order_by("seq").values_list("data", flat=True)
    events = list(stored[:limit])
    cursor = f'"{after + limit}"' if after + limit < run.last_seq else "null"
    return HttpResponse(f'{{"items":[{",".join(events)}],"nextCursor":{cursor}}}', content_type="application/json")


@router.get("/runs/{run_id}/plan", response=Plan)
def read_plan(request: HttpRequest, run_id: str) -> HttpResponse:
    return JsonResponse(plan_of(get_run(run_id)).to_json())


@router.post("/runs/{run_id}/cancel", response=ACCEPTED)
def cancel(request: HttpRequest, run_id: str) -> HttpResponse:
    cancel_run(run_id, user_of(request))
    return respond(run_out(get_run(run_id)), 202)


@router.post("/runs/{run_id}/fork", response=ACCEPTED)
def fork(request: HttpRequest, run_id: str, body: ForkRequest | None = None) -> HttpResponse:
    return respond(run_out(fork_run(get_run(run_id), body or ForkRequest(), user_of(request))), 202)


@router.post("/runs/{run_id}/fork/preview", response=ForkPreview)
def fork_preview(request: HttpRequest, run_id: str, body: ForkRequest | None = None) -> HttpResponse:
    """What that fork would run again and what it would reuse."""
    return respond(preview_fork(get_run(run_id), body or ForkRequest()))


@router.post("/runs/{run_id}/replay", response=ACCEPTED)
def replay(request: HttpRequest, run_id: str) -> HttpResponse:
    return respond(run_out(replay_run(get_run(run_id), user_of(request))), 202)


@router.post("/runs/{run_id}/follow-up", response=ACCEPTED)
def create_follow_up(request: HttpRequest, run_id: str, body: FollowUp) -> HttpResponse:
    return respond(run_out(follow_up(get_run(run_id), body.goal, user_of(request))), 202)
