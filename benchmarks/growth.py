"""What ten times the tasks, turns or runs cost in time and in stored bytes."""

import json
import random
from collections.abc import Callable, Iterator
from statistics import median

from benchmarks import workloads
from benchmarks.client import Body, body_of, save_team, seconds_for
from teams.strategies import STRATEGIES
from tests.support.server import Server
from tests.support.stub import Stub

REPEATS = 3
STORED = (
    "SELECT sum(length(data)) FROM runs_runevent",
    "SELECT sum(length(definition)) FROM runs_snapshot",
    "SELECT sum(length(definition) + coalesce(length(output), 0)) FROM runs_task",
)


def measure(server: Server, stub: Stub) -> Iterator[tuple[str, str]]:
    save_team(server, workloads.AGENTS)
    save_team(server, ["clerk"], "tool-user", tools=["memory_write"], maxTurns=1000)

    def cost_of(body: Body, count: int) -> tuple[float, int]:
        before = _stored_bytes(server)
        return seconds_for(server, body, count), _stored_bytes(server) - before

    def tenfold(small: int, case: Callable[[int], tuple[Body, int]]) -> str:
        # The sizes take turns, so that a slow spell of the machine falls on both.
        rounds = [(*cost_of(*case(small)), *cost_of(*case(small * 10))) for _ in range(REPEATS)]
        short, few, long, many = map(median, zip(*rounds, strict=True))
        return f"{short:.2f} s and {long:.2f} s: {long / short:.1f} times the time, {many / few:.1f} times the bytes"

    def turns(count: int) -> tuple[Body, int]:
        calls = [{"name": "memory_write", "arguments": json.dumps({"key": f"k{n}", "value": n})} for n in range(count)]
        stub.script([{"replies": [*({"toolCalls": [call]} for call in calls), {"text": "Done."}]}])
        return {"team": "tool-user", "goal": "Count."}, 1

    def graph(size: int, strategy: str) -> tuple[Body, int]:
        stub.script([])
        return body_of(_random_graph(size), schedulingStrategy=strategy), 1

    def runs(count: int) -> tuple[Body, int]:
        stub.script([])
        return body_of(workloads.build("chain10")), count

    for strategy in STRATEGIES:
        yield f"500 and 5,000 tasks, {strategy}", tenfold(500, lambda size, name=strategy: graph(size, name))
    yield "20 and 200 turns", tenfold(20, turns)
    yield "50 and 500 runs of chain10", tenfold(50, runs)


def _random_graph(size: int) -> dict[str, object]:
    """Unassigned tasks, each after up to three of the 200 before it."""
    rng = random.Random(size)
    parents = (rng.sample(range(max(0, index - 200), index), min(index, rng.randrange(4))) for index in range(size))
    tasks = [{**workloads.task(index, its), "assignee": None} for index, its in enumerate(parents)]
    return {"tasks": tasks, "maxConcurrency": 32}


def _stored_bytes(server: Server) -> int:
    return sum(server.sql(query)[0][0] or 0 for query in STORED)
