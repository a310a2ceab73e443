"""The five ways to order ready tasks and choose an agent for each."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from runs.engine.run import ActiveRun
from runs.engine.state import TaskState
from runs.engine.validation import in_dependency_order


class Choice(NamedTuple):
    agent: str
    reason: str
    cursor: int | None = None


@dataclass
class Candidates:
    """The eligible agents that have room for a task, in the team's order."""

    run: ActiveRun
    task: TaskState
    names: Sequence[str]
    running: Counter[str]

    @cached_property
    def text(self) -> str:
        return f"{self.task.spec.title} {self.task.spec.description}"

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.run.roster.fit.scores(self.text, self.names)

    @property
    def best_fitting(self) -> list[str]:
        best = max(self.scores.values())
        return [name for name in self.names if self.scores[name] == best]

    def fit_of(self, name: str) -> str:
        words = ", ".join(self.run.roster.fit.shared_words(self.text, name)[:8])
        return f"fit {self.scores[name]:.2f}" + (f" from the words {words}" if words else "")

    def in_turn(self, names: Sequence[str], among: str = "eligible") -> Choice:
        cursor = self.run.state.cursor
        return Choice(names[cursor % len(names)], f"Next in turn of {len(names)} {among} agents", cursor + 1)


def _round_robin(candidates: Candidates) -> Choice:
    return candidates.in_turn(candidates.names)


def _dependency_first(candidates: Candidates) -> Choice:
    best = candidates.best_fitting
    if len(best) == 1 and len(candidates.names) > 1:
        return Choice(best[0], f"The best match, with {candidates.fit_of(best[0])}")
    return candidates.in_turn(best, "equally suited")


def _least_busy(candidates: Candidates) -> Choice:
    name = min(candidates.names, key=candidates.running.__getitem__)
    return Choice(name, f"The least busy, with {candidates.running[name]} tasks in progress")


def _capability_match(candidates: Candidates) -> Choice:
    name = candidates.best_fitting[0]
    if not candidates.scores[name]:
        return candidates.in_turn(candidates.names, "equally suited")
    return Choice(name, f"The best match, with {candidates.fit_of(name)}")


def _composite(candidates: Candidates) -> Choice:
    weights, running = candidates.run.settings.scheduling_weights, candidates.running
    busiest = max(1, *(running[name] for name in candidates.names))
    totals = {
        name: weights.fit * candidates.scores[name] + weights.load * (1 - running[name] / busiest)
        for name in candidates.names
    }
    name = min(totals, key=lambda each: (-totals[each], each))
    reason = f"The top score, {totals[name]:.2f}, with {running[name]} tasks in progress and {candidates.fit_of(name)}"
    return Choice(name, reason)


class Strategy(NamedTuple):
    choose: Callable[[Candidates], Choice]
    critical_first: bool = False


STRATEGIES = {
    "dependency-first": Strategy(_dependency_first, critical_first=True),
    "round-robin": Strategy(_round_robin),
    "least-busy": Strategy(_least_busy),
    "capability-match": Strategy(_capability_match),
    "composite": Strategy(_composite, critical_first=True),
}


def criticality(tasks: dict[str, TaskState]) -> dict[str, int]:
    """How many tasks wait for each, directly or not. Sets are bits of an integer, so large graphs stay cheap."""
    order = in_dependency_order({task.id: [each.id for each in task.dependents] for task in tasks.values()})
    with_its_own: dict[str, int] = {}
    for bit, task_id in enumerate(order):
        behind = 1 << bit
        for dependent in tasks[task_id].dependents:
            behind |= with_its_own[dependent.id]
        with_its_own[task_id] = behind
    return {task_id: behind.bit_count() - 1 for task_id, behind in with_its_own.items()}
