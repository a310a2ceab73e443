"""One worker's hold on a sample while it scores it. Every write checks that the hold is still the latest."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from common.db import write_transaction
from evals import progress
from evals.formats.report import Result
from evals.models import UNCLAIMED, Gate, Sample, SampleState
from runs.engine.events import RunFinished
from runs.models import Run

LEASE = timedelta(seconds=10)
FAILING_SCORE = 0.5
ERROR_KINDS = {"timeout": "timeout", "budget_exhausted": "budget", "cancelled": "cancellation"}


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

    def settle(self, results: dict[str, Result]) -> None:
        state = _state_of(list(results.values()))
        stored = {name: result.model_dump(mode="json") for name, result in results.items()}
        with self._held(state=state, results=stored, replies={}, ended_at=timezone.now()) as gate:
            progress.end_sample(gate, state)

    @contextmanager
    def _held(self, **changes: Any) -> Iterator[Gate]:
        with write_transaction():
            gate = progress.lock_gate(self.gate.id)
            mine = Sample.objects.filter(pk=self.sample.pk, claims=self.sample.claims, state=SampleState.SCORING)
            if not mine.update(claimed_until=Now() + LEASE, **changes):
                raise ClaimLost
            yield gate


def claim(sample_key: int) -> Claim | None:
    """Take a sample whose run has ended. None if it is not ready, is another's, or needs no scoring."""
    if not (gate_id := _unclaimed(sample_key).values_list("gate", flat=True).first()):
        return None
    with write_transaction():
        gate = progress.lock_gate(gate_id)
        sample = _unclaimed(sample_key).select_related("case").first()
        if not sample or (sample.state == SampleState.RUNNING and not _collect(gate, sample)):
            return None
        sample.claims, sample.claimed_until = sample.claims + 1, Now() + LEASE
        if sample.error:
            cut_short = gate.stop_reason and sample.error["kind"] == "cancellation"
            sample.state, sample.ended_at = SampleState.SKIPPED if cut_short else SampleState.ERROR, timezone.now()
            sample.save()
            progress.end_sample(gate, SampleState(sample.state))
            return None
        sample.state = SampleState.SCORING
        sample.save()
        progress.record(gate)
        return Claim(gate, sample)


def fails(result: Result) -> bool:
    """For a scorer that gives no pass or fail, whether the score is low."""
    if result.passed is None:
        return result.score is not None and result.score < FAILING_SCORE
    return not result.passed


def _unclaimed(sample_key: int) -> QuerySet[Sample]:
    return Sample.objects.filter(UNCLAIMED, pk=sample_key)


def _collect(gate: Gate, sample: Sample) -> bool:
    """Copy the run's answer and charge for it. False while the run goes on."""
    run = Run.objects.filter(pk=sample.run_id).first()
    if run is None:
        sample.error = _target_error("error", "RUN_DELETED", "The run was deleted before it was scored.")
        return True
    if not run.ended:
        return False
    sample.input_tokens, sample.output_tokens, sample.cost = run.input_tokens, run.output_tokens, run.cost
    if run.started_at and run.ended_at:
        sample.duration_ms = round((run.ended_at - run.started_at).total_seconds() * 1000)
    sample.output = run.output or ""
    if run.status == "ok":
        endings = (event for event in run.journal(after=run.last_seq - 1) if isinstance(event, RunFinished))
        sample.structured = next(endings).structured
    else:
        sample.error = _target_error(run.status, **(run.error or {"code": "RUN_FAILED", "message": ""}))
    gate.run_tokens, gate.run_cost = gate.run_tokens + sample.tokens, progress.plus(gate.run_cost, run.cost)
    return True


def _target_error(status: str, code: str, message: str) -> dict[str, Any]:
    message = f"The run ended as {status.replace('_', ' ')} ({code}). {message}".strip()
    return {"kind": ERROR_KINDS.get(status, "unknown"), "code": code, "message": message, "retryable": False}


def _state_of(results: list[Result]) -> SampleState:
    if any(result.is_error for result in results):
        return SampleState.ERROR
    if any(map(fails, results)):
        return SampleState.FAILED
    return SampleState.PASSED if any(result.status == "scored" for result in results) else SampleState.SKIPPED
