"""One request: its content, and deciding it."""

from typing import Any

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from approvals import ledger
from approvals.content import AnyContent, typed
from approvals.context import differences, history, plan_in, similar_runs, task_rows
from approvals.edits import editable_field
from approvals.hidden import has_hidden
from approvals.listing import get_approval, waiting_for, why_barred
from approvals.models import Approval
from common.access import REVIEW, user_of
from common.errors import Refusal
from runs.engine.approvals import PlanContent, RevisionContent, RoundContent, TaskContent, ToolContent
from runs.engine.plan import PlannedTask
from runs.models import Task

TASKS_PER_PAGE = 100


@require_safe
def show(request: HttpRequest, approval_id: str) -> HttpResponse:
    return _page(request, approval_id)


@require_safe
def state(request: HttpRequest, approval_id: str) -> HttpResponse:
    """The live part of the page. The content is never swapped under a reader who is about to approve it."""
    approval = get_approval(approval_id)
    context = _decision_context(approval, approval.verified_content(), user_of(request))
    seen = request.GET.get("seen", "")
    return render(
        request, "approvals/_decision.html", {**context, "seen": seen, "outdated": seen != approval.request_hash}
    )


@require_POST
def decide(request: HttpRequest, approval_id: str) -> HttpResponse:
    reason = request.POST.get("reason", "").replace("\r\n", "\n")
    decision, request_hash = request.POST.get("decision", ""), request.POST.get("requestHash", "")
    try:
        return redirect(ledger.decide(approval_id, user_of(request), decision, request_hash, reason))
    except Refusal as refusal:
        return _page(request, approval_id, refusal, reason)


def _page(request: HttpRequest, approval_id: str, refusal: Refusal | None = None, reason: str = "") -> HttpResponse:
    approval = get_approval(approval_id)
    stored = approval.verified_content()
    context = {**_decision_context(approval, stored, user_of(request)), "refusal": refusal, "reason": reason}
    if stored is not None:
        content = typed(approval.kind, stored)
        context |= {"content": content, "differences": differences(approval, stored)}
        context |= _content_context(request, approval, content)
    return render(request, "approvals/request.html", context, status=refusal.status if refusal else 200)


def _decision_context(approval: Approval, stored: dict[str, Any] | None, user: User) -> dict[str, Any]:
    barred = why_barred(approval, user) if user.has_perm(REVIEW) else "You need the reviewer role to decide."
    others = waiting_for(user).exclude(pk=approval.pk).only("pk")
    return {
        "approval": approval,
        "run": approval.run,
        "seen": approval.request_hash,
        "altered": stored is None,
        "barred": barred,
        "voted": approval.votes.filter(version=approval.version, user_id=user.pk).exists(),
        "editable": stored and editable_field(approval.kind, stored),
        "returnable": stored and stored.get("fromCoordinator"),
        "history": history(approval),
        "following": others.filter(run=approval.run_id).order_by("pk").first() or others.order_by("pk").first(),
    }


def _content_context(request: HttpRequest, approval: Approval, content: AnyContent) -> dict[str, Any]:
    match content:
        case ToolContent():
            task = Task.objects.only("definition").filter(run=approval.run_id, task_id=approval.task_id).first()
            return {"task": task, "has_hidden": has_hidden([content.tool, content.arguments])}
        case PlanContent(tasks=tasks):
            return {
                **_task_list(request, approval, tasks, tasks),
                "given": [(task.title, content.outputs[task.id]) for task in tasks if task.id in content.outputs],
                "similar": similar_runs(approval.run.team_name, len(tasks)),
                "unassigned": any(task.assignee is None for task in tasks),
            }
        case TaskContent():
            assigned = content.task.model_copy(update={"assignee": content.agent.name})
            return _task_list(request, approval, [assigned], plan_in(approval.run_id))
        case RoundContent(next=tasks):
            return _task_list(request, approval, tasks, plan_in(approval.run_id))
        case RevisionContent(patch=patch):
            plan = [patch.applied_to(task) for task in [*plan_in(approval.run_id), *patch.add]]
            titles = {task.id: task.title for task in plan}
            return {
                **_task_list(request, approval, patch.add, plan),
                "reassigned": [(titles.get(task, task), agent) for task, agent in patch.reassign.items()],
                "superseded": [(titles.get(old, old), titles.get(new or "")) for old, new in patch.supersede.items()],
            }


def _task_list(
    request: HttpRequest, approval: Approval, tasks: list[PlannedTask], plan: list[PlannedTask]
) -> dict[str, Any]:
    page = Paginator(tasks, TASKS_PER_PAGE).get_page(request.GET.get("page"))
    return {"page": page, "rows": task_rows(approval.run, page, plan)}
