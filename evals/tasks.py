"""Each task is a hint to look at a row, and hands whatever takes long to the event loop."""

from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery import shared_task

from common.db import in_database
from common.loop import process_loop, spawn
from evals.claims import claim
from evals.progress import advance
from evals.reports import finish
from evals.scoring import Scoring

# Its own thread: the report of a large eval takes seconds, which runs must not wait for.
_reporter = ThreadPoolExecutor(1, "report")


@shared_task
def advance_gate(gate_id: str) -> None:
    if advance(gate_id):
        _on_the_loop(in_database(lambda: finish(gate_id), _reporter))


@shared_task
def score_sample(sample_key: int) -> None:
    if claimed := claim(sample_key):
        _on_the_loop(Scoring(claimed).run())


def _on_the_loop(work: Coroutine[Any, Any, None]) -> None:
    process_loop().call_soon_threadsafe(spawn, work)
