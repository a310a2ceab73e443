"""Prometheus metrics. They are read from the database, so any web process answers for the whole installation."""

from collections import Counter
from collections.abc import Iterator, Mapping

from django.db.models import BigIntegerField, F, Sum
from django.db.models.functions import Cast
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from omaweb.operations.status import current_status
from runs.search_models import RunTally

PARTS_OF_A_DOLLAR = 10**9
TOTALS = {
    "runs": ("omaweb_runs_ended", "Runs that ended, without eval cases."),
    "failures": ("omaweb_runs_failed", "Runs that failed, timed out or ran out of budget, without eval cases."),
    "tokens": ("omaweb_tokens", "Input and output tokens of runs that ended."),
    "cost": ("omaweb_cost_dollars", "The cost of runs that ended, where it is known."),
    "unpriced": ("omaweb_runs_unpriced", "Runs that ended with an unknown cost."),
}


class Metrics(Collector):
    def collect(self) -> Iterator[Metric]:
        status = current_status()
        gauges = [
            ("workers", "Workers with a live lease.", len(status.workers)),
            ("queue_wait_seconds", "The age of the oldest run yet to start.", status.longest_wait.total_seconds()),
            ("approvals_pending", "Requests that wait for a reviewer.", status.pending_approvals),
            ("broker_up", "Whether the broker answers.", status.broker_answers),
            ("database_bytes", "The size of the database.", status.database_bytes),
            ("disk_free_bytes", "Free space for the data directory.", status.disk_free_bytes),
        ]
        for name, description, value in gauges:
            yield GaugeMetricFamily(f"omaweb_{name}", description, value)
        yield _labelled("omaweb_runs", "Unfinished runs.", "status", status.runs)
        # A container that restarts has the same name as the lease that it left.
        held: Counter[str] = Counter()
        for worker in status.workers:
            held[worker.name] += worker.runs
        yield _labelled("omaweb_worker_runs", "Runs that each worker drives.", "worker", held)
        totals = _totals()
        for field, (name, description) in TOTALS.items():
            yield CounterMetricFamily(name, description, totals[field])


def _totals() -> dict[str, float]:
    """A sum of floats varies with the order of the rows, and Prometheus takes the least fall for a restart."""
    sums = {field: Sum(field, default=0) for field in TOTALS}
    sums["cost"] = Sum(Cast(F("cost") * PARTS_OF_A_DOLLAR, BigIntegerField()), default=0)
    totals = RunTally.objects.aggregate(**sums)
    return {**totals, "cost": totals["cost"] / PARTS_OF_A_DOLLAR}


def _labelled(name: str, description: str, label: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(name, description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
