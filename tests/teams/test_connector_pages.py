from playwright.sync_api import expect

from tests.teams.tools import peers


def test_an_admin_adds_tests_and_deletes_an_mcp_server(page):
    server = peers.everything()
    page.goto("/settings/connectors")
    page.get_by_role("link", name="MCP server (command)").click()
    page.get_by_label("Name").fill("in the browser")
    page.get_by_label("Command").fill(server["command"])
    page.get_by_label("Arguments").fill(server["args"][0])
    page.get_by_label("Environment").fill("TOKEN=typed-secret")
    page.get_by_role("button", name="Add connector").click()
    expect(page.get_by_text("Use up to 32 letters")).to_be_visible()
    expect(page.get_by_label("Arguments")).to_have_value(server["args"][0])
    assert ["422" in each for each in page.errors] == [True]
    page.errors.clear()

    page.get_by_label("Name").fill("browsed")
    page.get_by_role("button", name="Add connector").click()
    expect(page.get_by_text("browsed_echo")).to_be_visible()
    expect(page.get_by_label("Environment")).to_have_value("TOKEN=")
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#test .callout.ok")).to_contain_text("It offers")

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted browsed.")).to_be_visible()


def test_a_failed_test_shows_the_servers_words_as_text(page, server):
    server.api.post("/connectors", json=peers.shell("echo '<b>no licence</b>' >&2", "unlicensed", "mcp-stdio"))
    page.goto("/settings/connectors/unlicensed")
    expect(page.get_by_text("No tools are known yet")).to_be_visible()
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#test .callout.error")).to_contain_text("<b>no licence</b>")
    server.api.delete("/connectors/unlicensed")
