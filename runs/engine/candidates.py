"""What a strategy is told about a task: its candidate agents, and how much waits for it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from runs.engine.run import ActiveRun
from runs.engine.state import TaskState
from runs.engine.validation import in_dependency_order


@dataclass
class TaskCandidates:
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
    def cursor(self) -> int:
        return self.run.state.cursor

    @property
    def weights(self) -> tuple[float, float]:
        weights = self.run.settings.scheduling_weights
        return weights.fit, weights.load

    def fit_of(self, name: str) -> str:
        words = ", ".join(self.run.roster.fit.shared_words(self.text, name)[:8])
        return f"fit {self.scores[name]:.2f}" + (f" from the words {words}" if words else "")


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
