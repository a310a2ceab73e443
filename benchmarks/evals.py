"""Whether an eval's time grows with its cases and no faster, and its report page not at all."""

from statistics import median
from time import perf_counter
from typing import Any

import httpx

SIZES = (500, 5000)
CONCURRENCY = 50
PAGE_LOADS = 15
TEAM = {"name": "bench-evals", "agents": [{"name": "router", "provider": "openai", "model": "router"}]}
POLICY = {"metrics": {"exact": {"min": 0.4}, "toolCallSuccess": {"min": 1}}}


def measure(server: Any, stub: Any, sizes: tuple[int, int] = SIZES) -> dict[str, float]:
    """Seconds, and the two ratios. `server` and `stub` are those of tests/support."""
    run_eval(server, stub, CONCURRENCY)  # The first eval pays for imports.
    figures = {}
    for size in sizes:
        gate_id, figures[f"eval_{size}_s"] = run_eval(server, stub, size)
        figures[f"report_page_{size}_s"] = load_report(server, gate_id)
    for name in ("eval", "report_page"):
        figures[f"{name}_ratio"] = figures[f"{name}_{sizes[1]}_s"] / figures[f"{name}_{sizes[0]}_s"]
    return figures


def run_eval(server: Any, stub: Any, size: int) -> tuple[str, float]:
    stub.script([{"replies": [{"text": "billing"}]}])
    queues = ("billing", "technical")
    cases = [
        {"id": f"c{n}", "input": f"Ticket {n}", "expected": queues[n % 2], "tags": [f"t{n % 5}"]} for n in range(size)
    ]
    name = f"bench-{size}"
    server.api.post("/evalsets", json={"name": name, "version": "1", "cases": cases}).raise_for_status()
    began = perf_counter()
    body = {"evalSet": name, "team": TEAM, "policy": POLICY, "concurrency": CONCURRENCY}
    gate = server.api.post("/gates", json=body).raise_for_status().json()
    while gate["status"] == "running":
        gate = server.api.get(f"/gates/{gate['id']}", params={"wait": 60, "records": False}).raise_for_status().json()
    seconds = perf_counter() - began
    assert (gate["status"], stub.count()) == ("passed", size), gate["verdict"]
    return gate["id"], seconds


def load_report(server: Any, gate_id: str) -> float:
    with httpx.Client(cookies={"sessionid": server.credentials("admin")[1]}, trust_env=False) as browser:
        pages = [browser.get(f"{server.url}/evals/gates/{gate_id}").raise_for_status() for _ in range(PAGE_LOADS)]
    return median(page.elapsed.total_seconds() for page in pages)
