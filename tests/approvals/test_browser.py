"""The inbox in Chromium."""

import re

from playwright.sync_api import expect

from tests.approvals.scenes import (
    COORDINATOR,
    PLAN,
    calls,
    decide,
    edit,
    goal_run,
    last_prompt,
    pending,
    suspended,
    task_run,
    tool_run,
    tools_run,
    write,
)
from tests.support.teams import team


def open_request(open_page, server, request, **options):
    page = open_page(server, "rita", "reviewer", **options)
    page.goto(f"/inbox/{request['id']}")
    return page


def test_one_user_starts_a_run_another_edits_and_approves_its_plan_and_the_first_sees_it_run(
    any_server, stub, open_page
):
    goal_run(stub)
    crew = team(coordinator=COORDINATOR, orchestrator={"approvals": {"plan": True, "reviewers": ["ruth"]}})
    any_server.api.post("/teams", json=crew).raise_for_status()
    starter, reviewer = open_page(any_server, "olga", "operator"), open_page(any_server, "ruth", "reviewer")
    reviewer.goto(f"/inbox?team={crew['name']}")
    waiting = int(reviewer.locator("#inbox-count").inner_text() or 0)

    starter.goto("/")
    starter.get_by_label("Team", exact=True).select_option(crew["name"])
    starter.get_by_label("Goal").fill("Report on tides")
    starter.get_by_label("Goal").press("Control+Enter")
    starter.wait_for_url(re.compile("/runs/"))

    expect(reviewer.locator("#inbox-count")).to_have_text(str(waiting + 1))
    reviewer.get_by_role("link", name="Plan of 2 tasks").click()
    expect(reviewer.locator("#plan-graph .graph-canvas").get_by_text("Research", exact=True)).to_be_visible()
    expect(reviewer.locator("#tasks")).to_contain_text("openai / researcher")
    reviewer.get_by_role("link", name="Edit").click()
    reviewer.get_by_label("Title").fill("Measure spring tides")
    reviewer.get_by_role("button", name="Save the edit").click()
    expect(reviewer.locator(".diff ins").first).to_contain_text("Measure spring tides")
    reviewer.get_by_role("button", name="Approve").click()

    expect(reviewer.get_by_text("Approved by ruth.")).to_be_visible()
    expect(starter.get_by_text("The final answer.").first).to_be_visible()
    expect(starter.locator(".graph-canvas").get_by_text("Measure spring tides")).to_be_visible()
    assert "Measure spring tides" in last_prompt(stub, "researcher")


def test_a_user_without_the_role_cannot_decide_by_page(any_server, open_page):
    request = suspended(any_server, task_run(plan=True))
    page = open_page(any_server, "olga", "operator")
    page.goto(f"/inbox/{request['id']}")

    expect(page.get_by_text("You need the reviewer role to decide.")).to_be_visible()
    token = page.locator("meta[name=csrf-token]").get_attribute("content")
    form = {"decision": "approve", "requestHash": request["requestHash"], "csrfmiddlewaretoken": token}
    answer = page.request.post(f"{page.url}/decision", form=form)

    assert (answer.status, "reviewer role to decide or edit" in answer.text()) == (403, True)
    assert pending(any_server, request["run"]) == request


def test_an_open_page_says_when_someone_else_edits_or_decides(server, open_page):
    request = suspended(server, task_run(plan=True))
    page = open_request(open_page, server, request)

    request = edit(server.api, request, tasks=request["content"]["tasks"][:1]).json()
    expect(page.get_by_text("admin edited this request after you opened it.")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    page.get_by_role("link", name="Read the new version").click()
    expect(page.get_by_role("button", name="Approve")).to_be_visible()

    decide(server.api, request, "reject", reason="Not today").raise_for_status()
    expect(page.get_by_text("Rejected by admin.")).to_be_visible()
    expect(page.get_by_text("Not today")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)


def test_calls_are_found_edited_approved_and_rejected_by_keyboard(server, stub, open_page):
    run = server.run(tool_run(stub, calls(write("a.txt", "one\ntwo\n"), write("b.txt", "one\ntwo\n"))))
    page = open_page(server, "rita", "reviewer")
    page.goto(f"/inbox?run={run['id']}")

    def press(*keys, to):
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_text(to).first).to_be_visible()
        page.wait_for_load_state()

    press("j", "j", "k", "Enter", to="Change to")
    press("e", to="Edit the call to file_write")
    path = page.get_by_label("path").input_value()
    page.get_by_label("content", exact=True).fill("one\n2\n")
    press("Control+Enter", to="Saved your edit")
    expect(page.locator(".exact .diff ins")).to_have_text(["one", "2"])
    press("a", "Enter", to="Approved by rita.")
    press("n", to="Needs review")
    press("r", to="Reject this request")
    page.keyboard.type("just a rare case")
    press("Control+Enter", to="Rejected by rita.")

    assert server.wait(run["id"])["status"] == "ok"
    assert tools_run(server, run["id"]) == [{"path": path, "content": "one\n2\n"}]
    assert "just a rare case" in last_prompt(stub, "coder")


def test_switching_to_json_with_an_unsaved_edit_asks_first(server, stub, open_page):
    request = suspended(server, tool_run(stub, calls(write("a.txt"))))
    page = open_request(open_page, server, request)
    page.goto(f"{page.url}/edit")
    content = page.get_by_label("content", exact=True)
    content.fill("my typing")
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.get_by_role("link", name="JSON").click(no_wait_after=True)
    expect(content).to_have_value("my typing")
    page.get_by_role("link", name="Cancel").click()
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    assert asked == ["beforeunload"]


def test_a_plan_is_sent_back_from_a_phone(server, stub, open_page):
    request = suspended(server, goal_run(stub, PLAN, PLAN[:1]))
    page = open_request(open_page, server, request, viewport={"width": 360, "height": 700}, has_touch=True)

    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Send back").tap()
    page.get_by_label("What should change?").fill("Research is enough")
    page.get_by_role("button", name="Send to the coordinator").tap()
    expect(page.get_by_text("Sent back by rita.")).to_be_visible()
    pending(server, request["run"])
    expect(page.get_by_role("link", name="Next request")).to_have_attribute(
        "href", f"/inbox/{pending(server, request['run'])['id']}"
    )


def test_an_admin_adds_tests_and_deletes_a_webhook(page, webhook):
    page.goto("/settings/notifications")
    page.get_by_role("link", name="Add webhook").click()
    page.get_by_label("Name").fill("Team chat")
    page.get_by_label("URL").fill(webhook.url)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#signing-secret")).to_contain_text("whsec_")
    page.get_by_role("button", name="Send a test").click()

    expect(page.locator("#deliveries")).to_contain_text("Sent")
    assert [sent.json["type"] for sent in webhook.received] == ["test"]
    page.get_by_role("link", name="Team chat").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Nobody is notified yet")).to_be_visible()
