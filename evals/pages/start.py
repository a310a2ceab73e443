"""Starting an eval, and scoring one again."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from common.access import OPERATE, user_of
from evals import gates
from evals.formats.request import GateRequest, ScoringRequest
from evals.pages.gate_form import GateForm, ScoringForm
from evals.pages.sets import version_at
from evals.progress import spec_of


def start_gate(request: HttpRequest, key: int) -> HttpResponse:
    """The form starts from the eval that `?like=` names, or from the set's last one."""
    user, version = user_of(request, OPERATE), version_at(request, key)
    again = None
    if "like" in request.GET:
        like = gates.get_gate(request.GET["like"])
        again = spec_of(like.id)
        form = GateForm(request, version, again, repeats=like.repeats, tags=again.tags)
    else:
        last = version.eval_set.gates.order_by("-pk").first()
        form = GateForm(request, version, spec_of(last.id) if last else None)

    def start() -> HttpResponse:
        body = {**form.body(), "evalSet": str(version)}
        earlier = again.run if again and again.run.team.name == body["team"] else None
        if earlier:
            body["options"] = next(iter(earlier.overrides), None)
        return redirect(gates.start_gate(GateRequest.parse(body), user, earlier))

    context = {"form": form, "version": version}
    return form.submit(start) or render(request, "evals/start.html", context, status=form.status)


def rescore_gate(request: HttpRequest, gate_id: str) -> HttpResponse:
    user, source = user_of(request, OPERATE), gates.get_gate(gate_id)
    form = ScoringForm(request, source.version, spec_of(source.id))

    def start() -> HttpResponse:
        return redirect(gates.rescore_gate(source, ScoringRequest.parse(form.body()), user))

    context = {"form": form, "version": source.version, "source": source}
    return form.submit(start) or render(request, "evals/start.html", context, status=form.status)
