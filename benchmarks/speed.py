"""omaweb beside LangGraph: the same graphs, model stub and kind of database, both durable and streaming."""

import json
import statistics
import subprocess
from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.client import body_of, save_team, seconds_for
from tests.support.programs import ROOT
from tests.support.server import Server
from tests.support.stub import Stub

PEER = [ROOT / ".venv-peer/bin/python", ROOT / "benchmarks/langgraph_peer.py"]
PEER_APIS = ("graph", "functional")
# Workload, runs at once and repeats. The chain is over so soon that one slow spell of the machine can cover it.
RACES = [("chain200", 1, 9), ("fan1000", 1, 3), ("chain10", 200, 3)]
SKEWED_SEEDS = (1, 2, 3, 4, 5)


def measure(server: Server, stub: Stub) -> Iterator[tuple[str, str]]:
    save_team(server, workloads.AGENTS)
    seconds_for(server, body_of(workloads.build("fan20")))
    for seed in SKEWED_SEEDS:
        load = workloads.build("skewed", seed)
        ours, floor = seconds_for(server, body_of(load)), load["criticalPathMs"] / 1000
        peer = min(_peer(server, stub, api, "skewed", "--seed", str(seed)) for api in PEER_APIS)
        yield f"skewed, seed {seed}", f"{ours:.2f} s, {ours / floor - 1:.1%} over {floor:.2f} s; LangGraph {peer:.2f} s"
    for name, runs, repeats in RACES:
        times: dict[str, list[float]] = {contender: [] for contender in ("omaweb", *PEER_APIS)}
        # They take turns, so that a slow spell of the machine falls on all.
        for _ in range(repeats):
            stub.script([])
            times["omaweb"].append(seconds_for(server, body_of(workloads.build(name)), runs))
            for api in PEER_APIS:
                times[api].append(_peer(server, stub, api, name, "--runs", str(runs)))
        ours, graph, functional = map(statistics.median, times.values())
        ratio = min(graph, functional) / ours
        yield (
            f"{runs} × {name}",
            f"{ours:.2f} s; StateGraph {graph:.2f} s, functional {functional:.2f} s: {ratio:.1f} times",
        )


def _peer(server: Server, stub: Stub, api: str, workload: str, *options: str) -> float:
    stub.script([])
    database = ["--postgres", server.postgres.new_database()] if server.postgres else []
    command = [*PEER, stub.url, workload, "--api", api, "--stream", *options, *database]
    return float(json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["seconds"])
