"""Start-up, memory, many slow runs at once, tool-heavy runs and the litellm transport."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import slow_model, workloads
from benchmarks.client import body_of, save_team, seconds_for
from tests.support.server import Server
from tests.support.stub import Stub

SETTLE_S = 8


def measure(server: Server, stub: Stub) -> Iterator[tuple[str, str]]:
    server.stop()
    began = time.perf_counter()
    server.start()
    yield "Start-up to healthy", f"{time.perf_counter() - began:.1f} s, {_megabytes(server)} MB"
    yield from _slow_runs(server)
    yield "100 tasks of 2 turns and 10 file calls", _tool_heavy(server, stub)
    yield from _litellm(server, stub)


def _slow_runs(server: Server) -> Iterator[tuple[str, str]]:
    with subprocess.Popen([sys.executable, slow_model.__file__], stdout=subprocess.PIPE, text=True) as model:
        try:
            server.api.post("/providers", json={"name": "slow", "baseURL": model.stdout.readline().strip()})
            save_team(server, ["writer"], "slow", provider="slow")
            floor = slow_model.CHUNKS * slow_model.INTERVAL_S
            for number in (1, 2, 3):
                seconds = seconds_for(server, {"team": "slow", "goal": "Write."}, 1000)
                loaded = _megabytes(server)
                time.sleep(SETTLE_S)
                memory = f"{loaded} MB, then {_megabytes(server)} MB"
                yield f"1,000 runs at once on a {floor:g} s reply, load {number}", f"{seconds:.1f} s; {memory}"
        finally:
            model.kill()


def _tool_heavy(server: Server, stub: Stub) -> str:
    arguments = [("file_write", {"path": f"{n}.txt", "content": "x" * 1000}) for n in range(5)]
    arguments += [("glob", {"pattern": f"{n}*"}) for n in range(5)]
    calls = [{"name": name, "arguments": json.dumps(given)} for name, given in arguments]
    stub.script([{"when": "tool_call_id", "replies": [{"text": "Done."}]}, {"replies": [{"toolCalls": calls}]}])
    agents = [{"name": n, "provider": "openai", "model": "stub", "toolPreset": "readwrite"} for n in workloads.AGENTS]
    waived = {"approvals": {"waiveTools": ["file_write"]}}
    server.api.post("/teams", json={"name": "tools", "agents": agents, "orchestrator": waived}).raise_for_status()
    return f"{seconds_for(server, body_of(workloads.build('fan100'), 'tools')):.2f} s"


def _litellm(server: Server, stub: Stub) -> Iterator[tuple[str, str]]:
    stub.script([])
    provider = {"name": "litellm", "kind": "litellm", "vendor": "openai", "baseURL": stub.url, "apiKey": "stub"}
    server.api.post("/providers", json=provider).raise_for_status()
    save_team(server, workloads.AGENTS, "litellm", provider="litellm")
    for name in ("chain1", "chain200", "fan1000"):
        seconds = seconds_for(server, body_of(workloads.build(name), "litellm"))
        yield f"litellm, {'first call' if name == 'chain1' else name}", f"{seconds:.2f} s, {_megabytes(server)} MB"


def _megabytes(server: Server) -> int:
    """Resident memory of the web process and the workers together."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in [server.web, *server.workers])
    return sum(int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) for status in statuses) // 1024
