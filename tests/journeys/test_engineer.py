from playwright.sync_api import expect

from tests.approvals.scenes import models_called
from tests.journeys.steps import download, fill, follow, go, press
from tests.runs.viewer.runpage import expect_status, inspector, node
from tests.support.accessibility import assert_accessible
from tests.support.engine import says
from tests.support.teams import task, team

TASKS = [
    task("Collect", assignee="collector"),
    task("Check prices", "Collect", assignee="checker"),
    task("Report", "Check prices", assignee="writer"),
]
SCRIPT = [
    says("retired", {"status": 404, "error": {"message": "That model was retired."}}),
    says("writer", "Prices rose 3%."),
]


def open_the_failed_run(page):
    go(page, "Runs")
    page.get_by_label("Team").select_option("prices")
    page.get_by_label("Status").select_option(label="Failed")
    expect(page.locator(".run-rows tbody tr")).to_have_count(1)
    follow(page, "Quarterly prices")


def expect_only_the_failed_part_to_run(page, stub):
    expect(page.locator("#answer")).to_contain_text("Prices rose 3%.")
    expect(node(page, "Collect")).to_contain_text("Reused")
    assert models_called(stub) == ["current", "writer"]
    stub.script(SCRIPT)


def test_an_engineer_finds_a_failure_forks_with_a_fix_compares_and_shares_the_file(server, stub, open_page, tmp_path):
    agents = ["collector", {"name": "checker", "model": "retired"}, "writer"]
    server.api.post("/teams", json=team("prices", agents)).raise_for_status()
    stub.script(SCRIPT)
    server.run({"team": "prices", "goal": "Quarterly prices", "tasks": TASKS})
    stub.script(SCRIPT)
    page = open_page(server, "emil", "operator")
    page.goto("/")

    open_the_failed_run(page)
    expect(node(page, "Report")).to_contain_text("Not run")
    follow(page, "Show the cause")
    expect(inspector(page)).to_contain_text("That model was retired.")
    follow(page, "Fork here")
    expect(page.get_by_label("Model")).to_have_attribute("placeholder", "Unchanged: retired")
    fill(page, Model="current")
    press(page, "Start the fork")
    expect_only_the_failed_part_to_run(page, stub)

    follow(page, "prices")
    follow(page, "Edit checker")
    fill(page, Model="current")
    press(page, "Save")
    open_the_failed_run(page)
    follow(page, "Fork")
    expect(page.get_by_text("This run used version 1. The latest is 2.")).to_be_visible()
    page.get_by_label("Use the team's latest version").check()
    press(page, "Start the fork")
    expect_only_the_failed_part_to_run(page, stub)
    open_the_failed_run(page)
    press(page, "Retry on team version 2")
    expect_only_the_failed_part_to_run(page, stub)

    follow(page, "Compare with the earlier run")
    expect(page.locator(".pair", has_text="Check prices")).to_contain_text("Failed")
    expect(page.get_by_text("Prices rose 3%.").first).to_be_visible()
    assert_accessible(page)

    open_the_failed_run(page)
    page.get_by_label("More actions").click()
    download(page, "Offline file").save_as(tmp_path / "run.html")
    colleague = open_page(server, None, offline=True)
    colleague.goto((tmp_path / "run.html").as_uri())
    expect_status(colleague, "Failed")
    colleague.get_by_role("link", name="Show the cause").click()
    inspector(colleague).get_by_role("link", name="a call to retired").click()
    expect(inspector(colleague)).to_contain_text("Do Check prices.")
    assert_accessible(colleague)
