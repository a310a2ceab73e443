"""The ways to order ready tasks and choose an agent for each."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol


class Choice(NamedTuple):
    agent: str
    reason: str
    cursor: int | None = None


class Candidates(Protocol):
    """The eligible agents that have room for a task, in the team's order."""

    names: Sequence[str]
    running: Counter[str]

    @property
    def scores(self) -> dict[str, float]:
        """How well each fits the task."""

    @property
    def cursor(self) -> int:
        """How many turns the run has taken."""

    @property
    def weights(self) -> tuple[float, float]:
        """The team's weights for fit and for load."""

    def fit_of(self, name: str) -> str:
        """An agent's score, in words."""


def _best_fitting(candidates: Candidates) -> list[str]:
    best = max(candidates.scores.values())
    return [name for name in candidates.names if candidates.scores[name] == best]


def _in_turn(candidates: Candidates, names: Sequence[str], among: str = "eligible") -> Choice:
    cursor = candidates.cursor
    return Choice(names[cursor % len(names)], f"Next in turn of {len(names)} {among} agents", cursor + 1)


def _round_robin(candidates: Candidates) -> Choice:
    return _in_turn(candidates, candidates.names)


def _dependency_first(candidates: Candidates) -> Choice:
    best = _best_fitting(candidates)
    if len(best) == 1 and len(candidates.names) > 1:
        return Choice(best[0], f"The best match, with {candidates.fit_of(best[0])}")
    return _in_turn(candidates, best, "equally suited")


def _least_busy(candidates: Candidates) -> Choice:
    name = min(candidates.names, key=candidates.running.__getitem__)
    return Choice(name, f"The least busy, with {candidates.running[name]} tasks in progress")


def _capability_match(candidates: Candidates) -> Choice:
    name = _best_fitting(candidates)[0]
    if not candidates.scores[name]:
        return _in_turn(candidates, candidates.names, "equally suited")
    return Choice(name, f"The best match, with {candidates.fit_of(name)}")


def _composite(candidates: Candidates) -> Choice:
    (fit, load), running = candidates.weights, candidates.running
    busiest = max(1, *(running[name] for name in candidates.names))
    totals = {name: fit * candidates.scores[name] + load * (1 - running[name] / busiest) for name in candidates.names}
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
