"""The list of evals, one eval's report, and one sample of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.contrib import messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from common.access import OPERATE, user_of
from common.paging import page_of
from evals import gates
from evals.claims import fails
from evals.downloads import report_download
from evals.formats.report import Aggregate, Report, Result
from evals.formats.report_files import ReportFormat
from evals.models import Change, Gate, Sample, SampleState
from evals.pages.paging import numbered_page
from evals.policies import policy_text
from evals.progress import spec_of
from evals.reports import summary_of
from runs.models import Run

MOST_TAGS = 50


class Cell(NamedTuple):
    scorer: str
    result: Result | None
    change: Change | None

    @property
    def tone(self) -> str:
        if not self.result or not (self.result.is_error or self.result.applied):
            return ""
        return "warn" if self.result.is_error else "error" if fails(self.result) else "ok"


def gate_list(request: HttpRequest) -> HttpResponse:
    page = page_of(Gate.objects.select_related("eval_set", "version", "started_by"), request.GET.get("cursor"))
    return render(
        request, "evals/gates.html", {"gates": page.items, "next_url": page.next_url(request), "tab": "gates"}
    )


def gate_page(request: HttpRequest, gate_id: str) -> HttpResponse:
    gate, show = gates.get_gate(gate_id), request.GET.get("show", "")
    samples = _shown(gate, show).select_related("case").defer("output", "structured", "replies").order_by("position")
    context = numbered_page(request, samples)
    runs = Run.objects.filter(pk__in=[sample.run_id for sample in context["items"]])
    context |= {
        "gate": gate,
        "spec": spec_of(gate.id),
        "policy": policy_text(spec_of(gate.id).policy),
        "show": show,
        "filters": _filters(gate),
        "rows": _rows(gate, context["items"]),
        "kept_runs": set(runs.values_list("pk", flat=True)),
        "waiting": gate.total - gate.started,
    }
    return render(request, "evals/gate.html", context | (_findings(gate) if gate.ended else {}))


def sample_page(request: HttpRequest, gate_id: str, position: int) -> HttpResponse:
    gate = gates.get_gate(gate_id)
    sample = get_object_or_404(gate.samples, position=position)
    earlier = Sample.objects.filter(gate=gate.baseline_id, case__name=sample.case.name, repeat=sample.repeat)
    context = {
        "gate": gate,
        "sample": sample,
        "case": sample.case.spec,
        "cells": _rows(gate, [sample])[0][1],
        "has_run": Run.objects.filter(pk=sample.run_id).exists(),
        "earlier": earlier.first(),
        "previous_url": position and Sample(gate=gate, position=position - 1).get_absolute_url(),
        "next_url": position + 1 < gate.started and Sample(gate=gate, position=position + 1).get_absolute_url(),
    }
    return render(request, "evals/sample.html", context)


def download(request: HttpRequest, gate_id: str, file_format: ReportFormat) -> HttpResponse:
    return report_download(gates.get_gate(gate_id), file_format)


@require_POST
def cancel(request: HttpRequest, gate_id: str) -> HttpResponse:
    gates.cancel_gate(gate_id, user_of(request, OPERATE))
    return redirect("gate", gate_id)


@require_POST
def pin(request: HttpRequest, gate_id: str) -> HttpResponse:
    gate, pinning = gates.get_gate(gate_id), "unpin" not in request.POST
    gates.pin_baseline(gate.eval_set, gate if pinning else None, user_of(request, OPERATE))
    messages.success(request, "Later evals of this set are compared with this one." if pinning else "Unpinned.")
    return redirect(gate)


def _findings(gate: Gate) -> dict[str, Any]:
    findings = summary_of(gate)
    compared = {each.scorer: each for each in findings.comparison.scorers} if findings.comparison else {}
    return findings._asdict() | {
        "scorers": [(each, compared.get(each.scorer.name)) for each in findings.report.aggregates],
        "tags": _tags(findings.report),
        "baseline": Gate.objects.filter(pk=gate.baseline_id).first(),
    }


def _filters(gate: Gate) -> dict[str, str]:
    states = {state.value: f"{state.label} {gate.tally[state]:,}" for state in SampleState if state in gate.tally}
    return {"": "All", **states, **({"worse": "Got worse", "better": "Got better"} if gate.changes.exists() else {})}


def _shown(gate: Gate, show: str) -> QuerySet[Sample]:
    if show in ("worse", "better"):
        changes = gate.changes.filter(**{"after__lt" if show == "worse" else "after__gt": F("before")})
        return gate.samples.filter(case__in=changes.values("case"))
    return gate.samples.filter(state=show) if show in SampleState.values else gate.samples.all()


def _rows(gate: Gate, samples: Sequence[Sample]) -> list[tuple[Sample, list[Cell]]]:
    found = gate.changes.filter(case__in={sample.case_id for sample in samples})
    changes = {(change.case_id, change.scorer): change for change in found}
    names = [scorer.name for scorer in gate.scorer_refs]
    return [
        (sample, [Cell(name, sample.result_of(name), changes.get((sample.case_id, name))) for name in names])
        for sample in samples
    ]


def _tags(report: Report) -> list[tuple[str, list[Aggregate | None]]]:
    tags = sorted({tag for each in report.aggregates for tag in each.by_tag or ()})[:MOST_TAGS]
    return [(tag, [(each.by_tag or {}).get(tag) for each in report.aggregates]) for tag in tags]
