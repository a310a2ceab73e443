"""What a user asks of a gate, and the snapshot of it that the gate keeps."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Tag, model_validator

from common.schema import Spec, Text
from evals.formats.numbers import plain
from evals.formats.policy import Policy
from evals.formats.report import Report
from evals.formats.sets import Concurrency, Label, Repeats
from evals.scorers.catalog import Scorers
from evals.statistics import exceeds
from runs.engine.metadata import checked_run_metadata
from runs.engine.plan import Plan
from runs.engine.request import RunOptions, RunSpec, TeamOrName
from teams.policies import Count, Name
from teams.spec import Dollars

NO_BASELINE = "none"

_BY_KIND = Discriminator(lambda value: "[name]" if isinstance(value, str) else "[inline]")
_Named = Annotated[Text, Tag("[name]")]
PolicyOrName = Annotated[_Named | Annotated[Policy, Tag("[inline]")], _BY_KIND]
ReportOrId = Annotated[_Named | Annotated[Report, Tag("[inline]")], _BY_KIND]
PlanOrName = Annotated[_Named | Annotated[Plan, Tag("[inline]")], _BY_KIND]


class Budget(Spec):
    """For the whole eval: its runs and its judges."""

    max_tokens: Count | None = None
    max_cost: Dollars | None = None

    def crossed_by(self, tokens: int, cost: float | None) -> str:
        """Why nothing more may start, or nothing."""
        if self.max_tokens and tokens >= self.max_tokens:
            return f"It used up its budget of {self.max_tokens:,} tokens."
        if self.max_cost and cost is None:
            return "It has a dollar budget, and a call had no known price."
        if self.max_cost and not exceeds(self.max_cost, cost or 0):
            return f"It used up its budget of ${plain(self.max_cost)}."
        return ""


class ScoringRequest(Spec):
    """Without a `baseline`, the set's pinned one is used. `none` does without."""

    scorers: Scorers = []
    policy: PolicyOrName
    baseline: ReportOrId | None = None
    concurrency: Concurrency | None = None
    budget: Budget = Budget()
    metadata: Annotated[dict[str, Any], AfterValidator(checked_run_metadata)] = {}


class GateRequest(ScoringRequest):
    eval_set: Text
    team: TeamOrName
    agent: Name | None = None
    plan: PlanOrName | None = None
    options: RunOptions | None = None
    repeats: Repeats | None = None
    tags: list[Label] = []
    auto_approve: bool = False

    @model_validator(mode="after")
    def _gives_answers(self) -> Self:
        if self.options and self.options.plan_only:
            raise ValueError("options.planOnly gives no answer to score")
        return self


class VerdictRequest(Spec):
    report: Report
    policy: PolicyOrName
    baseline: ReportOrId | None = None


class GateSpec(Spec):
    """`scorers` stay JSON until they are used, so that a gate still ends if a worker lacks a plug-in.

    `chosen_scorers` leaves out those that a saved policy or a metric brought, for running it again.
    A baseline that was only pinned has no say in the verdict unless the policy has baseline rules.
    """

    run: RunSpec
    plan_name: str | None = None
    case_keys: list[int]
    tags: list[str]
    scorers: list[dict[str, Any]]
    chosen_scorers: list[dict[str, Any]]
    policy: Policy
    policy_name: str | None = None
    baseline_decides: bool
    concurrency: int
    budget: Budget
