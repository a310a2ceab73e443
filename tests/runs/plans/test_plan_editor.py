import json
import re
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.accessibility import assert_accessible
from tests.support.teams import task, team

FILES = Path(__file__).parents[2] / "vectors/files"


@pytest.fixture
def name(server):
    """A saved team's name, which tests also give to their plan."""
    agents = ({"name": "collector", "capabilities": ["lists"], "tools": ["grep"]}, "writer")
    return server.api.post("/teams", json=team(agents=agents, coordinator={"model": "planner"})).json()["name"]


def open_plan(page, server, name, tasks):
    server.api.post("/plans", json={"name": name, "team": name, "tasks": tasks}).raise_for_status()
    page.goto(f"/plans?q={name}")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_text("No faults")).to_be_visible()


def field(page, label):
    return page.get_by_label(label, exact=True)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def save(page, server, name):
    field(page, "Name").fill(name)
    press(page, "Save")
    expect(page.get_by_text(f"Saved {name}.")).to_be_visible()
    return server.api.get(f"/plans/{name}/export").json()["tasks"]


def preview(page, name):
    page.goto("/plans")
    page.get_by_label("Preview the plan").fill("Write the notes")
    page.locator("[action='/plans/preview'] select").select_option(name)
    press(page, "Preview")


def run(page, server):
    press(page, "Run")
    page.wait_for_url(re.compile("/runs/"))
    return server.wait(page.url.split("/runs/")[1][:32].split("?")[0])


def test_a_task_list_is_written_from_nothing_with_every_field_and_saved(page, server, name):
    page.goto(f"/plans/new?team={name}")
    field(page, "Title").fill("Gather <b>{{ x }}</b>")
    press(page, "Add next")
    page.keyboard.type("Draft")
    page.keyboard.press("Enter")
    for summary in page.locator("plan-editor summary").all():
        summary.click()
    typed = {"Instructions": "One\nTwo", "Role": "author", "Retries": "2", "First delay (ms)": "5", "Id": "draft"}
    typed |= {"Backoff factor": "1.5", "Tools": "grep", "Capabilities": "lists\n", "Provider": "openai"}
    typed |= {"Judges": 'writer\n{"model": "judge"}', "Quorum": "2", "Most rounds": "3"}
    typed |= {"Instructions for the judges": "Be fair", "Metadata": "page: 3\ntags: [a, b]"}
    for label, text in typed.items():
        field(page, label).fill(text)
    chosen = {"Agent": "collector", "Priority": "high", "Sees": "all", "Takes results as": "both", "Backend": "llm"}
    for label, value in (chosen | {"Each judge": "lens", "On dissent": "keep"}).items():
        field(page, label).select_option(value)
    expect(page.locator(".graph-node")).to_have_text([re.compile(r"Gather <b>\{\{ x"), re.compile("Draft.*collector")])
    assert_accessible(page)

    expected = {"id": "draft", "title": "Draft", "description": "One\nTwo", "assignee": "collector", "role": "author"}
    expected |= {"dependsOn": ["task-1"], "priority": "high", "memoryScope": "all", "dependencyPayload": "both"}
    expected |= {"maxRetries": 2, "retryDelayMs": 5, "retryBackoff": 1.5, "metadata": {"page": 3, "tags": ["a", "b"]}}
    expected["requires"] = {"requiredTools": ["grep"], "requiredCapabilities": ["lists"], "requiredBackend": "llm"}
    expected["requires"]["requiredProvider"] = "openai"
    expected["verify"] = {"judges": ["writer", {"model": "judge"}], "mode": "lens", "quorum": 2, "maxRounds": 3}
    expected["verify"] |= {"onDissent": "keep", "judgePrompt": "Be fair"}
    assert save(page, server, name)[1] == expected

    page.locator(".graph-node", has_text="Draft").click()
    expect(field(page, "Metadata")).to_have_value('page: 3\ntags: ["a","b"]')
    assert save(page, server, name)[1] == expected


def test_a_cycle_is_named_while_editing_and_a_refused_save_loses_nothing(page, server, name):
    open_plan(page, server, name, [task("A"), task("B", "A")])
    field(page, "Instructions").fill("Changed")
    page.get_by_role("checkbox", name="B").check()
    expect(page.locator(".plan-verdict")).to_contain_text("→")
    expect(page.locator(".graph-node.faulty").first).to_be_visible()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("has faults")
    expect(page.locator(".plan-verdict")).to_contain_text("→")
    assert all("422" in error for error in page.errors)
    page.errors.clear()
    assert_accessible(page)
    page.get_by_role("checkbox", name="B").uncheck()
    expect(page.get_by_text("No faults")).to_be_visible()
    assert save(page, server, name)[0]["description"] == "Changed"


def test_a_fault_leads_to_its_field_even_in_a_fold(page, server, name):
    open_plan(page, server, name, [task("A"), task("B")])
    page.locator("summary", has_text="Retries").click()
    field(page, "Retries").fill("many")
    page.locator("summary", has_text="Retries").click()
    field(page, "Tasks").select_option(index=1)
    page.locator(".plan-verdict").get_by_role("button", name="A").click()
    expect(field(page, "Retries")).to_be_focused()
    expect(field(page, "Retries")).to_have_accessible_description(re.compile("integer"))


def test_removing_undoing_renaming_duplicating_and_moving_keep_dependencies_whole(page, server, name):
    open_plan(page, server, name, [task("A"), task("B", "A"), task("C", "B")])
    press(page, "Remove the task")
    expect(page.locator(".graph-node")).to_have_count(2)
    press(page, "Undo remove")
    page.get_by_text("Metadata and id").click()
    field(page, "Id").fill("first")
    field(page, "Tasks").select_option(index=2)
    press(page, "Remove the task")
    press(page, "Duplicate the task")
    press(page, "Move the task up")
    saved = [(each["title"], each.get("dependsOn")) for each in save(page, server, name)]
    assert saved == [("A", None), ("B (copy)", ["first"]), ("B", ["first"])]


def test_a_goal_is_previewed_without_running_then_edited_and_run(page, server, stub, name):
    planned = [task("Gather", assignee="collector"), task("Draft", "Gather", assignee="writer")]
    stub.script([{"model": "planner", "replies": [{"text": json.dumps(planned), "delayMs": 1500}]}])
    preview(page, name)
    expect(page.locator(".graph-node")).to_have_count(2)
    expect(field(page, "Goal")).to_have_value("Write the notes")
    assert len(stub.calls()) == 1
    field(page, "Instructions").fill("Count the geese")
    assert run(page, server)["status"] == "ok"
    assert [call["request"]["model"] for call in stub.calls()] == ["planner", "collector", "writer"]
    assert "Count the geese" in json.dumps(stub.calls()[1])


def test_a_preview_that_fails_says_why(page, stub, name):
    stub.script([{"replies": [{"status": 400, "error": {"message": "No such model"}, "delayMs": 500}]}])
    preview(page, name)
    expect(page.locator("#planning")).to_contain_text("No such model")


def test_the_plan_of_a_run_with_an_unsaved_team_runs_again(page, server):
    first = server.run({"team": team(), "tasks": [task("A"), task("B", "A")]})
    page.goto(f"/plans/new?run={first['id']}")
    expect(page.get_by_text("No faults")).to_be_visible()
    assert [each["id"] for each in run(page, server)["tasks"]] == [each["id"] for each in first["tasks"]]


def test_a_plan_is_imported_exported_and_deleted(page, server, name):
    page.goto("/plans")
    page.get_by_label("Import a file").set_input_files(FILES / "plan.json")
    page.locator("[action='/plans/import'] select").select_option(name)
    press(page, "Import")
    save(page, server, name)
    field(page, "More").click()
    with page.expect_download() as download:
        press(page, "Export as YAML")
    assert yaml.safe_load(download.value.path().read_text()) == json.loads((FILES / "plan.json").read_text())
    page.once("dialog", lambda dialog: dialog.accept())
    field(page, "More").click()
    press(page, "Delete")
    expect(page.get_by_text(f"Deleted {name}")).to_be_visible()
    assert server.api.get(f"/plans/{name}").status_code == 404


def test_leaving_with_unsaved_edits_asks_first(page, server, name):
    open_plan(page, server, name, [task("A")])
    field(page, "Title").fill("Changed")
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.get_by_role("link", name="Teams").click()
    assert asked == ["beforeunload"]


def test_one_of_a_thousand_tasks_is_found_and_changed(page, server, name):
    open_plan(page, server, name, [task(f"T{n}", *([f"T{n - 50}"] if n >= 50 else [])) for n in range(1000)])
    field(page, "Find a task").fill("T987")
    page.keyboard.press("Enter")
    expect(field(page, "Title")).to_have_value("T987")
    field(page, "Find a task to wait for").fill("T123")
    page.get_by_role("checkbox", name="T123").check()
    tasks = save(page, server, name)
    assert (len(tasks), tasks[987]["dependsOn"]) == (1000, [tasks[937]["id"], tasks[123]["id"]])
