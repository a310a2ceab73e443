"""Runs to look at, and ways to read the run page."""

import base64
import gzip
import re

from playwright.sync_api import expect

from tests.support.teams import task, team
from tests.support.waiting import eventually

REFUSED = {"status": 401, "error": {"message": "The key was revoked."}}


def chain(length):
    return [task(f"Step {number}", *[f"Step {number - 1}"][: number - 1]) for number in range(1, length + 1)]


def diamond(**fields):
    tasks = [
        task("Collect", assignee="researcher"),
        task("Quick check", "Collect", assignee="researcher"),
        task("Slow check", "Collect", assignee="researcher", description="Check it all. [[sleep 300]]"),
        task("Report", "Quick check", "Slow check", assignee="writer"),
    ]
    return {"team": team(), "tasks": tasks, **fields}


def open_run(page, run, query=""):
    page.goto(f"/runs/{run if isinstance(run, str) else run['id']}{query}")
    expect(page.locator("#viewer[data-seq]")).to_be_visible()


def node(page, title):
    return page.locator(".card-node").filter(has=page.get_by_text(title, exact=True))


def row(page, text):
    return page.get_by_role("treeitem").filter(has_text=text)


def inspector(page):
    return page.locator("#inspector")


def box_of(locator):
    """An element that is being redrawn has no box for a moment."""
    return eventually(locator.bounding_box)


def unpacked(offline_file):
    """All the text of an offline file, with what it holds compressed."""
    packed = re.search(r'type="application/gzip">([^<]+)<', offline_file)[1]
    return offline_file.replace(packed, gzip.decompress(base64.b64decode(packed)).decode())


def expect_status(page, word):
    expect(page.locator("#run-status")).to_have_text(word)


def run_id_of(page):
    return page.locator("#viewer").get_attribute("data-run")


def picture(page):
    """All that the page says, and where its nodes and bars are."""
    return page.evaluate("""() => ({
        text: document.getElementById("viewer").innerText,
        places: [...document.querySelectorAll(".graph-node, .bar")].map((it) => [it.dataset.status, it.style.cssText]),
    })""")


def approve_all(server, run_id):
    pending = server.api.get("/approvals", params={"run": run_id, "status": "pending"})
    assert pending.status_code == 200, pending.text
    for each in pending.json()["items"]:
        decision = {"decision": "approve", "requestHash": each["requestHash"], "reason": "Looks right"}
        server.api.post(f"/approvals/{each['id']}/decision", json=decision).raise_for_status()
