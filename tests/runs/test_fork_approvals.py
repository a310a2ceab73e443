"""A fork hides nothing from a reviewer, a receipt or a newer team."""

import pytest
from playwright.sync_api import expect

from tests.support.engine import calls_tool, says
from tests.support.teams import task, team

CHAIN = [
    task("Write", assignee="writer"),
    task("Check", "Write", assignee="checker"),
    task("Post", "Check", assignee="poster"),
]


def fork(server, run, **change):
    return server.wait(server.api.post(f"/runs/{run['id']}/fork", json=change).raise_for_status().json()["id"])


def waiting_in(server, run):
    (request,) = server.api.get("/approvals", params={"run": run["id"], "status": "pending"}).json()["items"]
    return request


def decide(server, run, decision):
    request = waiting_in(server, run)
    body = {"decision": decision, "requestHash": request["requestHash"]}
    server.api.post(f"/approvals/{request['id']}/decision", json=body).raise_for_status()
    return server.wait(run["id"])


def test_a_typed_output_is_shown_to_the_reviewer_survives_a_retry_and_is_credited_to_no_agent(server, stub, page):
    desk = team(agents=["writer", "checker", "poster"], orchestrator={"approvals": {"plan": True}})
    run = decide(server, server.run({"team": desk, "tasks": CHAIN}), "approve")
    forked = fork(server, run, task="check", output="Looks <b>fine</b>")
    page.goto(f"/inbox/{waiting_in(server, forked)['id']}")
    expect(page.get_by_text("Looks <b>fine</b>")).to_be_visible()
    expect(page.locator("#task-write")).to_contain_text("its result is reused")
    expect(page.locator("#task-check")).to_contain_text("a person wrote its result")
    expect(page.locator("#task-post")).not_to_contain_text("Does not run")

    stub.script([])
    retried = decide(server, fork(server, decide(server, forked, "reject")), "approve")
    ((model, prompt),) = ((call["request"]["model"], call["request"]["messages"][-1]) for call in stub.calls())
    assert (model, "Looks <b>fine</b>" in prompt["content"]) == ("poster", True)
    assert server.api.get(f"/runs/{retried['id']}/receipt").json()["rolesExecuted"] == ["writer", "poster"]


@pytest.mark.parametrize(("changed", "rerun"), [("helper", ["lead"]), ("critic", ["judged"]), ("preset", ["judged"])])
def test_a_newer_team_runs_again_what_a_changed_delegate_judge_or_preset_had_a_part_in(server, stub, changed, rerun):
    agents = [{"name": "lead", "tools": ["delegate_to_agent"]}, {"name": "helper", "tools": []}, "critic", "plain"]
    server.api.post("/teams", json=(desk := team(agents=agents))).raise_for_status()
    delegates = calls_tool("delegate_to_agent", target_agent="helper", prompt="Help.")
    stub.script([says("lead", delegates, "Done"), says("critic", {"accept": True})])
    tasks = [task("Lead", assignee="lead"), task("Judged", assignee="plain", verify={"judges": ["critic"]})]
    run = server.run({"team": desk["name"], "tasks": tasks})

    desk["agents"] = [
        each | {"systemPrompt": "Be strict."} if each["name"] == changed else each for each in desk["agents"]
    ]
    desk["orchestrator"] = {"defaultToolPreset": "readonly"} if changed == "preset" else {}
    server.api.post("/teams", json=desk).raise_for_status()
    assert server.api.post(f"/runs/{run['id']}/fork/preview", json={"latestTeam": True}).json()["rerun"] == rerun
