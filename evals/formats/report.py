"""The eval report and the verdict, in open-multi-agent's JSON formats with a few fields added."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from common.schema import Spec

T = TypeVar("T")

Omissible = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
Share = Annotated[float, Field(ge=0, le=1)]
Tally = Annotated[int, Field(ge=0, le=10**12)]
RecordStatus = Literal["scored", "scorer_error", "target_error", "skipped"]
FailureKind = Literal[
    "incomplete", "threshold", "missing_scorer", "scorer_health", "target_health", "baseline_mismatch", "regression"
]

TARGET = "_target"


class SetRef(Spec):
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


class ScorerRef(Spec):
    name: str
    version: Omissible[str] = None
    type: Omissible[str] = None


class Money(Spec):
    amount: float
    currency: str = "USD"


class TargetUsage(Spec):
    tokens: Omissible[dict[str, int]] = None
    cost: Omissible[Money] = None
    duration_ms: Omissible[float] = None


class Result(Spec):
    """What one scorer made of one sample."""

    status: RecordStatus
    score: Omissible[Share] = None
    passed: Omissible[bool] = Field(None, alias="pass")
    reason: Omissible[str] = None
    details: Omissible[dict[str, Any]] = None
    error: Omissible[dict[str, Any]] = None

    @property
    def applied(self) -> bool:
        return self.status == "scored" and (self.details or {}).get("applicable") is not False

    @property
    def is_error(self) -> bool:
        return self.status in ("scorer_error", "target_error")

    @property
    def explanation(self) -> str:
        return str((self.error or {}).get("message") or self.reason or "")


class Record(Result):
    schema_version: Literal[1] = 1
    record_id: str = ""
    eval_run_id: str = ""
    source: Literal["offline", "online"] = "offline"
    timestamp_unix_ms: int = 0
    eval_set: Omissible[SetRef] = None
    case_id: str = ""
    repeat: int = 1
    tags: Omissible[list[str]] = None
    scorer: ScorerRef
    run_ref: Omissible[dict[str, Any]] = None
    metadata: dict[str, Any] = {}
    usage: Omissible[TargetUsage] = None
    payload: Omissible[dict[str, Any]] = None


class Aggregate(Spec):
    """`applied_count` leaves out the samples that scored 1 only because the scorer had nothing to look at."""

    scorer: ScorerRef
    scored_count: Tally
    error_count: Tally
    applied_count: Omissible[Tally] = None
    avg: Share
    p50: Share
    p95: Share
    min: Share
    max: Share
    pass_rate: Omissible[Share] = None
    by_tag: Omissible[dict[str, "Aggregate"]] = None


class Totals(Spec):
    tokens: Omissible[dict[str, int]] = None
    costs: Omissible[list[Money]] = None
    target_errors: Tally
    judge_tokens: Omissible[int] = None
    judge_costs: Omissible[list[Money]] = None


class Report(Spec):
    schema_version: Literal[1] = 1
    eval_run_id: str = ""
    started_at_unix_ms: int = 0
    duration_ms: float = 0
    eval_set: SetRef
    metadata: dict[str, Any] = {}
    case_count: Tally
    repeats: Annotated[Tally, Field(ge=1)] = 1
    aborted: Omissible[bool] = None
    warnings: Omissible[list[str]] = None
    records: list[Record] = []
    aggregates: list[Aggregate]
    totals: Totals

    @property
    def sample_count(self) -> int:
        return self.case_count * self.repeats

    def aggregate(self, scorer: str, tag: str | None = None) -> Aggregate | None:
        found = next((each for each in self.aggregates if each.scorer.name == scorer), None)
        return (found.by_tag or {}).get(tag) if found and tag else found

    def records_of(self, scorer: str, tag: str | None = None) -> list[Record]:
        return [each for each in self.records if each.scorer.name == scorer and (not tag or tag in (each.tags or ()))]


class GateFailure(Spec):
    kind: FailureKind
    scorer: Omissible[str] = None
    metric: Omissible[str] = None
    tag: Omissible[str] = None
    actual: float
    limit: float
    message: str


class Verdict(Spec):
    passed: bool = Field(alias="pass")
    failures: list[GateFailure]
    warnings: list[str]
