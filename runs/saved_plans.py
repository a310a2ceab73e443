"""Plans kept under a name. The pages and the API both change them here."""

from typing import Any, Literal

import orjson
from auditlog.registry import auditlog
from django.contrib.auth.models import User
from django.db import IntegrityError
from django.http import HttpResponse

from common.access import OPERATE, require
from common.db import write_transaction
from common.documents import write_json, write_yaml
from common.downloads import saved_as
from common.errors import Conflict, NotFound, Refusal
from common.text import clean, digest
from runs.engine.plan import Plan
from runs.models import SavedPlan
from runs.start import checked_tasks
from teams.catalog import get_team

FileFormat = Literal["json", "yaml"]

auditlog.register(SavedPlan, exclude_fields=["definition"])


def find_plan(name: str) -> SavedPlan | None:
    return SavedPlan.objects.filter(name=clean(name)).first()


def get_plan(name: str) -> tuple[SavedPlan, Plan]:
    if saved := find_plan(name):
        return saved, plan_in(saved)
    raise NotFound(f"There is no plan called {name}. The Plans page and GET /api/v1/plans list them.")


def plan_in(saved: SavedPlan) -> Plan:
    return Plan.model_validate_json(saved.definition)


def outline(saved: SavedPlan) -> dict[str, Any]:
    """What a list shows, which is not worth validating every task for."""
    stored = orjson.loads(saved.definition)
    return {"goal": stored.get("goal"), "task_count": len(stored["tasks"])}


def revision(saved: SavedPlan) -> str:
    return digest([saved.name, saved.team_name, saved.definition])


def save_plan(
    name: str, team_name: str, plan: Plan, user: User, *, replacing: SavedPlan | None = None, based_on: str = ""
) -> SavedPlan:
    """Add a plan, or change and perhaps rename `replacing`, which must still be at the revision `based_on` if given."""
    require(user, OPERATE, "save plans")
    if name in (".", ".."):
        raise Refusal("name: A plan's name is part of its address, so it cannot be only dots.")
    team = get_team(team_name)
    checked = plan.model_copy(update={"tasks": checked_tasks(team.spec, plan.tasks)})
    definition = checked.model_dump_json(exclude_defaults=True)
    try:
        with write_transaction():
            saved = _locked(replacing, based_on) if replacing else SavedPlan()
            saved.name, saved.team_name, saved.definition = name, team.name, definition
            saved.save()
    except IntegrityError:
        raise Conflict(f"There is already a plan called {name}. Choose another name.") from None
    return saved


def delete_plan(saved: SavedPlan, user: User) -> None:
    require(user, OPERATE, "delete plans")
    with write_transaction():
        saved.delete()


def download(name: str, plan: Plan, file_format: FileFormat) -> HttpResponse:
    text = (write_yaml if file_format == "yaml" else write_json)(plan.to_json())
    return HttpResponse(text, f"application/{file_format}", headers=saved_as(f"{name}.{file_format}"))


def _locked(plan: SavedPlan, based_on: str) -> SavedPlan:
    saved = SavedPlan.objects.select_for_update().filter(pk=plan.pk).first()
    if not saved:
        raise NotFound(f"Someone deleted {plan.name} just now.")
    if based_on and based_on != revision(saved):
        raise Conflict(
            f"Someone changed {plan.name} after you opened it. Save yours as a copy, or reload to see theirs.",
            code="PLAN_CHANGED",
        )
    return saved
