"""One worker's hold on a sample while it scores it. Every write checks that the hold is still the latest.

Samples are taken and settled in batches, because a transaction for each would cost more than its run does.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone

from common.bulk import Row, Update
from common.db import write_transaction
from evals import progress
from evals.formats.report import Result
from evals.models import Gate, Sample, SampleState
from runs.engine.events import RunFinished
from runs.models import Run

LEASE = timedelta(seconds=10)
FAILING_SCORE = 0.5
ERROR_KINDS = {"timeout": "timeout", "budget_exhausted": "budget", "cancelled": "cancellation"}

PLAIN_COLUMNS = ("claims", "state", "input_tokens", "output_tokens", "cost", "duration_ms", "output")
TAKE = Update(Sample, ("id",), (*PLAIN_COLUMNS, "error", "structured"))
SETTLE = Update(Sample, ("id", "claims", "state"), ("state", "results", "replies"))
RUNS_WITH_ENDINGS = """
    SELECT *, (SELECT data FROM runs_runevent WHERE run_id = runs_run.id AND seq = last_seq) AS ending
    FROM runs_run WHERE id IN ({})
"""


class ClaimLost(BaseException):
    """Another worker has the sample now. No Exception, so that it never passes for a scorer's error."""


@dataclass
class Claim:
    gate: Gate
    sample: Sample

    def renew(self) -> bool:
        """True while the gate goes on."""
        with self._held() as gate:
            return not gate.stop_reason

    def may_ask(self) -> bool:
        with self._held() as gate:
            if not (allowed := progress.may_spend(gate)):
                progress.record(gate)
            return allowed

    def record_reply(self, key: str, reply: dict[str, str], tokens: int, cost: float | None) -> None:
        self.sample.replies[key] = reply
        with self._held(replies=self.sample.replies) as gate:
            gate.judge_tokens, gate.judge_cost = gate.judge_tokens + tokens, progress.plus(gate.judge_cost, cost)
            progress.record(gate)

    @contextmanager
    def _held(self, **changes: Any) -> Iterator[Gate]:
        with write_transaction():
            gate = progress.lock_gate(self.gate.id)
            mine = Sample.objects.filter(pk=self.sample.pk, claims=self.sample.claims, state=SampleState.SCORING)
            if not mine.update(claimed_until=Now() + LEASE, **changes):
                raise ClaimLost
            yield gate


class Scored(NamedTuple):
    sample: Sample
    results: dict[str, Result]


def settle_and_claim(gate_id: str, scored: Sequence[Scored]) -> list[Claim]:
    """Store these results, take every sample whose run has ended, and fill the places that came free."""
    with write_transaction():
        try:
            gate = progress.lock_gate(gate_id)
        except Gate.DoesNotExist:
            return []
        ended = _settle(scored)
        taken = _take_ready(gate)
        ended += [SampleState(sample.state) for sample in taken if sample.error]
        if ended or taken:
            progress.end_samples(gate, ended)
        return [Claim(gate, sample) for sample in taken if not sample.error]


def fails(result: Result) -> bool:
    """For a scorer that gives no pass or fail, whether the score is low."""
    if result.passed is None:
        return result.score is not None and result.score < FAILING_SCORE
    return not result.passed


def _settle(scored: Sequence[Scored]) -> list[SampleState]:
    """The new states of the samples whose holds were still the latest."""
    rows: list[Row] = []
    for sample, results in scored:
        state = _state_of(list(results.values()))
        stored = json.dumps({name: result.model_dump(mode="json") for name, result in results.items()})
        rows.append((sample.pk, sample.claims, SampleState.SCORING, state, stored, "{}"))
    with connection.cursor() as cursor:
        settled = SETTLE.run(cursor, rows)
    if not settled:
        return []
    Sample.objects.filter(pk__in=settled).update(ended_at=timezone.now())
    return [SampleState(state) for state in Sample.objects.filter(pk__in=settled).values_list("state", flat=True)]


def _take_ready(gate: Gate) -> list[Sample]:
    """One whose run failed needs no scoring, and ends here."""
    if not (samples := list(progress.ready(gate).select_related("case").order_by())):
        return []
    _collect(gate, [sample for sample in samples if sample.state == SampleState.RUNNING])
    for sample in samples:
        sample.claims, sample.state = sample.claims + 1, _state_when_taken(gate, sample)
    rows: list[Row] = [
        (
            each.pk,
            *(getattr(each, column) for column in PLAIN_COLUMNS),
            *(None if value is None else json.dumps(value) for value in (each.error, each.structured)),
        )
        for each in samples
    ]
    with connection.cursor() as cursor:
        TAKE.run(cursor, rows)
    Sample.objects.filter(pk__in=[sample.pk for sample in samples]).update(claimed_until=Now() + LEASE)
    if failed := [sample.pk for sample in samples if sample.error]:
        Sample.objects.filter(pk__in=failed).update(ended_at=timezone.now())
    return samples


def _state_when_taken(gate: Gate, sample: Sample) -> SampleState:
    if not sample.error:
        return SampleState.SCORING
    return SampleState.SKIPPED if gate.stop_reason and sample.error["kind"] == "cancellation" else SampleState.ERROR


def _collect(gate: Gate, samples: Sequence[Sample]) -> None:
    """Copy each run's answer and charge for it."""
    if not samples:
        return
    query = RUNS_WITH_ENDINGS.format(", ".join(["%s"] * len(samples)))
    runs = {run.id: run for run in Run.objects.raw(query, [sample.run_id for sample in samples])}
    for sample in samples:
        if run := runs.get(sample.run_id):
            _copy_answer(run, sample)
            gate.run_tokens, gate.run_cost = gate.run_tokens + sample.tokens, progress.plus(gate.run_cost, run.cost)
        else:
            sample.error = _target_error("error", "RUN_DELETED", "The run was deleted before it was scored.")


def _copy_answer(run: Run, sample: Sample) -> None:
    sample.input_tokens, sample.output_tokens, sample.cost = run.input_tokens, run.output_tokens, run.cost
    if run.started_at and run.ended_at:
        sample.duration_ms = round((run.ended_at - run.started_at).total_seconds() * 1000)
    sample.output = run.output or ""
    if run.status == "ok":
        sample.structured = RunFinished.model_validate_json(run.ending).structured  # type: ignore[attr-defined]
    else:
        sample.error = _target_error(run.status, **(run.error or {"code": "RUN_FAILED", "message": ""}))


def _target_error(status: str, code: str, message: str) -> dict[str, Any]:
    message = f"The run ended as {status.replace('_', ' ')} ({code}). {message}".strip()
    return {"kind": ERROR_KINDS.get(status, "unknown"), "code": code, "message": message, "retryable": False}


def _state_of(results: list[Result]) -> SampleState:
    if any(result.is_error for result in results):
        return SampleState.ERROR
    if any(map(fails, results)):
        return SampleState.FAILED
    return SampleState.PASSED if any(result.status == "scored" for result in results) else SampleState.SKIPPED
