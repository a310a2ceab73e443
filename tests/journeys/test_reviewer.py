import re

import pytest
from playwright.sync_api import expect

from tests.approvals.receivers import Webhook
from tests.approvals.scenes import COORDINATOR, last_prompt
from tests.journeys.steps import PHONE, fill, follow, go, press
from tests.support.accessibility import assert_accessible
from tests.support.engine import calls_tool, says
from tests.support.teams import task, team
from tests.support.waiting import eventually

PASSWORD = "tea at four o'clock"
PLAN = [task("Draft the notice", assignee="writer"), task("Publish it", "Draft the notice", assignee="publisher")]


@pytest.fixture
def chat():
    webhook = Webhook()
    yield webhook
    webhook.stop()


def invite_reviewer(admin, colleague):
    go(admin, "Settings", "People", "Invite someone")
    fill(admin, Username="ravi")
    admin.get_by_label("Reviewer").check()
    press(admin, "Make the link")
    colleague.goto(admin.locator("pre").inner_text())
    fill(colleague, Password=PASSWORD, Password_again=PASSWORD)
    colleague.get_by_label("Password again").press("Enter")
    expect(colleague.get_by_role("navigation", name="Main")).to_be_visible()


def notify(admin, chat):
    go(admin, "Settings", "Notifications", "Add webhook")
    fill(admin, Name="Notices chat", URL=chat.url)
    admin.get_by_label("For", exact=True).select_option(label="notices")
    press(admin, "Save")
    expect(admin.locator("#signing-secret")).to_be_visible()


def link_in(chat, number):
    eventually(lambda: len(chat.received) >= number)
    return re.search(r"<(\S+)\|Open in omaweb>", chat.received[number - 1].json["text"])[1]


def assert_fits_the_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert_accessible(page)


def test_a_reviewer_on_a_phone_edits_and_approves_a_plan_then_rejects_a_call(server, stub, page, open_page, chat):
    agents = ["writer", {"name": "publisher", "tools": ["file_write"]}]
    notices = team("notices", agents, coordinator=COORDINATOR, orchestrator={"approvals": {"plan": True}})
    server.api.post("/teams", json=notices).raise_for_status()
    publish = calls_tool("file_write", path="public/notice.md", content="Prices double tomorrow.\n")
    stub.script([says("planner", PLAN, "The notice is drafted."), says("publisher", publish, "Held back.")])
    page.goto("/")
    invite_reviewer(page, open_page(server, None))
    notify(page, chat)
    go(page, "Teams", "notices", "Start a run")
    fill(page, Goal="Tell customers about the new prices")
    press(page, "Start")

    phone = open_page(server, None, **PHONE)
    phone.goto(link_in(chat, 1))
    fill(phone, Username="ravi", Password=PASSWORD)
    press(phone, "Sign in")
    expect(phone.get_by_role("heading", name="Plan of 2 tasks")).to_be_visible()
    assert_fits_the_phone(phone)
    follow(phone, "Edit")
    fill(phone, Instructions="Give thirty days of warning.")
    assert_fits_the_phone(phone)
    expect(phone.get_by_role("button", name="Save the edit")).to_be_in_viewport()
    press(phone, "Save the edit")
    expect(phone.locator(".diff ins").first).to_contain_text("Give thirty days of warning.")
    press(phone, "Approve")
    expect(phone.get_by_text("Approved by ravi.")).to_be_visible()

    phone.goto(link_in(chat, 2))
    expect(phone.locator(".diff ins").first).to_have_text("Prices double tomorrow.")
    assert_fits_the_phone(phone)
    press(phone, "Reject")
    phone.get_by_role("dialog").get_by_role("textbox").fill("Legal has not seen it")
    phone.get_by_role("dialog").get_by_role("button", name="Reject").tap()
    expect(phone.get_by_text("Rejected by ravi.")).to_be_visible()

    expect(page.locator("#answer")).to_contain_text("The notice is drafted.")
    press(page, "Files")
    expect(page.get_by_text("No files")).to_be_visible()
    assert "Give thirty days of warning." in last_prompt(stub, "writer")
    assert "Legal has not seen it" in last_prompt(stub, "publisher")
