"""A set's scores over time, as the points of an SVG."""

from typing import NamedTuple

from evals.models import EvalSet, Gate

RECENT = 100
SHOWN = 30
LEFT, RIGHT, TOP, BOTTOM = 48, 984, 12, 172


class Point(NamedTuple):
    x: int
    y: int
    score: float
    gate: Gate


class Chart(NamedTuple):
    target: str
    targets: list[str]
    gates: list[Gate]
    lines: dict[str, list[Point]]
    ticks: list[tuple[float, int]]


def history_chart(eval_set: EvalSet, target: str | None) -> Chart | None:
    """One target at a time, because a line through several teams' scores would show a trend that is none."""
    recent = [gate for gate in eval_set.gates.order_by("-pk")[:RECENT] if gate.complete and gate.averages]
    if len(recent) < 2:
        return None
    targets = list(dict.fromkeys(gate.target for gate in recent))
    target = target if target in targets else targets[0]
    gates = [gate for gate in recent if gate.target == target][:SHOWN][::-1]
    lines: dict[str, list[Point]] = {}
    for index, gate in enumerate(gates):
        x = round(LEFT + (RIGHT - LEFT) * (index + 0.5) / len(gates))
        for scorer, score in gate.averages.items():
            lines.setdefault(scorer, []).append(Point(x, _height(score), score, gate))
    return Chart(target or "", targets, gates, lines, [(tick, _height(tick)) for tick in (0, 0.25, 0.5, 0.75, 1)])


def _height(score: float) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * score)
