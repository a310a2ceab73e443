"""Slips of the hand, a failing proxy and awkward names cost nothing and lose nothing."""

import pytest
from playwright.sync_api import expect

from tests.evals.cast import EXACT, Gates
from tests.runs.viewer.runpage import REFUSED, diamond, inspector, node, open_run
from tests.support.teams import task, team


def behind_a_failing_proxy(page, pattern):
    page.route(pattern, lambda route: route.fulfill(status=502, content_type="text/html", body="<h1>Bad gateway</h1>"))


def forgive_the_proxy(page):
    page.errors[:] = [error for error in page.errors if "502" not in error]


@pytest.mark.parametrize("button", ["Retry what failed", "Start"])
def test_a_second_press_while_the_first_is_answered_sends_nothing(page, server, stub, button):
    stub.script([{"replies": [REFUSED]}])
    open_run(page, server.run({"team": team(), "tasks": [task("A")]}))
    sent = []
    # With no content to go to, the page stays as it does while the next one loads.
    answer = {"status": 204, "headers": {"HX-Redirect": "#next"}}
    page.route(lambda url: url.endswith(("/retry", "/follow-up")), lambda route: sent.append(route.fulfill(**answer)))
    if button == "Start":
        page.get_by_role("button", name="Follow up").click()
        page.get_by_label("What next?").fill("Shorten it")
    page.get_by_role("button", name=button, exact=True).dblclick(delay=50)
    page.evaluate("fetch('/inbox/count')")
    assert len(sent) == 1


def test_control_enter_on_the_reject_button_does_not_approve(page, server):
    run = server.run(diamond(options={"approvals": {"plan": True}}))
    [request] = server.api.get("/approvals", params={"run": run["id"]}).json()["items"]
    page.goto(f"/inbox/{request['id']}")
    page.get_by_role("button", name="Reject", exact=True).press("Control+Enter")
    page.keyboard.press("r")
    page.get_by_role("button", name="Reject request").click()
    expect(page.get_by_text("Rejected by admin.")).to_be_visible()


def test_a_proxys_error_page_leaves_a_form_as_it_was_typed(page):
    page.goto("/settings/providers/new?preset=openai")
    page.locator("[name=name]").fill("typed-with-care")
    behind_a_failing_proxy(page, "**/settings/providers/new*")
    page.get_by_role("button", name="Add provider").click()
    expect(page.locator("#toast")).to_contain_text("502")
    expect(page.locator("[name=name]")).to_have_value("typed-with-care")
    page.unroute_all()
    page.locator("[name=base_url]").fill("nowhere")
    page.get_by_role("button", name="Add provider").click()
    expect(page.get_by_text("whole address")).to_be_visible()
    forgive_the_proxy(page)


def test_the_status_page_goes_on_after_a_failed_refresh(page):
    page.goto("/settings/status")
    behind_a_failing_proxy(page, "**/settings/status")
    page.evaluate("""() => new Promise((done) => {
        document.addEventListener("htmx:finally:request", ({ detail }) => detail.ctx.response.status === 502 && done());
        document.getElementById("status").dispatchEvent(new CustomEvent("every"));
    })""")
    expect(page.locator("#status")).to_be_visible()
    assert page.locator("#toast").text_content() == ""
    forgive_the_proxy(page)


def test_a_selection_that_cannot_be_fetched_says_so(page, server):
    open_run(page, server.run(diamond()))
    behind_a_failing_proxy(page, "**/spans/*")
    node(page, "Report").click()
    expect(page.locator("#toast")).to_contain_text("502")
    page.unroute_all()
    node(page, "Report").click()
    expect(inspector(page).locator("h2")).to_have_text("Report")
    forgive_the_proxy(page)


def test_choosing_a_period_keeps_the_goal_being_written(page):
    page.goto("/")
    page.get_by_label("Goal").fill("Half a thought")
    page.get_by_role("link", name="7 days").click()
    expect(page.get_by_role("heading", name="The last 7 days")).to_be_visible()
    expect(page.get_by_label("Goal")).to_have_value("Half a thought")
    page.reload()
    expect(page.get_by_role("heading", name="The last 7 days")).to_be_visible()


def test_leaving_a_plan_whose_goal_was_edited_asks_first(page):
    page.goto("/plans/new")
    page.get_by_label("Goal").press_sequentially("Tides")
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()


def test_declining_to_fork_from_another_task_leaves_the_first_one_chosen(page, server):
    run = server.run(diamond())
    page.goto(f"/runs/{run['id']}/fork")
    page.get_by_label("Instructions").fill("Keep this.")
    page.once("dialog", lambda dialog: dialog.dismiss())
    node(page, "Report").click()
    expect(node(page, "Collect")).to_have_attribute("aria-current", "true")
    expect(page.locator(".fork-task")).to_have_value(run["tasks"][0]["id"])


def test_a_label_or_a_scorer_may_be_called_items(page, server):
    gates = Gates(server)
    asked = {"evalSet": gates.save_set(), "team": team("desk", ["router"]), "scorers": [{**EXACT, "name": "items"}]}
    gates.run(**asked)
    page.goto(f"/evals/gates/{gates.run(**asked, metadata={'items': 'five'})['id']}")
    expect(page.get_by_text("items: five")).to_be_visible()
    page.get_by_role("link", name=asked["evalSet"]).click()
    expect(page.locator(".legend")).to_have_text("items")
    expect(page.locator("td .chip").first).to_contain_text("items")
