"""How soon the run page can be used, and how soon an event reaches the screen, in Chromium."""

import shutil
import statistics
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from playwright.sync_api import Page, sync_playwright
from websockets.sync.client import connect
from websockets.typing import Origin

from benchmarks.workloads import AGENTS, Task, fan, task

REPEATS = 9
LIVE_TASKS = 30
LIVE_TASK_MS = 200

# The page sets data-seq when it draws an event. A timer set in the next frame fires once that is surely painted.
RECORD_PAINTS = """
window.paints = [];
new MutationObserver(([{ target }]) => {
    const seq = +target.dataset.seq;
    requestAnimationFrame(() => setTimeout(() => paints.push({ seq, at: Date.now(), sinceLoad: performance.now() })));
}).observe(document, { subtree: true, attributeFilter: ["data-seq"] });
"""


def measure(server: Any, stub: Any) -> dict[str, float]:
    """Medians in milliseconds. `server` and `stub` are those of tests/support."""
    stub.script([])
    with _page(server) as page:
        _usable_ms(server, page, 2)  # Loads the server's templates and fills the browser's cache.
        # The sizes take turns, so that a slow spell of the machine falls on both.
        pairs = [[_usable_ms(server, page, size) for size in (100, 1000)] for _ in range(REPEATS)]
        small, large = map(statistics.median, zip(*pairs, strict=True))
        return {
            "usable_100_tasks_ms": small,
            "usable_1000_tasks_ms": large,
            "usable_1000_to_100_ratio": large / small,
            "event_to_screen_1_viewer_ms": _event_to_screen_ms(server, page, 1),
            "event_to_screen_50_viewers_ms": _event_to_screen_ms(server, page, 50),
        }


@contextmanager
def _page(server: Any) -> Iterator[Page]:
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        context = browser.new_context(base_url=server.url, viewport={"width": 1440, "height": 900})
        context.add_cookies([{"name": "sessionid", "value": server.credentials("admin")[1], "url": server.url}])
        context.add_init_script(RECORD_PAINTS)
        yield context.new_page()


def _run(server: Any, tasks: list[Task], **options: Any) -> str:
    team = {"name": "viewed", "agents": [{"name": name, "provider": "openai", "model": "stub"} for name in AGENTS]}
    return str(server.run({"team": team, "tasks": tasks, "options": {"maxConcurrency": 32, **options}})["id"])


def _usable_ms(server: Any, page: Page, size: int) -> float:
    """From asking for a run that the server has not folded yet, until its graph and timeline are painted."""
    page.goto(f"/runs/{_run(server, fan(size))}")
    page.wait_for_function("() => paints.length")
    return float(page.evaluate("paints[0].sinceLoad"))


def _event_to_screen_ms(server: Any, page: Page, viewers: int) -> float:
    """From a task's end in the engine, before its commit, to the paint. The other viewers are bare sockets."""
    chain = [task(index, [index - 1] if index else [], LIVE_TASK_MS) for index in range(LIVE_TASKS)]
    run_id = _run(server, chain, approvals={"plan": True})
    cookie = {"Cookie": f"sessionid={server.credentials('admin')[1]}"}
    with ExitStack() as sockets:
        for _ in range(viewers - 1):
            url = f"ws://127.0.0.1:{server.port}/ws/runs/{run_id}"
            socket = sockets.enter_context(
                connect(url, origin=Origin(server.url), additional_headers=cookie, proxy=None)
            )
            threading.Thread(target=list, args=[socket], daemon=True).start()
        with page.expect_websocket(lambda socket: run_id in socket.url):
            page.goto(f"/runs/{run_id}")
        [request] = server.api.get("/approvals", params={"run": run_id}).json()["items"]
        decision = {"decision": "approve", "requestHash": request["requestHash"]}
        server.api.post(f"/approvals/{request['id']}/decision", json=decision).raise_for_status()
        server.wait(run_id)
        events = server.events(run_id)
        page.wait_for_function("(seq) => paints.at(-1).seq === seq", arg=events[-1]["seq"])
    paints = page.evaluate("paints")
    ends = [event for event in events if event["type"] == "task.finished"]
    return float(statistics.median(next(p["at"] for p in paints if p["seq"] >= end["seq"]) - end["at"] for end in ends))
