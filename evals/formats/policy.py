"""Gate policies: open-multi-agent's `thresholds`, and the short form with `metrics`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.alias_generators import to_snake

from common.errors import Refusal
from common.schema import Spec
from evals.formats.report import Aggregate, ScorerRef
from evals.formats.sets import Label
from evals.scorers.base import Scorer
from evals.scorers.catalog import Scorers, scorer_types

Metric = Literal["avg", "p50", "p95", "min", "passRate"]

COST_BUDGET = "cost_budget"
DUPLICATE_WORK = "duplicate_work"


def _no_yes_or_no(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


Amount = Annotated[float, Field(ge=0), BeforeValidator(_no_yes_or_no)]
Limit = Annotated[float, Field(ge=0, le=1), BeforeValidator(_no_yes_or_no)]


class Bounds(Spec):
    min: Amount | None = None
    max: Amount | None = None

    @model_validator(mode="after")
    def _bounds_something(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("Give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self


class Threshold(Bounds):
    scorer: Label
    metric: Metric
    min: Limit | None = None
    max: Limit | None = None
    tag: Label | None = None


class BaselineRules(Spec):
    max_regression: Limit | None = None
    per_scorer: dict[str, Limit] = {}
    allow_set_mismatch: bool = False
    significant_only: bool = False

    def limit_for(self, scorer: str) -> float | None:
        """`significantOnly` with no limit allows no regression but noise."""
        limit = self.per_scorer.get(scorer, self.max_regression)
        return 0 if limit is None and self.significant_only and not self.per_scorer else limit

    def for_scorers(self, scorers: Sequence[ScorerRef]) -> Self:
        """With `perScorer` keyed by names. Its keys mean what those of `metrics` do, and a scorer's own name wins."""
        meant = {key: [each.name for each in _meant_by(key, scorers)] or [key] for key in self.per_scorer}
        limits = {name: self.per_scorer.get(name, self.per_scorer[key]) for key in meant for name in meant[key]}
        return self.model_copy(update={"per_scorer": limits})


class Rule(NamedTuple):
    """A threshold or a short metric. `reads` says what the bounds are on, where that is not the score."""

    scorer: str
    metric: Metric = "avg"
    tag: str | None = None
    min: float | None = None
    max: float | None = None
    reads: Literal["score", "duplicated", "dollars"] = "score"

    def __str__(self) -> str:
        return f"{self.scorer} {self.metric}" + (f" for the tag {self.tag}" if self.tag else "")

    def score_in(self, aggregate: Aggregate | None) -> float | None:
        field = "pass_rate" if self.metric == "passRate" else self.metric
        return getattr(aggregate, field) if aggregate else None


class Policy(Spec):
    schema_version: Literal[1] = 1
    thresholds: list[Threshold] = []
    metrics: dict[Label, Bounds] = {}
    scorers: Scorers = []
    max_scorer_error_rate: Limit = 0.1
    max_target_error_rate: Limit = 0
    baseline: BaselineRules | None = None
    on_failure: Literal["fail", "warn"] = "fail"

    @model_validator(mode="before")
    @classmethod
    def _says_something(cls, data: Any) -> Any:
        if not data or not isinstance(data, dict):
            raise ValueError("A policy needs `thresholds` or `metrics`. `thresholds: []` fails only on errors")
        return data

    def rules(self, scorers: Sequence[ScorerRef]) -> list[Rule]:
        rules = [Rule(each.scorer, each.metric, each.tag, each.min, each.max) for each in self.thresholds]
        for key, bounds in self.metrics.items():
            rules += [_short_rule(key, scorer, bounds) for scorer in _meant_by(key, scorers) or [_built_in(key)]]
        return rules

    def with_own_scorers(self, given: Sequence[Scorer]) -> list[Scorer]:
        names = {scorer.name for scorer in given}
        return [*given, *(scorer for scorer in self.scorers if scorer.name not in names)]

    def all_scorers(self, given: Sequence[Scorer]) -> list[Scorer]:
        """Those given, then the policy's own, then those that its metrics name."""
        scorers = self.with_own_scorers(given)
        for key, bounds in self.metrics.items():
            if not _meant_by(key, [scorer.ref for scorer in scorers]):
                scorers.append(_added_for(key, bounds))
        return scorers


def _meant_by(key: str, scorers: Sequence[ScorerRef]) -> list[ScorerRef]:
    named = [scorer for scorer in scorers if scorer.name in (key, to_snake(key))]
    return named or [scorer for scorer in scorers if scorer.type in (key, to_snake(key))]


def _built_in(key: str) -> ScorerRef:
    if (kind := key if key in scorer_types() else to_snake(key)) not in scorer_types():
        raise Refusal(f"metrics.{key}: No scorer has this name or type. The types are {', '.join(scorer_types())}.")
    return ScorerRef(name=kind, type=kind)


def _short_rule(key: str, scorer: ScorerRef, bounds: Bounds) -> Rule:
    rule = Rule(scorer.name, min=bounds.min, max=bounds.max)
    kind = scorer.type or to_snake(key)
    if kind in (COST_BUDGET, DUPLICATE_WORK) and bounds.min is not None:
        raise Refusal(f"metrics.{key}: Less is better here, so it takes only `max`.")
    if kind == COST_BUDGET:
        return rule._replace(reads="dollars")
    if max(bounds.min or 0, bounds.max or 0) > 1:
        raise Refusal(f"metrics.{key}: Limits lie between 0 and 1, so 80% is 0.8.")
    return rule._replace(reads="duplicated") if kind == DUPLICATE_WORK else rule


def _added_for(key: str, bounds: Bounds) -> Scorer:
    scorer = _built_in(key)
    rule = _short_rule(key, scorer, bounds)
    try:
        return scorer_types()[scorer.name].parse({"maxCostAmount": rule.max} if rule.reads == "dollars" else {})
    except Refusal as refusal:
        raise Refusal(f"metrics.{key}: Set this scorer up under `scorers` ({refusal.message}).") from None
