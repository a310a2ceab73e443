"""Tasks that could start, in the order in which they get a slot."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable

from runs.engine.state import TaskState

PRIORITY_ORDER = {"critical": 0, "high": 1, "normal": 2, "low": 3}

Agents = tuple[str, ...]
Entry = tuple[bool, int, int, int, TaskState]


class ReadyQueue:
    """One heap for each set of eligible agents, so that tasks whose agents are busy are passed over at no cost."""

    def __init__(self, criticality: dict[str, int]) -> None:
        self._criticality = criticality
        self._heaps: defaultdict[Agents, list[Entry]] = defaultdict(list)
        self._arrivals = itertools.count()
        self._queued: set[TaskState] = set()

    def push(self, task: TaskState, agents: Agents) -> None:
        if task in self._queued:
            return
        self._queued.add(task)
        # Work that has begun goes on before anything new starts.
        is_new, critical = task.status == "pending", self._criticality.get(task.id, 0)
        entry = (is_new, PRIORITY_ORDER[task.spec.priority], -critical, next(self._arrivals), task)
        heapq.heappush(self._heaps[agents], entry)

    def pop(self, has_room: Callable[[str], bool]) -> tuple[TaskState, Agents] | None:
        """The first task that an agent has room for, and those agents."""
        startable = (agents for agents in self._heaps if any(map(has_room, agents)))
        agents = min(startable, key=lambda each: self._heaps[each][0], default=None)
        if agents is None:
            return None
        task = heapq.heappop(self._heaps[agents])[-1]
        self._queued.remove(task)
        if not self._heaps[agents]:
            del self._heaps[agents]
        return task, tuple(filter(has_room, agents))
