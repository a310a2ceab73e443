"""A set's cases, and making a case of a run."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from common.access import OPERATE, user_of
from common.db import write_transaction
from common.text import clean
from common.text_search import containing
from evals import sets
from evals.formats.sets import CaseSpec
from evals.models import EvalSet, SetVersion
from evals.pages.forms import CaseForm, RunCaseForm
from evals.pages.paging import numbered_page
from evals.pages.sets import saved, set_tab, version_at
from runs.models import Run
from runs.start import get_run

SUGGESTED_SETS = 200


def case_list(request: HttpRequest, key: int) -> HttpResponse:
    version, search = version_at(request, key), clean(request.GET.get("q", "").strip())
    cases = version.cases.filter(containing(search, "definition")) if search else version.cases.all()
    return set_tab(request, version, "cases", search=search, **numbered_page(request, cases.order_by("pk")))


def edit_case(request: HttpRequest, key: int) -> HttpResponse:
    """Adds a case, or with `?id=` shows one. Only the latest version can be changed."""
    version, case_id = version_at(request, key), request.GET.get("id")
    initial = CaseForm.showing(sets.get_case(version, case_id).spec) if case_id else {"id": _unused_id(version)}
    form = CaseForm(request.POST or None, initial=initial)

    def save() -> HttpResponse:
        return saved(request, sets.save_case(version.eval_set, form.case(), user_of(request), case_id), "Saved.")

    if request.method == "POST":
        user_of(request, OPERATE)
    return form.submit(save) or set_tab(request, version, "case", form.status, form=form, case_id=case_id)


@require_POST
def delete_case(request: HttpRequest, key: int) -> HttpResponse:
    user, eval_set = user_of(request, OPERATE), get_object_or_404(EvalSet, pk=key)
    return saved(request, sets.delete_case(eval_set, request.GET.get("id", ""), user), "Deleted.")


def add_run(request: HttpRequest) -> HttpResponse:
    user, run = user_of(request, OPERATE), get_run(request.GET.get("run", ""))
    names = list(EvalSet.objects.order_by("-pk").values_list("name", flat=True)[:SUGGESTED_SETS])
    form = RunCaseForm(request.POST or None, initial={**_case_from(run), "eval_set": names[0] if names else ""})

    def add() -> HttpResponse:
        return saved(request, _add_to(form.cleaned_data["eval_set"], form.case(), user), "Added.")

    context = {"form": form, "run": run, "names": names}
    return form.submit(add) or render(request, "evals/add_run.html", context, status=form.status)


def _add_to(name: str, case: CaseSpec, user: User) -> SetVersion:
    with write_transaction():
        eval_set = EvalSet.objects.filter(name=name).first() or sets.create_set(name, user).eval_set
        return sets.save_case(eval_set, case, user)


def _case_from(run: Run) -> dict[str, object]:
    spec = run.spec
    goal = spec.goal or "\n\n".join(f"{task.title}: {task.description}" for task in spec.tasks or ())
    expected = run.output if run.status == "ok" else None
    case = CaseSpec.model_construct(id=f"run-{run.id[-8:]}", input=goal, expected=expected, metadata={"run": run.id})
    return CaseForm.showing(case)


def _unused_id(version: SetVersion) -> str:
    number = version.case_count + 1
    while version.cases.filter(name=f"case-{number}").exists():
        number += 1
    return f"case-{number}"
