"""A report against its baseline, case by case."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from common.schema import Spec
from evals.formats.report import Record, Report
from evals.statistics import aggregates, bootstrap_interval, exceeds


class Pair(NamedTuple):
    case_id: str
    before: float
    after: float


class CaseChange(Spec):
    case_id: str
    scorer: str
    before: float
    after: float


class ScorerComparison(Spec):
    """Means over the cases that both sides scored. `low` and `high` bound the difference at 95%."""

    scorer: str
    cases: int
    before: float
    after: float
    difference: float
    low: float
    high: float
    better: int
    worse: int


class Comparison(Spec):
    baseline: str
    scorers: list[ScorerComparison]
    changes: list[CaseChange] = []


def compare(report: Report, baseline: Report) -> Comparison:
    comparison = Comparison(baseline=baseline.eval_run_id, scorers=[])
    for aggregate in report.aggregates:
        name = aggregate.scorer.name
        earlier = baseline.aggregate(name)
        comparable = earlier and earlier.scorer.version == aggregate.scorer.version and aggregate.applied_count != 0
        if comparable and (pairs := paired(report, baseline, name)):
            comparison.scorers.append(_summary(name, pairs))
            comparison.changes += [
                CaseChange(scorer=name, **pair._asdict()) for pair in pairs if exceeds(abs(pair.after - pair.before), 0)
            ]
    return comparison


def paired(report: Report, baseline: Report, scorer: str, tag: str | None = None, passes: bool = False) -> list[Pair]:
    before = by_case(baseline.records_of(scorer), passes)
    after = by_case(report.records_of(scorer, tag), passes)
    return [Pair(case_id, before[case_id], value) for case_id, value in after.items() if case_id in before]


def interval(pairs: Iterable[Pair]) -> tuple[float, float]:
    return bootstrap_interval([pair.after - pair.before for pair in pairs])


def on_the_same_cases(baseline: Report, report: Report) -> Report | None:
    """The baseline as if it had run under the report's tag filter, or None if it lacks some of those cases."""
    if not baseline.records:
        return baseline if baseline.case_count == report.case_count else None
    tags = {record.case_id: record.tags for record in report.records}
    theirs = {record.case_id for record in baseline.records}
    if not tags.keys() <= theirs:
        return None
    if tags.keys() == theirs:
        return baseline
    kept = [each.model_copy(update={"tags": tags[each.case_id]}) for each in baseline.records if each.case_id in tags]
    narrowed = aggregates((each.scorer for each in baseline.aggregates), kept)
    return baseline.model_copy(update={"records": kept, "aggregates": narrowed, "case_count": len(tags)})


def by_case(records: Iterable[Record], passes: bool, worst: bool = False) -> dict[str, float]:
    """Each case's score, or its share of passes: the mean of its repeats, or the worst."""
    values = defaultdict(list)
    for record in records:
        value = record.passed if passes else record.score
        if record.status == "scored" and value is not None:
            values[record.case_id].append(value)
    return {case_id: min(each) if worst else fmean(each) for case_id, each in values.items()}


def _summary(scorer: str, pairs: list[Pair]) -> ScorerComparison:
    before, after = fmean(pair.before for pair in pairs), fmean(pair.after for pair in pairs)
    low, high = interval(pairs)
    return ScorerComparison(
        scorer=scorer,
        cases=len(pairs),
        before=before,
        after=after,
        difference=after - before,
        low=low,
        high=high,
        better=sum(exceeds(pair.after, pair.before) for pair in pairs),
        worse=sum(exceeds(pair.before, pair.after) for pair in pairs),
    )
