"""Runs, failures and spend by day, as Home draws them."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import Sum
from django.template.defaultfilters import pluralize
from django.utils import timezone

from common.templatetags.ui import dollars, tokens
from runs.search_models import RunTally

HEIGHT = 100
LOWEST_BAR = 2


class Day(NamedTuple):
    day: date
    runs: int = 0
    failures: int = 0
    tokens: int = 0
    cost: float = 0
    unpriced: int = 0


class Bar(NamedTuple):
    title: str
    top: float
    height: float


class Chart(NamedTuple):
    title: str
    tone: str
    total: str
    note: str
    peak: str
    bars: list[Bar]


def last_days(count: int) -> list[Day]:
    """Oldest first, today included, with no day missing."""
    days = [timezone.now().date() - timedelta(days=ago) for ago in reversed(range(count))]
    recent = RunTally.objects.filter(day__gte=days[0])
    tallies = recent.values("day").annotate(*(Sum(name) for name in Day._fields[1:]))
    found = {day.day: day for day in map(Day._make, (tally.values() for tally in tallies))}
    return [found.get(day, Day(day)) for day in days]


def charts_of(days: list[Day]) -> list[Chart]:
    runs, failures = sum(day.runs for day in days), sum(day.failures for day in days)
    rate = f"{failures / runs:.1%} of runs" if runs else "Errors, time-outs and spent budgets"
    return [
        _chart("Runs", "info", "By the day they ended (UTC)", {day.day: day.runs for day in days}, "{:,}".format),
        _chart("Failures", "error", rate, {day.day: day.failures for day in days}, "{:,}".format),
        _spend(days),
    ]


def _spend(days: list[Day]) -> Chart:
    used = f"{tokens(sum(day.tokens for day in days))} tokens, evals included"
    chart = _chart("Spend", "ok", used, {day.day: day.cost for day in days}, dollars)
    if not (unpriced := sum(day.unpriced for day in days)):
        return chart
    # A run with no known price was not free.
    total, peak = (f"≥ {chart.total}", f"≥ {chart.peak}") if any(day.cost for day in days) else ("unknown", "")
    return chart._replace(
        total=total, peak=peak, note=f"{used}; {unpriced:,} run{pluralize(unpriced)} with no known price"
    )


def _chart(title: str, tone: str, note: str, values: dict[date, float], written: Callable[[float], str]) -> Chart:
    peak = max(values.values())
    bars = []
    for day, value in values.items():
        height = round(max(LOWEST_BAR, HEIGHT * value / peak), 1) if value > 0 else 0
        bars.append(Bar(f"{day.day} {day:%b}: {written(value)}", HEIGHT - height, height))
    return Chart(title, tone, written(sum(values.values())), note, written(peak), bars)
