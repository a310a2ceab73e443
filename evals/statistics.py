"""Aggregates of scores, and the interval around a mean."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from evals.formats.report import Aggregate, Record, ScorerRef

TOLERANCE = 1e-12
RESAMPLES = 1000
SEED = 0
DRAWS_PER_BINOMIAL = 200  # What one costs, in plain draws.


def exceeds(value: float, limit: float) -> bool:
    """`value > limit` by more than float error: three scores of 0.7 must not average below 0.7."""
    return value - limit > TOLERANCE


def percentile(ascending: Sequence[float], percent: float) -> float:
    """By nearest rank."""
    return ascending[math.ceil(percent * len(ascending) / 100) - 1]


def aggregates(scorers: Iterable[ScorerRef], records: Sequence[Record]) -> list[Aggregate]:
    found = []
    for scorer in scorers:
        own = [record for record in records if record.scorer.name == scorer.name]
        tagged = defaultdict(list)
        for record in own:
            for tag in record.tags or ():
                tagged[tag].append(record)
        overall = _aggregate(scorer, own)
        overall.by_tag = {tag: _aggregate(scorer, tagged[tag]) for tag in sorted(tagged)} or None
        found.append(overall)
    return found


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95% percentile interval of the mean. The same values always give the same interval, in any order."""
    values = sorted(values)
    if values[0] == values[-1]:
        return values[0], values[0]
    rng, counts = random.Random(SEED), Counter(values)
    if len(counts) * DRAWS_PER_BINOMIAL < len(values):
        means = sorted(_mean_by_counts(rng, counts) for _ in range(RESAMPLES))
    else:
        means = sorted(fmean(rng.choices(values, k=len(values))) for _ in range(RESAMPLES))
    return percentile(means, 2.5), percentile(means, 97.5)


def _mean_by_counts(rng: random.Random, counts: Counter[float]) -> float:
    """One resample, drawn as how often each distinct value comes up."""
    draws = unseen = counts.total()
    total = 0.0
    for value, count in counts.items():
        hits = _binomial(rng, draws, count / unseen)
        total, draws, unseen = total + hits * value, draws - hits, unseen - count
    return total / counts.total()


def _binomial(rng: random.Random, trials: int, chance: float) -> int:
    """Exact, by halving: the middle one of uniform draws has a beta distribution. Python 3.12 has this built in."""
    hits = 0
    while trials and chance < 1:
        rank = (trials + 1) // 2
        if (middle := rng.betavariate(rank, trials + 1 - rank)) < chance:
            hits, trials, chance = hits + rank, trials - rank, (chance - middle) / (1 - middle)
        else:
            trials, chance = rank - 1, chance / middle
    return hits + trials


def _aggregate(scorer: ScorerRef, records: Sequence[Record]) -> Aggregate:
    scored = [record for record in records if record.status == "scored"]
    scores = sorted(record.score or 0 for record in scored) or [0]
    passes = [record.passed for record in scored if record.passed is not None]
    return Aggregate(
        scorer=scorer,
        scored_count=len(scored),
        error_count=sum(record.status == "scorer_error" for record in records),
        applied_count=sum(record.applied for record in scored),
        avg=fmean(scores),
        p50=percentile(scores, 50),
        p95=percentile(scores, 95),
        min=scores[0],
        max=scores[-1],
        pass_rate=fmean(passes) if passes else None,
    )
