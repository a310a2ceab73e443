"""Runs the benchmarks against real servers and prints their figures. docs/performance.md has the method."""

import argparse
import importlib
import tempfile
from contextlib import ExitStack

from tests.support.server import Server
from tests.support.services import Postgres
from tests.support.stub import Stub

PARTS = ["speed", "growth", "load", "stored", "viewer", "evals", "writes"]
PROFILES = ["embedded", "scaled"]


def run(part: str, profile: str) -> None:
    print(f"\n## {part}, {profile}\n")
    with ExitStack() as stack:
        stack.callback((stub := Stub()).stop)
        postgres = Postgres() if profile == "scaled" else None
        if postgres:
            stack.callback(postgres.remove)
        server = Server(stack.enter_context(tempfile.TemporaryDirectory()), stub, postgres)
        stack.callback(server.close)
        figures = importlib.import_module(f"benchmarks.{part}").measure(server, stub)
        for name, figure in figures.items() if isinstance(figures, dict) else figures:
            print(f"- {name}: {figure:.3g}" if isinstance(figure, float) else f"- {name}: {figure}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="may repeat; all without it")
    parser.add_argument("--profile", action="append", choices=PROFILES, help="both without it")
    arguments = parser.parse_args()
    for each_part in arguments.part or PARTS:
        for each_profile in arguments.profile or PROFILES:
            run(each_part, each_profile)
