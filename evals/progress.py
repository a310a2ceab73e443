"""Moves a gate forward. The database holds all of its state, so any worker can take the next step at any time.

A sample is added in the transaction that enqueues its run, so a crash neither loses a case nor starts it twice.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet

from common.db import write_transaction
from common.hints import hint_on_commit
from common.live import topic_changed_on_commit
from common.schema import Failure
from evals.formats.request import Budget, GateSpec
from evals.models import UNCLAIMED, Case, Gate, GateStatus, Sample, SampleState, Setup
from runs.engine.events import RunStopping
from runs.engine.request import RunSpec
from runs.mailbox import post
from runs.models import UNFINISHED, Run
from runs.start import enqueue
from runs.tasks import wake_on_commit

N = TypeVar("N", int, float)

ADVANCE_GATE, SCORE_SAMPLES = "evals.advance_gate", "evals.score_samples"
PROGRESS_FIELDS = ["stop_reason", "started", "tally", "run_tokens", "run_cost", "judge_tokens", "judge_cost"]


@lru_cache(32)
def spec_of(gate_id: str) -> GateSpec:
    """Shared, so do not change it."""
    return GateSpec.model_validate_json(Setup.objects.values_list("definition", flat=True).get(gate=gate_id))


def lock_gate(gate_id: str) -> Gate:
    return Gate.objects.select_for_update(no_key=True).get(pk=gate_id)


def wake(gate_id: str) -> None:
    hint_on_commit(ADVANCE_GATE, gate_id)
    topic_changed_on_commit("evals")


def sweep() -> None:
    for gate_id in Gate.objects.filter(status=GateStatus.RUNNING).values_list("pk", flat=True):
        hint_on_commit(ADVANCE_GATE, gate_id)


def advance(gate_id: str) -> bool:
    """Start what may start, and hint again at the samples that nobody is seeing to. True if the gate can end."""
    with write_transaction():
        gate = lock_gate(gate_id)
        if gate.ended:
            return False
        if ready(gate).exists():
            hint_on_commit(SCORE_SAMPLES, gate_id)
        before = gate.started, gate.stop_reason
        _admit(gate)
        if (gate.started, gate.stop_reason) != before:
            record(gate)
        return _drained(gate)


def ready(gate: Gate) -> QuerySet[Sample]:
    """The samples whose runs have ended, and that nobody is scoring."""
    unfinished = Run.objects.filter(pk=OuterRef("run_id"), status__in=UNFINISHED)
    return gate.samples.filter(UNCLAIMED, Q(state=SampleState.SCORING) | ~Exists(unfinished))


def end_samples(gate: Gate, states: Iterable[SampleState]) -> None:
    """Count the samples that just ended, and fill their places. `gate` is locked."""
    for state in states:
        gate.tally[state.value] = gate.tally.get(state.value, 0) + 1
    _admit(gate)
    record(gate)
    if _drained(gate):
        wake(gate.id)


def record(gate: Gate) -> None:
    # Not save(), which would read the row again for the audit log.
    Gate.objects.filter(pk=gate.id).update(**{name: getattr(gate, name) for name in PROGRESS_FIELDS})
    topic_changed_on_commit("evals")


def stop(gate: Gate, reason: str) -> None:
    """Start nothing more, and cancel the runs in flight. `gate` is locked, and the caller saves it."""
    gate.stop_reason = reason
    why = Failure(code="CANCELLED", message=f"Its eval stopped. {reason}")
    running = Run.objects.filter(pk__in=gate.samples.filter(state=SampleState.RUNNING).values("run_id"))
    for run_id in running.order_by("pk").values_list("pk", flat=True):
        post(run_id, RunStopping(status="cancelled", error=why))
    wake(gate.id)


def may_spend(gate: Gate) -> bool:
    """Whether a run or a judge's call may start. If the budget says no, this stops the gate."""
    if not gate.stop_reason and (reason := spec_of(gate.id).budget.crossed_by(gate.tokens, gate.cost)):
        stop(gate, reason)
    return not gate.stop_reason


def labels(gate: Gate, case_id: str, repeat: int) -> dict[str, Any]:
    return {**gate.metadata, "eval_case": case_id, "eval_repeat": repeat}


def plus(total: float | None, cost: float | None) -> float | None:
    """A sum with an unknown part is unknown."""
    return None if total is None or cost is None else total + cost


def _drained(gate: Gate) -> bool:
    return gate.done == gate.started and (gate.started == gate.total or bool(gate.stop_reason))


def _admit(gate: Gate) -> None:
    spec = spec_of(gate.id)
    positions = range(gate.started, min(gate.total, gate.done + spec.concurrency))
    if positions and may_spend(gate):
        Sample.objects.bulk_create(_copies(gate, positions) if gate.source_id else _started(gate, spec, positions))
        gate.started = positions.stop
    elif spec.budget.crossed_by(gate.tokens, gate.cost) and gate.samples.filter(state=SampleState.RUNNING).exists():
        may_spend(gate)  # Stops the runs in flight, even though none is left to start.


def _started(gate: Gate, spec: GateSpec, positions: range) -> Iterator[Sample]:
    cases = Case.objects.in_bulk({spec.case_keys[position // gate.repeats] for position in positions})
    run_spec = _within_budget(spec.run, spec.budget, gate)
    starter = User(pk=gate.started_by_id) if gate.started_by_id else None
    run_ids = []
    for position in positions:
        index, earlier_repeats = divmod(position, gate.repeats)
        case, repeat = cases[spec.case_keys[index]], earlier_repeats + 1
        metadata = {**labels(gate, case.name, repeat), "eval_gate": gate.id}
        run = enqueue(run_spec.model_copy(update={"goal": case.spec.goal}), starter, metadata=metadata, background=True)
        run_ids.append(run.id)
        yield Sample(gate=gate, position=position, case=case, repeat=repeat, run_id=run.id)
    wake_on_commit(*run_ids)


def _copies(gate: Gate, positions: range) -> Iterator[Sample]:
    for sample in Sample.objects.filter(gate=gate.source_id, position__range=(positions[0], positions[-1])):
        sample.pk, sample.gate, sample.state = None, gate, SampleState.SCORING
        sample.claims, sample.claimed_until, sample.ended_at, sample.results = 0, None, None, {}
        yield sample
    hint_on_commit(SCORE_SAMPLES, gate.id)


def _within_budget(run: RunSpec, budget: Budget, gate: Gate) -> RunSpec:
    """No one run may spend more than the eval has left."""
    own = run.team.orchestrator
    left = {
        "max_token_budget": _least(own.max_token_budget, budget.max_tokens and budget.max_tokens - gate.tokens),
        "max_cost_budget": _least(own.max_cost_budget, budget.max_cost and budget.max_cost - (gate.cost or 0)),
    }
    return run.model_copy(update={"team": run.team.model_copy(update={"orchestrator": own.model_copy(update=left)})})


def _least(*limits: N | None) -> N | None:
    return min((limit for limit in limits if limit is not None), default=None)
