from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Router

from common.access import OPERATE, user_of
from common.api import Items, Limit, respond
from common.paging import page_of
from common.schema import Spec
from runs.engine.plan import Plan
from runs.models import SavedPlan
from runs.plan_import import PlanOrTasks
from runs.saved_plans import FileFormat, delete_plan, download, get_plan, outline, plan_in, save_plan
from teams.catalog import get_team
from teams.policies import Name

router = Router(tags=["Plans"])


class PlanBody(PlanOrTasks):
    """`team` is the name of a saved team."""

    team: Name


class NewPlan(PlanBody):
    name: Name


class PlanSummary(Spec):
    name: str
    team: str
    goal: str | None
    task_count: int
    updated_at: datetime


class PlanDetail(PlanSummary):
    """To run it, send `team` and `plan` to POST /runs."""

    plan: Plan


@router.get("/plans", response=Items[PlanSummary])
def list_plans(request: HttpRequest, cursor: str = "", limit: Limit = 50) -> HttpResponse:
    user_of(request)
    page = page_of(SavedPlan.objects.all(), cursor, limit)
    items = [PlanSummary(**_summary(saved)) for saved in page.items]
    return respond(Items[PlanSummary](items=items, next_cursor=page.next_cursor))


@router.post("/plans", response={201: PlanDetail})
def create_plan(request: HttpRequest, body: NewPlan) -> HttpResponse:
    user = user_of(request, OPERATE)
    return _detail(save_plan(body.name, body.team, body.plan_for(get_team(body.team).spec), user), 201)


@router.get("/plans/{name}", response=PlanDetail)
def read_plan(request: HttpRequest, name: str) -> HttpResponse:
    user_of(request)
    return _detail(get_plan(name)[0])


@router.put("/plans/{name}", response=PlanDetail)
def replace_plan(request: HttpRequest, name: str, body: PlanBody) -> HttpResponse:
    user = user_of(request, OPERATE)
    saved, _ = get_plan(name)
    return _detail(save_plan(saved.name, body.team, body.plan_for(get_team(body.team).spec), user, replacing=saved))


@router.delete("/plans/{name}", response={204: None})
def remove_plan(request: HttpRequest, name: str) -> HttpResponse:
    user = user_of(request, OPERATE)
    delete_plan(get_plan(name)[0], user)
    return HttpResponse(status=204)


@router.get("/plans/{name}/export", response=Plan)
def export_plan(request: HttpRequest, name: str, format: FileFormat = "json") -> HttpResponse:
    user_of(request)
    saved, plan = get_plan(name)
    return download(saved.name, plan, format)


def _summary(saved: SavedPlan) -> dict[str, Any]:
    return {"name": saved.name, "team": saved.team_name, "updated_at": saved.updated_at, **outline(saved)}


def _detail(saved: SavedPlan, status: int = 200) -> HttpResponse:
    return respond(PlanDetail(**_summary(saved), plan=plan_in(saved)), status)
