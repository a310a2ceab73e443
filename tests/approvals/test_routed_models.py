from playwright.sync_api import expect

from tests.support.teams import task, team


def test_a_reviewer_sees_the_model_that_routing_will_really_use(page, server):
    settings = {"approvals": {"plan": True}, "modelRouting": [{"match": {"leaf": True}, "route": {"model": "dear"}}]}
    tasks = [task("First", assignee="writer"), task("Last", "First", assignee="writer")]
    run = server.run({"team": team(orchestrator=settings), "tasks": tasks})
    [request] = server.api.get("/approvals", params={"run": run["id"]}).json()["items"]
    page.goto(f"/inbox/{request['id']}")
    expect(page.locator("#task-first")).to_contain_text("openai / writer")
    expect(page.locator("#task-last")).to_contain_text("openai / dear")
