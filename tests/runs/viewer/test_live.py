import json
import secrets

from playwright.sync_api import expect

from tests.runs.viewer.runpage import REFUSED, approve_all, diamond, expect_status, inspector, node, open_run, picture
from tests.support.teams import task, team
from tests.support.waiting import eventually

HELD = {"approvals": {"plan": True}}


def held(server, body):
    """A run that waits for its plan's approval, so that a page can be open before anything happens."""
    return server.run({**body, "options": {**body.get("options", {}), **HELD}})["id"]


def test_nodes_change_in_place_without_a_reload(open_page, any_server):
    page = open_page(any_server)
    run_id = held(any_server, diamond())
    open_run(page, run_id)
    expect(page.get_by_role("link", name="Review in the inbox")).to_have_attribute("href", f"/inbox?run={run_id}")
    expect(node(page, "Report")).to_contain_text("Blocked")
    before = node(page, "Report").element_handle()
    place = before.get_attribute("style")
    approve_all(any_server, run_id)
    expect(page.locator("#answer")).to_contain_text("The findings hold up")
    expect(node(page, "Report")).to_contain_text("Completed")
    expect(page.locator("#waiting")).to_have_count(0)
    assert before.evaluate("(node) => node.isConnected") and before.get_attribute("style") == place


def test_a_reply_streams_in_before_it_is_recorded(page, server):
    provider = f"demo-{secrets.token_hex(3)}"
    server.api.post("/providers", json={"name": provider, "kind": "demo"}).raise_for_status()
    agents = [{"name": "writer", "provider": provider}]
    run_id = held(server, {"team": team(agents=agents), "goal": "Explain 🌊 tides", "agent": "writer"})
    open_run(page, run_id)
    page.evaluate("""() => {
        window.seen = new Set();
        new MutationObserver(() => seen.add(document.querySelector("[data-stream^=text]")?.textContent ?? ""))
            .observe(document.getElementById("inspector"), { subtree: true, childList: true });
    }""")
    approve_all(server, run_id)
    expect_status(page, "Succeeded")
    seen, answer = page.evaluate("[...seen]"), server.wait(run_id)["output"]
    assert all(answer.startswith(text) for text in seen) and len(seen) > 2


def test_a_revised_plan_changes_the_graph_live(page, server, stub):
    added = {"title": "Other check", "description": "Try another way.", "assignee": "writer", "dependsOn": ["Collect"]}
    patch = {
        "reason": "The source is down.",
        "add": [added],
        "supersede": [{"task": "Quick check", "by": "Other check"}],
    }
    stub.script(
        [
            {"when": "A task failed", "replies": [{"text": json.dumps(patch)}]},
            {"when": "Do Quick", "replies": [REFUSED]},
        ]
    )
    run_id = held(server, diamond(options={"recovery": {"mode": "repairable"}}))
    open_run(page, run_id)
    approve_all(server, run_id)
    assert server.wait(run_id)["status"] == "suspended"
    expect(node(page, "Quick check")).to_contain_text("Failed")
    approve_all(server, run_id)
    expect(node(page, "Other check")).to_contain_text("Completed")
    expect(inspector(page)).to_contain_text("The source is down.")
    inspector(page).get_by_role("link", name="Go to that moment").click()
    expect(node(page, "Other check")).to_contain_text("Pending")
    page.keyboard.press(",")
    expect(node(page, "Other check")).to_have_count(0)


def test_a_viewer_that_loses_its_socket_ends_identical_to_a_fresh_load(open_page, server):
    page = open_page(server)
    page.add_init_script("""
        window.WebSocket = class extends WebSocket {
            constructor(url) {
                const toRun = `${url}`.includes("/ws/runs/");
                super(toRun && window.away ? url.replace(/runs\\/\\w+/, "runs/away") : url);
                if (toRun) window.runSocket = this;
            }
        };""")
    run_id = server.run(diamond(options={"approvals": {"task": {"agents": ["writer"]}, "plan": True}}))["id"]
    open_run(page, run_id)
    approve_all(server, run_id)
    expect(node(page, "Report")).to_contain_text("Waiting")
    page.evaluate("window.away = true; runSocket.close()")
    expect(page.locator(".reconnecting")).to_be_visible()
    approve_all(server, run_id)
    assert server.wait(run_id)["status"] == "ok"
    expect(node(page, "Report")).to_contain_text("Waiting")
    page.evaluate("window.away = false")
    expect_status(page, "Succeeded")
    page.errors[:] = [error for error in page.errors if "runs/away" not in error]

    fresh = open_page(server)
    open_run(fresh, run_id)
    eventually(lambda: picture(page) == picture(fresh))


def test_a_run_is_cancelled_from_its_page_and_retried_in_one_click(page, server, stub):
    stub.script([{"when": "Do Wait", "replies": [{"text": "Late", "delayMs": 60_000}, {"text": "On time"}]}])
    open_run(page, server.start_run({"team": team(), "tasks": [task("Start"), task("Wait", "Start")]}))
    eventually(lambda: stub.count() == 2)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel").click()
    expect_status(page, "Cancelled")
    page.get_by_role("button", name="Retry what failed").click()
    expect(page.locator("#answer")).to_contain_text("On time")
    expect(node(page, "Start")).to_contain_text("Reused")
    assert stub.count() == 3
