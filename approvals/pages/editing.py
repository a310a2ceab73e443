"""Edit a request's plan or arguments. Saving makes a new version, which still has to be approved."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from approvals import ledger
from approvals.content import typed
from approvals.edits import Change, editable_field
from approvals.hidden import has_hidden
from approvals.listing import get_approval, why_barred
from approvals.pages.argument_forms import ArgumentsForm
from common.access import REVIEW, user_of
from common.errors import Conflict, Forbidden, Refusal
from common.text import digest
from runs.plan_form import posted_tasks


def edit(request: HttpRequest, approval_id: str) -> HttpResponse:
    user, approval = user_of(request, REVIEW), get_approval(approval_id)
    if barred := why_barred(approval, user):
        raise Forbidden(barred)
    stored, posted = approval.verified_content(), request.method == "POST"
    if not (stored and editable_field(approval.kind, stored) and (approval.pending or posted)):
        return redirect(approval)
    seen = request.POST.get("requestHash", approval.request_hash)
    if seen != approval.request_hash:
        # After someone else's edit, the form must come back with the fields that it was sent with.
        earlier = (each.replaced_content for each in approval.edits.reverse())
        stored = next((content for content in earlier if digest(content) == seen), stored)
    form = None
    if approval.kind == "tool":
        form = ArgumentsForm(stored["arguments"], "json" in request.GET, request.POST if posted else None)
    refusal = None
    if posted and (form is None or form.is_valid()):
        try:
            change = {"arguments": form.arguments} if form else {"tasks": posted_tasks(request.POST)}
            ledger.edit(approval.id, user, seen, Change.parse(change))
        except Refusal as error:
            refusal = error
        else:
            messages.success(request, "Saved your edit. It is not a vote: the new version still needs approval.")
            return redirect(approval)
    context = {
        "approval": approval,
        "content": typed(approval.kind, stored),
        "seen": seen,
        "form": form,
        "has_hidden": form and not form.as_json and has_hidden(stored["arguments"]),
        "refusal": refusal,
        "overtaken": isinstance(refusal, Conflict),
    }
    return render(request, "approvals/edit.html", context, status=refusal.status if refusal else 422 if posted else 200)
