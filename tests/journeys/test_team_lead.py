import json

from playwright.sync_api import expect

from tests.journeys.steps import fill, follow, go, press
from tests.runs.viewer.runpage import expect_status, inspector, node
from tests.support.accessibility import assert_accessible
from tests.support.engine import calls_tool, says
from tests.support.teams import task
from tests.teams.tools import peers

FILES = {"lease.txt": "The rent is 900 a month.", "notes.txt": "Ask about the deposit."}
PLAN = [
    task("Read the lease", assignee="reader"),
    task("Check the terms", "Read the lease", assignee="checker"),
    task("Write the advice", "Check the terms", assignee="writer"),
]


def add_provider(page, stub):
    go(page, "Settings", "Add provider", "OpenAI-compatible")
    fill(page, Name="house", URL=stub.url, Key="house-key")
    press(page, "Add provider")
    fill(page, Model_to_call="small")
    press(page, "Test connection")
    expect(page.locator("#known-models")).to_contain_text("small")


def add_mcp_server(page):
    server = peers.filesystem()
    go(page, "Settings", "Connectors", "MCP server (command)")
    fill(page, Name="papers", Command=server["command"], Arguments="\n".join(server["args"]))
    press(page, "Add connector")
    expect(page.get_by_text("papers_read_text_file")).to_be_visible()


def build_team(page):
    go(page, "Teams", "New team")
    page.get_by_label("Blank").check()
    fill(page, Name="leases")
    page.get_by_label("Provider").select_option("house")
    expect(page.get_by_label("Model")).to_have_value("small")
    press(page, "Create team")

    follow(page, "Edit")
    fill(page, Name="reader", System_prompt="You read leases.")
    page.get_by_label("Listed tools").select_option(label="Choose tools")
    page.get_by_role("checkbox", name="papers_read_text_file").first.check()
    expect(page.locator("#effective-tools")).to_contain_text("papers_read_text_file")
    press(page, "Save")
    for name in ("checker", "writer"):
        follow(page, "Add an agent")
        fill(page, Name=name, System_prompt=f"You are the {name}.")
        press(page, "Save")
    expect(page.get_by_role("article")).to_have_count(3)


def test_a_lead_adds_a_provider_and_an_mcp_server_builds_a_team_and_runs_it_on_files(page, stub):
    page.goto("/")
    add_provider(page, stub)
    add_mcp_server(page)
    build_team(page)

    stub.script(
        [
            says("", calls_tool("papers_read_text_file", path="lease.txt"), "Rent: 900.", when="Task: Read"),
            says("", "Fair terms.", when="Task: Check"),
            says("", "Sign.", when="Task: Write"),
            says("", PLAN, "**Sign the lease.**"),
        ]
    )
    follow(page, "Start a run")
    fill(page, Goal="First read the lease, then check its terms, and finally advise me.")
    page.get_by_label("Attach files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in FILES.items()]
    )
    press(page, "Start")
    expect_status(page, "Succeeded")
    expect(page.locator("#answer strong")).to_have_text("Sign the lease.")

    node(page, "Read the lease").click()
    inspector(page).get_by_role("link", name="papers_read_text_file lease.txt").click()
    expect(inspector(page)).to_contain_text(FILES["lease.txt"])
    assert_accessible(page)
    press(page, "Files")
    follow(page, "notes.txt")
    expect(page.get_by_text(FILES["notes.txt"])).to_be_visible()
    assert {call["key"] for call in stub.calls()} == {"Bearer house-key"}
    assert "lease.txt" in json.dumps(stub.calls()[0]["request"])
