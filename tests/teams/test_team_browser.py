from playwright.sync_api import expect

from tests.support.teams import team


def saved_team(server, **fields):
    return server.api.post("/teams", json=team(**fields)).raise_for_status().json()["name"]


def definition(server, name):
    return server.api.get(f"/teams/{name}").json()["definition"]


def test_a_team_is_created_and_given_an_agent_whose_tools_show_as_they_are_chosen(page, server):
    name = team()["name"]
    page.goto("/teams")
    page.get_by_role("link", name="New team").click()
    page.get_by_label("code-review").check()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Provider").select_option("openai")
    page.get_by_label("Model").fill("mock-model")
    page.get_by_role("button", name="Create team").click()

    page.get_by_role("link", name="Add an agent").click()
    tools = page.locator("#effective-tools")
    expect(tools).to_contain_text("file_read")
    page.get_by_label("Tool preset").select_option("full")
    expect(tools).to_contain_text("bash (needs approval)")
    page.get_by_text("Tool limits").click()
    page.get_by_role("group", name="Denied tools").get_by_label("bash").check()
    expect(tools).not_to_contain_text("bash")
    page.get_by_label("Name", exact=True).fill("fixer")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.get_by_role("link", name="Evals").click(no_wait_after=True)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("article", name="fixer")).to_contain_text("file_edit")
    added = {"name": "fixer", "toolPreset": "full", "disallowedTools": ["bash"]}
    assert definition(server, name)["team"]["agents"][-1] == added
    assert asked == ["beforeunload"], "Leaving asks first, and saving does not"


def test_routing_rules_and_judges_are_built_without_leaving_the_page(page, server):
    name = saved_team(server)
    page.goto(f"/teams/{name}/settings/routing")
    page.get_by_role("button", name="Add a rule").click()
    rule = page.get_by_role("group", name="Rule 1")
    rule.get_by_label("Phase").select_option("synthesis")
    rule.get_by_label("Model").fill("big")
    rule.get_by_role("button", name="Add a fallback").click()
    rule.get_by_role("group", name="Fallback 1").get_by_label("Model").fill("small")
    page.get_by_label("Required order").press("Control+Enter")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()

    page.get_by_role("link", name="Quality").click()
    page.get_by_label("Verification").select_option("On")
    page.get_by_role("button", name="Add a judge").click()
    page.get_by_role("group", name="Judge 1").get_by_label("An agent", exact=True).select_option("writer")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved as version 3")).to_be_visible()
    assert definition(server, name)["orchestrator"] == {
        "modelRouting": [
            {"match": {"phase": "synthesis"}, "route": {"model": "big", "fallback": [{"model": "small"}]}}
        ],
        "verify": {"judges": ["writer"]},
    }
    page.get_by_role("link", name="Versions").click()
    expect(page.locator(".diff")).to_contain_text("judges")
