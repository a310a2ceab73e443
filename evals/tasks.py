"""Each task is a hint to look at a row, and hands whatever takes long to the event loop."""

from concurrent.futures import ThreadPoolExecutor

from celery import shared_task

from common.db import in_database
from common.loop import process_loop, spawn
from evals import batches
from evals.progress import ADVANCE_GATE, SCORE_SAMPLES, advance
from evals.reports import finish

# Its own thread: the report of a large eval takes seconds, which runs must not wait for.
_reporter = ThreadPoolExecutor(1, "report")


@shared_task(name=ADVANCE_GATE)
def advance_gate(gate_id: str) -> None:
    if advance(gate_id):
        process_loop().call_soon_threadsafe(spawn, in_database(lambda: finish(gate_id), _reporter))


@shared_task(name=SCORE_SAMPLES)
def score_samples(gate_id: str) -> None:
    process_loop().call_soon_threadsafe(batches.look_at, gate_id)
