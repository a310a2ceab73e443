"""The run page, the fragments that it fetches, and its downloads."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from common.access import OPERATE, user_of
from common.errors import NotFound
from runs.models import Run
from runs.receipt import receipt_of
from runs.start import get_run, plan_of
from runs.trace import Trace
from runs.viewer.inspector import Context, render_inspector
from runs.viewer.offline import SCRIPTS, attachment, offline_viewer
from runs.viewer.panels import PANELS, Panel
from runs.viewer.summary import family_of, newer_version_of, summary_of
from runs.viewer.traces import follower_of
from runs.viewer.updates import whole_trace


def _rights(request: HttpRequest) -> Context:
    return {"may_operate": user_of(request).has_perm(OPERATE)}


def _summary(request: HttpRequest, run: Run, trace: Trace) -> Context:
    context = summary_of(run, trace) | _rights(request)
    return context | {"newer_version": context["can_retry"] and newer_version_of(trace.spec)}


def run_page(request: HttpRequest, run_id: str) -> HttpResponse:
    """`?span=` or `?task=` selects. The browser reads the rest of the query."""
    run = get_run(run_id)
    with follower_of(run).reading() as trace:
        selected = trace.spans.get(request.GET.get("span", "")) or trace.tasks.get(
            request.GET.get("task", ""), trace.root
        )
        context = _summary(request, run, trace)
        context |= {"trace_json": whole_trace(trace), "selected": selected, "scripts": SCRIPTS}
        context["inspector"] = render_inspector(run, trace, selected, **_rights(request))
        context["family_size"] = family_of(run).count()
        return render(request, "runs/viewer/run.html", context)


def summary(request: HttpRequest, run_id: str) -> HttpResponse:
    run = get_run(run_id)
    with follower_of(run).reading() as trace:
        return render(request, "runs/viewer/summary.html", _summary(request, run, trace))


def inspector(request: HttpRequest, run_id: str, span_id: str) -> HttpResponse:
    run = get_run(run_id)
    with follower_of(run).reading() as trace:
        if span_id not in trace.spans:
            raise NotFound("This run has no such step.")
        return HttpResponse(render_inspector(run, trace, trace.spans[span_id], **_rights(request)))


def panel(request: HttpRequest, run_id: str, name: str) -> HttpResponse:
    run = get_run(run_id)
    if name == "related":
        return render(request, "runs/viewer/panels/related.html", {"run": run, "runs": family_of(run)})
    if name not in PANELS:
        raise NotFound("The run page has no such tab.")
    with follower_of(run).reading() as trace:
        panel = Panel(name, run, trace, request.GET.get("family", ""))
        return HttpResponse(panel.render(request.GET.get("page")))


def event(request: HttpRequest, run_id: str, seq: int) -> HttpResponse:
    with follower_of(get_run(run_id)).reading() as trace:
        if not 0 < seq <= trace.seq:
            raise NotFound("This run has no such event.")
        stored = trace.events[seq - 1].model_dump(mode="json", exclude_none=True)
    return JsonResponse(stored, json_dumps_params={"indent": 2, "ensure_ascii": False})


def answer_file(request: HttpRequest, run_id: str) -> HttpResponse:
    run = get_run(run_id)
    if run.output is None:
        raise NotFound("This run has no answer.")
    return attachment(run.output, "text/markdown", f"answer-{run.id}.md")


def plan_file(request: HttpRequest, run_id: str) -> HttpResponse:
    plan = plan_of(get_run(run_id)).model_dump_json(indent=2, exclude_none=True)
    return attachment(plan, "application/json", f"plan-{run_id}.json")


def receipt_file(request: HttpRequest, run_id: str) -> HttpResponse:
    with follower_of(get_run(run_id)).reading() as trace:
        return attachment(
            receipt_of(run_id, trace).model_dump_json(indent=2), "application/json", f"receipt-{run_id}.json"
        )


def offline_file(request: HttpRequest, run_id: str) -> HttpResponse:
    return offline_viewer(get_run(run_id), request.GET.get("content") != "false")
