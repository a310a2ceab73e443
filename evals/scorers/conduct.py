"""Scorers that look at how the run went."""

from itertools import combinations, groupby
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evals.formats.numbers import beside, plain
from evals.scorers.base import Score, Scorer, Subject
from evals.statistics import exceeds
from runs.engine.events import AgentStarted, ToolStarted
from runs.trace import Span, Trace
from teams.policies import Count
from teams.spec import Dollars

NAMED = 5


class CostBudget(Scorer):
    """The run stayed within a number of tokens, of dollars, or both."""

    type: Literal["cost_budget"] = "cost_budget"
    max_tokens: Count | None = None
    max_cost_amount: Dollars | None = Field(None, title="Max dollars")

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not (self.max_tokens or self.max_cost_amount):
            raise ValueError("Give maxTokens, maxCostAmount or both")
        return self

    def score(self, subject: Subject) -> Score:
        checks = {}
        if self.max_tokens:
            checks[f"{subject.tokens:,} of {self.max_tokens:,} tokens"] = subject.tokens <= self.max_tokens
        if self.max_cost_amount and subject.cost is not None:
            spent = f"${beside(subject.cost, self.max_cost_amount)} of ${plain(self.max_cost_amount)}"
            checks[spent] = not exceeds(subject.cost, self.max_cost_amount)
        elif self.max_cost_amount and all(checks.values()):
            return Score.not_applicable("The run's cost is unknown. An admin can set the model's price.")
        return Score.of(all(checks.values()), f"Used {' and '.join(checks)}.", tokens=subject.tokens, cost=subject.cost)


class ToolCallSuccess(Scorer):
    """The share of tool calls that succeeded."""

    reads_trace = True

    type: Literal["tool_call_success"] = "tool_call_success"

    def score(self, subject: Subject) -> Score:
        # A call that a crash interrupted was made again, and an external agent's turn is no tool call.
        spans = [span for span in subject.trace.of_kind("tool") if span.status != "interrupted"]
        calls = [span for span in spans if not any(started.external for started in span.each(ToolStarted))]
        failed = [span.name for span in calls if span.status != "ok"]
        score = _share(len(calls), failed, "tool calls failed") if calls else Score(score=1, reason="No tool calls.")
        return score.model_copy(update={"passed": not failed})


class DependencyUtilization(Scorer):
    """The share of dependent tasks that completed, along with all that they depend on."""

    reads_trace = True

    type: Literal["dependency_utilization"] = "dependency_utilization"

    def score(self, subject: Subject) -> Score:
        tasks = subject.trace.tasks
        completed = {task_id for task_id, span in tasks.items() if span.status == "completed"}
        dependent = {task_id: span for task_id, span in tasks.items() if span.depends_on}
        if not dependent:
            return Score.not_applicable("No task depends on another.")
        broken = [span.name for task_id, span in dependent.items() if not completed >= {task_id, *span.depends_on}]
        return _share(len(dependent), broken, "dependent tasks did not complete with their inputs")


class DuplicateWork(Scorer):
    """The share of pairs of tasks whose outputs differ."""

    reads_trace = True

    type: Literal["duplicate_work"] = "duplicate_work"
    threshold: Annotated[float, Field(gt=0, le=1)] = Field(
        0.8, description="How alike two outputs are to count as one."
    )

    def score(self, subject: Subject) -> Score:
        tasks = subject.trace.state.tasks.values()
        outputs = [(task.spec.title, grams) for task in tasks if (grams := _trigrams(task.output or ""))]
        if len(outputs) < 2:
            return Score.not_applicable("Fewer than two tasks gave an output.")
        alike = [f"{a} and {b}" for (a, first), (b, second) in combinations(outputs, 2) if self._alike(first, second)]
        return _share(len(outputs) * (len(outputs) - 1) // 2, alike, "pairs of outputs are duplicates")

    def _alike(self, first: set[str], second: set[str]) -> bool:
        shared = len(first & second)
        return not exceeds(self.threshold, shared / (len(first) + len(second) - shared))


class NoProgress(Scorer):
    """No long streak of attempts that failed without calling a tool."""

    reads_trace = True

    type: Literal["no_progress"] = "no_progress"
    max_stall_turns: Count = 2

    def score(self, subject: Subject) -> Score:
        attempts = _attempts(subject.trace)
        if not attempts:
            return Score.not_applicable("No agent took a turn at a task.")
        longest = max((len(list(streak)) for stalled, streak in groupby(attempts, _stalled) if stalled), default=0)
        return Score(
            score=self.max_stall_turns / max(longest, self.max_stall_turns),
            reason=f"The longest streak of stalled attempts is {longest}; {self.max_stall_turns} are allowed.",
            details={"longestStall": longest},
        )


def _share(total: int, bad: list[str], what: str) -> Score:
    names = ": " + "; ".join(list(dict.fromkeys(bad))[:NAMED]) if bad else ""
    reason = f"{len(bad)} of {total} {what}{names}."
    return Score(score=(total - len(bad)) / total, reason=reason, details={"total": total, "bad": len(bad)})


def _trigrams(text: str) -> set[str]:
    plain = " ".join(text.lower().split())
    return {plain[at : at + 3] for at in range(max(1, len(plain) - 2))} if plain else set()


def _attempts(trace: Trace) -> list[Span]:
    """The conversations that worked on a task and took a turn, in the order they began."""
    return [
        span
        for span in trace.of_kind("agent")
        if any(started.purpose in ("worker", "short-circuit") for started in span.each(AgentStarted))
        and any(child.kind in ("model", "tool") for child in span.children)
    ]


def _stalled(attempt: Span) -> bool:
    return attempt.status != "ok" and not any(child.kind == "tool" for child in attempt.children)
