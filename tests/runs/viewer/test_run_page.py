import json
import re

from playwright.sync_api import expect

from tests.runs.viewer.runpage import (
    REFUSED,
    approve_all,
    box_of,
    chain,
    diamond,
    expect_status,
    inspector,
    node,
    open_run,
    row,
)
from tests.support.accessibility import assert_accessible
from tests.support.teams import task, team
from tests.support.waiting import eventually


def test_a_finished_run_shows_its_answer_graph_timeline_and_exact_prompts(page, server, stub):
    stub.script([{"model": "writer", "replies": [{"text": "# Verdict\n\nAll **good**."}]}])
    open_run(page, server.run(diamond()))
    expect(page.locator("#answer strong")).to_have_text("good")
    expect(page.locator("#run-tokens")).to_have_text("600")
    expect(inspector(page)).to_contain_text("The tasks came with the request.")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    assert download.value.path().read_text() == "# Verdict\n\nAll **good**."

    node(page, "Report").click()
    expect(row(page, "Report")).to_have_attribute("aria-selected", "true")
    expect(inspector(page)).to_contain_text("Why this agent and model")
    page.locator(".span-row[data-kind=model]").click()
    sent = next(call for call in stub.calls() if call["request"]["model"] == "writer")["request"]["messages"][-1]
    expect(inspector(page).locator("pre").last).to_have_text(sent["content"])
    assert_accessible(page)


def test_a_failure_leads_to_its_cause_and_looks_unlike_what_never_ran(open_page, server, stub):
    page = open_page(server, color_scheme="dark")
    stub.script([{"when": "Do Quick check", "replies": [REFUSED]}])
    open_run(page, server.run(diamond()))
    expect(node(page, "Quick check")).to_have_attribute("data-status", "failed")
    expect(node(page, "Report")).to_contain_text("Not run")
    node(page, "Report").click()
    inspector(page).locator(".callout").get_by_role("link", name="Quick check").click()
    inspector(page).get_by_role("link", name="a call to researcher").click()
    expect(inspector(page)).to_contain_text("The key was revoked.")
    expect(inspector(page)).to_contain_text("Do Quick check.")
    assert_accessible(page)


def test_markup_in_titles_and_replies_stays_text(page, server, stub):
    text = "<img src=x onerror=alert(1)> {{ 7|add:7 }} </script>"
    stub.script([{"replies": [{"text": text}]}])
    open_run(page, server.run({"team": team(), "tasks": [task(text, metadata={"items": "kept"})]}))
    node(page, text).click()
    expect(inspector(page).locator("h2")).to_have_text(text)
    expect(inspector(page)).to_contain_text("kept")
    expect(page.locator("#answer .prose")).to_have_text(text)
    assert page.locator("#viewer img").count() == 0


def test_each_retry_has_a_bar_and_the_pause_is_drawn_as_waiting(page, server, stub):
    stub.script([{"replies": [{"status": 429, "headers": {"retry-after": "0.2"}}, {"text": "Done"}]}])
    open_run(page, server.run({"team": team(), "tasks": [task("Ask")]}))
    expect(page.locator(".span-row[data-kind=model]")).to_have_count(2)
    expect(row(page, "Waiting to retry").locator(".bar.waiting")).to_be_visible()
    expect(page.locator(".ruler .tick").first).to_have_text("0 ms")


def test_a_day_long_approval_does_not_flatten_the_work(page, server):
    run = server.run(diamond(options={"approvals": {"plan": True}}))
    approve_all(server, run["id"])
    server.wait(run["id"])
    stored = server.sql("SELECT seq, data FROM runs_runevent WHERE run_id = %s ORDER BY seq", [run["id"]])
    suspended = next(seq for seq, data in stored if json.loads(data)["type"] == "run.suspended")
    for seq, data in stored[suspended:]:
        later = json.loads(data) | {"at": json.loads(data)["at"] + 86_400_000}
        server.sql(
            "UPDATE runs_runevent SET data = %s WHERE run_id = %s AND seq = %s", [json.dumps(later), run["id"], seq]
        )
    open_run(page, run)
    expect(page.locator(".ruler .break")).to_have_text("1 d")
    assert box_of(row(page, "Slow check").locator(".bar.model"))["width"] > 20
    page.get_by_role("button", name="Approvals").click()
    expect(page.locator("#panel")).to_contain_text("Approved by admin: Looks right")


def test_the_critical_path_is_the_chain_that_held_the_run_up(page, server):
    open_run(page, server.run(diamond()))
    page.keyboard.press("c")
    expect(page.locator(".card-node.critical .graph-title")).to_have_text(["Collect", "Slow check", "Report"])


def test_the_graph_pans_zooms_and_fits_and_the_axis_zooms_to_the_selection(page, server):
    open_run(page, server.run(diamond()))
    report = node(page, "Report")
    fitted = box_of(report)
    report.hover()
    page.mouse.down()
    page.mouse.move(fitted["x"] - 100, fitted["y"], steps=3)
    page.mouse.up()
    page.get_by_label("Zoom in").click()
    assert box_of(report)["x"] < fitted["x"] and box_of(report)["width"] > fitted["width"]
    expect(report).not_to_have_attribute("aria-current", "true")
    page.get_by_label("Fit the graph").click()
    assert box_of(report) == fitted
    report.click()
    page.get_by_role("button", name="Zoom to selection").click()
    widths = "(row) => row.querySelector('.frame').offsetWidth / row.lastChild.offsetWidth"
    eventually(lambda: row(page, "Report").evaluate(widths) > 0.5)


def test_every_link_in_the_menu_leads_somewhere(page, server):
    run = server.run(diamond())
    open_run(page, run)
    links = page.locator(".menu-items a").evaluate_all("(links) => links.map((link) => link.href)")
    assert [page.request.get(link).status for link in links] == [200] * 6
    assert (
        server.run({"team": team(), "plan": page.request.get(f"/runs/{run['id']}/plan.json").json()})["status"] == "ok"
    )
    assert (
        page.request.get(f"/runs/{run['id']}/receipt.json").json()
        == server.api.get(f"/runs/{run['id']}/receipt").json()
    )


def test_the_graph_and_the_timeline_work_by_keyboard(page, server):
    open_run(page, server.run({"team": team(), "tasks": chain(3)}))
    node(page, "Step 1").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(inspector(page).locator("h2")).to_have_text("Step 2")
    page.get_by_role("tree").focus()
    for key in ("ArrowLeft", "ArrowDown"):
        page.keyboard.press(key)
    expect(inspector(page).locator("h2")).to_have_text("Step 3")
    expect(node(page, "Step 3")).to_have_attribute("aria-current", "true")


def test_delegation_memory_messages_and_verdicts_are_shown(page, server, stub):
    calls = {
        "delegate_to_agent": {"target_agent": "writer", "prompt": "Name it."},
        "memory_write": {"key": "colour", "value": "teal"},
        "send_message": {"to": "writer", "content": "Keep it short."},
    }
    asked = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls.items()]
    verdicts = [{"text": json.dumps({"accept": accept, "critique": "Cite a source."})} for accept in (False, True)]
    stub.script(
        [
            {"model": "lead", "replies": [{"toolCalls": asked}, {"text": "Done"}]},
            {"model": "critic", "replies": verdicts},
        ]
    )
    agents = [{"name": "lead", "tools": list(calls)}, "writer", "critic"]
    tasks = [task("Design", assignee="lead", verify={"judges": ["critic"]})]
    open_run(page, server.run({"team": team(agents=agents), "tasks": tasks}), "?tab=timeline")
    expect(row(page, "delegated")).to_have_attribute("aria-level", "5")
    row(page, "Design").click()
    expect(inspector(page)).to_contain_text(
        re.compile(r"round 1\s+Dissents\s+Cite a source.*round 2\s+Accepts", re.S), use_inner_text=True
    )
    row(page, "colour").click()
    expect(inspector(page)).to_contain_text("Saved as lead/colour.")
    for tab, shown in [
        ("Memory", "lead → writer"),
        ("Events", "critic dissents"),
        ("Receipt", "W3C"),
        ("Files", "No files"),
    ]:
        page.get_by_role("button", name=tab).click()
        expect(page.locator("#panel")).to_contain_text(shown)
        assert_accessible(page)


def test_an_external_agents_turn_is_shown_like_any_call(page, server):
    connector = {"name": "shouter", "kind": "process", "command": "tr", "args": ["a-z", "A-Z"]}
    server.api.post("/connectors", json=connector).raise_for_status()
    agents = [{"name": "outsider", "backend": {"connector": "shouter"}}]
    open_run(page, server.run({"team": team(agents=agents), "tasks": [task("Shout")]}))
    row(page, "external agent").click()
    expect(inspector(page).locator("pre")).to_contain_text(["Do Shout.", "DO SHOUT."])
    expect(inspector(page)).to_contain_text("Any file in the workspace")


def test_a_degraded_plan_is_said_to_be_one(page, server, stub):
    stub.script([{"when": "Break the goal", "replies": [{"text": "I would rather not."}]}])
    open_run(page, server.run({"team": team(), "goal": "Write it", "options": {"mode": "team"}}))
    expect(page.locator("#run-warnings")).to_contain_text("PLAN_DEGRADED")
    expect(inspector(page)).to_contain_text("The mode is set to team.")
    row(page, "plans").click()
    expect(inspector(page)).to_contain_text("I would rather not.")


def test_a_viewer_sees_a_run_but_can_start_nothing(open_page, server):
    page = open_page(server, "onlooker", "viewer")
    run = server.run(diamond())
    open_run(page, run)
    expect_status(page, "Succeeded")
    expect(page.get_by_role("link", name="Fork")).to_have_count(0)
    headers = {"X-CSRFToken": page.locator("meta[name=csrf-token]").get_attribute("content")}
    for action in ("retry", "replay", "cancel", "fork"):
        assert page.request.post(f"/runs/{run['id']}/{action}", headers=headers).status == 403
    for missing in ("/runs/nothing", f"/runs/{run['id']}/spans/nothing", f"/runs/{run['id']}/events/9999"):
        assert page.request.get(missing).status == 404


def test_a_thousand_tasks_are_all_there_grouped_and_searchable(page, server):
    tasks = [
        task(f"Item {number:04}", *([f"Item {number - 100:04}"] if number >= 100 else [])) for number in range(1000)
    ]
    open_run(page, server.run({"team": team(), "tasks": tasks, "options": {"maxConcurrency": 32}}))
    expect(page.locator(".graph-node")).to_have_count(1000)
    assert page.locator(".graph-group").count() < 12
    page.locator(".graph-names").get_by_role("button", name="Item 0001").click()
    expect(inspector(page).locator("h2")).to_have_text("Item 0001")
    expect(page.locator(".cell-node.related")).to_have_count(10)
    page.get_by_role("button", name="Expand all").click()
    page.keyboard.press("/")
    page.keyboard.type("item 0987\n")
    expect(inspector(page).locator("h2")).to_have_text("Item 0987")
    expect(node(page, "Item 0987")).to_be_visible()
    expect(row(page, "Item 0987")).to_be_visible()
    found, view = box_of(node(page, "Item 0987")), box_of(page.locator(".graph-view"))
    assert found["height"] > 18 and view["x"] < found["x"] < view["x"] + view["width"]
    assert page.get_by_role("treeitem").count() < 60
    page.get_by_role("button", name=re.compile("Show all .* characters")).click()
    expect(page.locator("#answer .prose > p")).to_have_count(100)
