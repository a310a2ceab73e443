"""Works through a gate's samples on the event loop. Whatever comes up during one transaction shares the next."""

from contextlib import suppress
from functools import partial

from common.db import in_database, rows_of
from common.loop import process_loop, spawn
from evals.claims import ClaimLost, Scored, settle_and_claim
from evals.scoring import Scoring, scorings_for
from runs.engine.events import RunFinished

_busy: set[str] = set()
_next_batch: dict[str, list[Scored]] = {}


def on_run_finished(run_id: str, event: RunFinished) -> None:
    """The worker that ran a case scores it, because a message through Redis costs half as much as the whole run."""
    for (gate_id,) in rows_of("SELECT gate_id FROM evals_sample WHERE run_id = %s", run_id):
        process_loop().call_soon_threadsafe(look_at, gate_id)


def look_at(gate_id: str, *scored: Scored) -> None:
    """Call it on the loop. If a batch fails, its holds lapse and a sweep has its samples scored again."""
    _next_batch.setdefault(gate_id, []).extend(scored)
    if gate_id not in _busy:
        _busy.add(gate_id)
        spawn(_work_through(gate_id))


async def _work_through(gate_id: str) -> None:
    try:
        while gate_id in _next_batch:
            for scoring in await in_database(partial(_exchange, gate_id, _next_batch.pop(gate_id))):
                spawn(_score(gate_id, scoring))
    finally:
        _busy.remove(gate_id)


def _exchange(gate_id: str, scored: list[Scored]) -> list[Scoring]:
    return scorings_for(gate_id, settle_and_claim(gate_id, scored))


async def _score(gate_id: str, scoring: Scoring) -> None:
    with suppress(ClaimLost):
        look_at(gate_id, await scoring.run())
