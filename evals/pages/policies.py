"""Saved gate policies."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from common.access import OPERATE, user_of
from common.errors import Conflict
from common.paging import page_of
from evals import policies
from evals.formats.set_files import text_of
from evals.models import SavedPolicy
from evals.pages.forms import PolicyForm

EXAMPLE = """\
metrics:
  exact: {min: 0.9}              # average score
  toolCallSuccess: {min: 0.95}
baseline:
  maxRegression: 0.05            # against the pinned baseline
"""


def policy_list(request: HttpRequest) -> HttpResponse:
    page = page_of(SavedPolicy.objects.all(), request.GET.get("cursor"))
    context = {"policies": page.items, "next_url": page.next_url(request), "tab": "policies"}
    return render(request, "evals/policies.html", context)


def edit_policy(request: HttpRequest, key: int | None = None) -> HttpResponse:
    saved = None if key is None else get_object_or_404(SavedPolicy, pk=key)
    if request.method == "POST" or not saved:
        user_of(request, OPERATE)
    initial = {"name": saved.name, "source": saved.source} if saved else {"source": EXAMPLE}
    form = PolicyForm(request.POST or None, request.FILES or None, initial=initial)
    form.fields["name"].disabled = bool(saved)

    def save() -> HttpResponse:
        name, file = form.cleaned_data["name"], form.cleaned_data["file"]
        if not saved and SavedPolicy.objects.filter(name=name).exists():
            raise Conflict(f"There is already a policy called {name}. Choose another name.")
        source = text_of(file.name, file.read()) if file else form.cleaned_data["source"]
        policies.save_policy(name, source, user_of(request))
        messages.success(request, f"Saved {name}.")
        return redirect("policies")

    return form.submit(save) or render(
        request, "evals/policy.html", {"form": form, "policy": saved}, status=form.status
    )


@require_POST
def delete_policy(request: HttpRequest, key: int) -> HttpResponse:
    name = get_object_or_404(SavedPolicy, pk=key).name
    policies.delete_policy(name, user_of(request, OPERATE))
    messages.success(request, f"Deleted {name}.")
    return redirect("policies")
