"""The list of requests, and the parts of it that other pages show."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.listing import matching, waiting_for
from approvals.models import Approval, Kind, Status
from common.access import REVIEW, user_of
from common.errors import Refusal
from common.paging import page_of
from runs.models import Run
from teams.catalog import team_names

VIEWS = {"mine": "For me", "pending": "All pending", "history": "History", "all": "Everything"}
SHOWN_ON_HOME = 5


@require_safe
def inbox(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    filters = {name: request.GET.get(name, "") for name in ("run", "status", "kind", "team", "text")}
    views = {name: label for name, label in VIEWS.items() if name != "mine" or user.has_perm(REVIEW)}
    show = request.GET.get("show") or ("all" if filters["run"] or filters["status"] else next(iter(views)))
    page = page_of(_as_rows(matching(_view(show, user), **filters)), request.GET.get("cursor"))
    context = {
        "approvals": page.items,
        "next_url": page.next_url(request),
        "views": views,
        "show": show,
        "filters": filters,
        "filtered": any(filters.values()),
        "run": filters["run"] and Run.objects.only("title").filter(pk=filters["run"]).first(),
        "kinds": Kind.choices,
        "outcomes": [choice for choice in Status.choices if show == "all" or choice[0] != Status.PENDING],
        "teams": team_names(filters["team"], *(approval.run.team_name for approval in page.items)),
    }
    return render(request, "approvals/inbox.html", context)


@require_safe
def waiting(request: HttpRequest) -> HttpResponse:
    """For a reviewer, what they can decide. For anyone else, what their own runs wait for."""
    user = user_of(request)
    own = Approval.objects.filter(status=Status.PENDING, run__started_by=user)
    page = page_of(_as_rows(waiting_for(user) if user.has_perm(REVIEW) else own), None, SHOWN_ON_HOME)
    return render(request, "approvals/_waiting.html", {"approvals": page.items, "more": page.next_cursor})


@require_safe
def count(request: HttpRequest) -> HttpResponse:
    return render(request, "approvals/_nav_count.html")


def _view(show: str, user: User) -> QuerySet[Approval]:
    match show:
        case "mine":
            return waiting_for(user)
        case "pending":
            return Approval.objects.filter(status=Status.PENDING)
        case "history":
            return Approval.objects.exclude(status=Status.PENDING)
        case "all":
            return Approval.objects.all()
    raise Refusal(f"show: Choose one of {', '.join(VIEWS)}.")


def _as_rows(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    return approvals.select_related("run").defer("content", "run__output").prefetch_related("votes")
