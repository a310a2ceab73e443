from datetime import datetime
from typing import Any, Self

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from ninja import Query, Router

from common.access import OPERATE, user_of
from common.api import Items, Limit, Wait, may_wait, respond, still_waiting
from common.errors import Issue, Refusal
from common.paging import page_of
from common.schema import Spec
from evals import gates
from evals.comparison import Comparison
from evals.downloads import report_download
from evals.formats.report import Report, SetRef, Verdict
from evals.formats.report_files import ReportFormat
from evals.formats.request import GateRequest, ScoringRequest, VerdictRequest
from evals.models import Gate, GateStatus
from evals.reports import findings_of, summary_of
from evals.sets import get_version

router = Router()


class GateFailed(Refusal):
    status = 412
    code = "GATE_FAILED"


class Progress(Spec):
    """Counts of samples, and what this gate has spent."""

    total: int
    done: int
    passed: int = 0
    failed: int = 0
    error: int = 0
    skipped: int = 0
    tokens: int
    cost: float | None


class GateSummary(Spec):
    id: str
    status: GateStatus
    url: str
    eval_set: SetRef
    target: str
    progress: Progress
    averages: dict[str, float]
    metadata: dict[str, Any]
    created_at: datetime
    ended_at: datetime | None

    @classmethod
    def of(cls, gate: Gate, **more: object) -> Self:
        progress = Progress(total=gate.total, done=gate.done, tokens=gate.tokens, cost=gate.cost, **gate.tally)
        own = {name: getattr(gate, name) for name in GateSummary.model_fields.keys() - {"url", "progress"}}
        url = settings.PUBLIC_URL + gate.get_absolute_url()
        return cls.model_validate({**own, "url": url, "eval_set": gate.version.ref, "progress": progress, **more})


class GateDetail(GateSummary):
    """`report` and `verdict` are null until the gate ends."""

    report: Report | None = None
    verdict: Verdict | None = None
    comparison: Comparison | None = None


@router.post("/gates", response={202: GateSummary})
def start_gate(request: HttpRequest, body: GateRequest) -> HttpResponse:
    return respond(GateSummary.of(gates.start_gate(body, user_of(request, OPERATE))), 202)


@router.get("/gates", response=Items[GateSummary])
def list_gates(
    request: HttpRequest,
    eval_set: str = Query("", alias="evalSet"),  # type: ignore[type-arg]
    cursor: str | None = None,
    limit: Limit = 100,
) -> HttpResponse:
    user_of(request)
    rows = get_version(eval_set).eval_set.gates.all() if eval_set else Gate.objects.all()
    page = page_of(rows.select_related("eval_set", "version__eval_set"), cursor, limit)
    return respond(Items[GateSummary](items=list(map(GateSummary.of, page.items)), next_cursor=page.next_cursor))


@router.post("/gates/verdict", response=Verdict)
def judge_report(request: HttpRequest, body: VerdictRequest) -> HttpResponse:
    """Judge a report that was made anywhere. Nothing runs and nothing is stored."""
    user_of(request)
    return respond(gates.verdict_for(body))


@router.get("/gates/{gate_id}", response=GateDetail)
def get_gate(request: HttpRequest, gate_id: str, wait: Wait = 0, records: bool = True) -> HttpResponse:
    """`records=false` leaves out the report's records and the comparison's changes."""
    user_of(request)
    if not (gate := gates.get_gate(gate_id)).ended:
        return still_waiting() if may_wait(request) else respond(GateDetail.of(gate))
    return respond(GateDetail.of(gate, **(findings_of(gate) if records else summary_of(gate))._asdict()))


@router.get("/gates/{gate_id}/check", response=Verdict)
def check_gate(request: HttpRequest, gate_id: str, wait: Wait = 0) -> HttpResponse:
    """200 only if the gate passed, 412 if it did not, and 409 while it runs."""
    user_of(request)
    if not (gate := gates.get_gate(gate_id)).ended and may_wait(request):
        return still_waiting()
    if not (verdict := summary_of(gate).verdict).passed:
        issues = [Issue(each.message, each.scorer or "", each.kind.upper()) for each in verdict.failures]
        raise GateFailed(" ".join(["The gate failed.", *(issue.message for issue in issues)]), issues=issues)
    return respond(verdict)


@router.get("/gates/{gate_id}/report")
def download_report(request: HttpRequest, gate_id: str, format: ReportFormat = "json") -> HttpResponse:
    user_of(request)
    return report_download(gates.get_gate(gate_id), format)


@router.post("/gates/{gate_id}/cancel", response={202: GateSummary})
def cancel_gate(request: HttpRequest, gate_id: str) -> HttpResponse:
    gates.cancel_gate(gate_id, user_of(request, OPERATE))
    return respond(GateSummary.of(gates.get_gate(gate_id)), 202)


@router.post("/gates/{gate_id}/rescore", response={202: GateSummary})
def rescore_gate(request: HttpRequest, gate_id: str, body: ScoringRequest) -> HttpResponse:
    """A new gate that scores the same answers. The team does not run again."""
    user = user_of(request, OPERATE)
    return respond(GateSummary.of(gates.rescore_gate(gates.get_gate(gate_id), body, user)), 202)
