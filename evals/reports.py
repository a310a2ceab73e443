"""A gate's report: made once when it ends, and read back from its samples and outcome."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from common.db import write_transaction
from common.errors import Conflict
from common.live import settled, topic_changed_on_commit
from evals.comparison import CaseChange, Comparison, compare
from evals.formats.report import TARGET, Money, Record, Report, ScorerRef, TargetUsage, Totals, Verdict
from evals.formats.report_files import Findings
from evals.models import Change, Gate, GateStatus, Outcome, Setup
from evals.progress import labels, lock_gate, spec_of
from evals.statistics import aggregates
from evals.verdict import decide
from runs.trace_span import ROOT_ID, exported_id

USAGE = ("input_tokens", "output_tokens", "cost", "duration_ms")
RECORDED = ("position", "repeat", "run_id", "state", "ended_at", "error", "results", "case__definition", *USAGE)


def finish(gate_id: str) -> None:
    """End a gate whose samples have all ended. The long part holds no lock, and the first to commit wins."""
    gate = Gate.objects.select_related("version__eval_set").get(pk=gate_id)
    if gate.ended:
        return
    gate.ended_at, read_reason = timezone.now(), gate.stop_reason
    spec, baseline = spec_of(gate.id), _baseline(gate)
    if gate.baseline_id and not baseline and spec.baseline_decides:
        gate.stop_reason = gate.stop_reason or "Its baseline was deleted while it ran."
    report = _new_report(gate)
    verdict = decide(report, spec.policy, baseline if spec.baseline_decides else None, strict=True)
    comparison = compare(report, baseline) if baseline and baseline.eval_set.name == report.eval_set.name else None
    gate.status = GateStatus.CANCELLED if gate.cancelled else GateStatus.PASSED if verdict.passed else GateStatus.FAILED
    gate.averages = {each.scorer.name: each.avg for each in report.aggregates if each.applied_count}
    with write_transaction():
        # A cancel that came meanwhile makes this verdict stale, and has asked for another.
        if not (current := lock_gate(gate.id)).ended and current.stop_reason == read_reason:
            _store(gate, Findings(report, verdict, comparison))


def summary_of(gate: Gate) -> Findings:
    """Without records and changes, so it costs the same for any number of cases."""
    if not (outcome := Outcome.objects.filter(gate=gate).first()):
        raise Conflict(f"This eval is still running: {gate.done:,} of {gate.total:,} samples.", code="GATE_RUNNING")
    comparison = Comparison.model_validate_json(outcome.comparison) if outcome.comparison else None
    return Findings(
        Report.model_validate_json(outcome.report), Verdict.model_validate_json(outcome.verdict), comparison
    )


def findings_of(gate: Gate) -> Findings:
    findings = summary_of(gate)
    findings.report.records = list(_records(gate))
    if findings.comparison:
        changes = gate.changes.order_by("pk").values_list("case__name", "scorer", "before", "after")
        findings.comparison.changes = [
            CaseChange(case_id=case_id, scorer=scorer, before=before, after=after)
            for case_id, scorer, before, after in changes
        ]
    return findings


def report_of(gate: Gate) -> Report:
    return findings_of(gate).report


def _baseline(gate: Gate) -> Report | None:
    if earlier := Gate.objects.filter(pk=gate.baseline_id).first():
        return report_of(earlier)
    given = Setup.objects.values_list("baseline", flat=True).get(gate=gate)
    return Report.model_validate_json(given) if given else None


def _new_report(gate: Gate) -> Report:
    records = list(_records(gate))
    spent = list(gate.samples.values_list("input_tokens", "output_tokens", "cost"))
    costs = [cost for _, _, cost in spent]
    return Report(
        eval_run_id=_run_id(gate),
        started_at_unix_ms=_unix_ms(gate.created_at),
        duration_ms=gate.duration_ms,
        eval_set=gate.version.ref,
        metadata=gate.metadata,
        case_count=gate.total // gate.repeats,
        repeats=gate.repeats,
        aborted=True if gate.stop_reason else None,
        warnings=[gate.stop_reason] if gate.stop_reason else None,
        records=records,
        aggregates=aggregates(gate.scorer_refs, records),
        totals=Totals(
            tokens=_tokens(sum(each[0] for each in spent), sum(each[1] for each in spent)),
            costs=None if None in costs else [Money(amount=sum(filter(None, costs)))],
            target_errors=sum(record.status == "target_error" for record in records),
            judge_tokens=gate.judge_tokens,
            judge_costs=None if gate.judge_cost is None else [Money(amount=gate.judge_cost)],
        ),
    )


def _records(gate: Gate) -> Iterator[Record]:
    """From plain rows: making a model of each sample and case would take as long as all the rest."""
    scorers, eval_set, eval_run_id = gate.scorer_refs, gate.version.ref, _run_id(gate)
    for sample in gate.samples.order_by("position").values_list(*RECORDED, named=True):
        case = json.loads(sample.case__definition)
        shared = {
            "evalRunId": eval_run_id,
            "timestampUnixMs": _unix_ms(sample.ended_at or gate.created_at),
            "evalSet": eval_set,
            "caseId": case["id"],
            "repeat": sample.repeat,
            "tags": case.get("tags", []),
            "runRef": _run_ref(sample.run_id),
            "metadata": case.get("metadata", {}) | labels(gate, case["id"], sample.repeat),
            "usage": _usage(sample),
        }
        results = [(scorer, sample.results[scorer.name]) for scorer in scorers if scorer.name in sample.results]
        if sample.error and sample.state == "error":
            results = [(ScorerRef(name=TARGET), {"status": "target_error", "error": sample.error})]
        for number, (scorer, result) in enumerate(results):
            record_id = f"eval_record_{gate.id}_{sample.position}_{number}"
            yield Record.model_validate({**shared, **result, "scorer": scorer, "recordId": record_id})


def _store(gate: Gate, findings: Findings) -> None:
    report, verdict, comparison = findings
    gate.save(update_fields=["status", "stop_reason", "averages", "ended_at"])
    Outcome.objects.create(
        gate=gate,
        report=report.model_dump_json(exclude={"records"}),
        verdict=verdict.model_dump_json(),
        comparison=comparison.model_dump_json(exclude={"changes"}) if comparison else "",
    )
    if comparison and comparison.changes:
        keys = dict(gate.version.cases.values_list("name", "pk"))
        rows = (Change(gate=gate, **{**dict(each), "case_id": keys[each.case_id]}) for each in comparison.changes)
        Change.objects.bulk_create(rows, batch_size=2000)
    topic_changed_on_commit("evals")
    transaction.on_commit(lambda: settled(gate.id))


def _usage(sample: Any) -> TargetUsage:
    cost = None if sample.cost is None else Money(amount=sample.cost)
    tokens = _tokens(sample.input_tokens, sample.output_tokens)
    return TargetUsage(tokens=tokens, cost=cost, duration_ms=sample.duration_ms)


def _tokens(read: int, written: int) -> dict[str, int]:
    return {"input_tokens": read, "output_tokens": written}


def _run_ref(run_id: str) -> dict[str, object]:
    return {"runId": run_id, "attempt": 1, "traceId": run_id, "rootSpanId": exported_id(run_id, ROOT_ID)}


def _run_id(gate: Gate) -> str:
    return f"eval_run_{gate.id}"


def _unix_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
