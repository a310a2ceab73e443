import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.engine import says
from tests.support.programs import ROOT
from tests.support.teams import task, team
from tests.support.waiting import eventually

FILES = ROOT / "tests/vectors/files"
HANGS = task("Hangs", description="[[sleep 60000]]")


def saved(server, **fields):
    body = team(**fields)
    server.api.post("/teams", json=body).raise_for_status()
    return body["name"]


def refusal(response, status=422):
    assert response.status_code == status, response.text
    return response.json()["error"]


def test_a_goal_for_the_team_and_a_goal_for_one_agent(any_server, stub):
    stub.script([says("planner", [task("A"), task("B", "A")], "The answer."), says("writer", "Alone.", when="Greet")])
    name = saved(any_server, coordinator={"model": "planner"})
    run = any_server.run({"team": name, "goal": "First do A, then do B.", "metadata": {"ticket": 7}})
    assert (run["status"], run["output"], run["error"], run["metadata"]) == ("ok", "The answer.", None, {"ticket": 7})
    assert (run["routingDecision"]["mode"], run["usage"]["inputTokens"], run["usage"]["cost"]) == ("team", 400, None)
    assert [(each["id"], each["dependsOn"]) for each in run["tasks"]] == [("a", []), ("b", ["a"])]
    assert sorted(each for agent in run["agents"].values() for each in agent["tasks"]) == ["a", "b"]
    alone = any_server.run({"team": name, "goal": "Greet me", "agent": "Writer"})
    assert (alone["output"], alone["routingDecision"]["mode"]) == ("Alone.", "single")


def test_an_upstream_tasks_file_is_a_valid_body(server):
    run = server.run(json.loads((FILES / "tasks.json").read_text()))
    assert (run["status"], run["tasks"][0]["metadata"], run["tasks"][2]["role"]) == ("ok", {"release": "2.4"}, "author")


def test_a_plan_runs_and_exports_with_the_same_ids_and_no_coordinator(server, stub):
    plan = json.loads((FILES / "plan.json").read_text())
    run = server.run({"team": json.loads((FILES / "team.json").read_text()), "plan": plan})
    assert ([each["id"] for each in run["tasks"]], stub.count()) == (["features", "fixes", "notes"], 3)
    assert server.api.get(f"/runs/{run['id']}/plan").json() == plan


def test_an_invalid_task_list_is_refused_at_once_with_every_fault(server):
    tasks = [task("A", "B"), task("B", "A"), task("a", "Z"), task("C", requires={"requiredTools": ["bash"]})]
    tasks.append(task("D", assignee="writer", requires={"requiredCapabilities": ["sql"]}, verify={"judges": ["ghost"]}))
    error = refusal(server.api.post("/runs", json={"team": team(), "tasks": tasks}))
    codes = {issue["code"] for issue in error["issues"]}
    assert codes >= {"DUPLICATE_TITLE", "UNKNOWN_DEPENDENCY", "NO_ELIGIBLE_AGENT", "ASSIGNEE_REQUIREMENTS_MISMATCH"}
    assert "ghost" in error["message"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"goal": "Hi", "gaol": 1}, "gaol"),
        ({"goal": "  "}, "goal"),
        ({}, "goal"),
        ({"goal": "Hi", "agent": "ghost"}, "ghost"),
        ({"goal": "Hi", "options": {"maxConcurrency": 0}}, "maxConcurrency"),
        ({"goal": "Hi", "options": {"maxCostBudget": 1}}, "price"),
        ({"goal": "Hi", "options": {"approvals": {"task": True, "round": True}}}, "not both"),
        ({"goal": "Hi", "orchestrator": {"defaultApiKey": "x"}}, "provider"),
        ({"plan": {"version": 2, "tasks": []}}, "version"),
        ({"tasks": [task("A", metadata={"api_key": "x"})]}, "api_key"),
    ],
)
def test_a_bad_request_names_its_cause(server, body, named):
    assert named in refusal(server.api.post("/runs", json={"team": team(), **body}))["message"]


def test_options_tighten_a_teams_limits_and_never_loosen_them(server):
    name = saved(server, orchestrator={"approvals": {"plan": True}, "maxTokenBudget": 5000})
    for looser in ({"approvals": {"plan": False}}, {"approvals": {"waiveTools": ["bash"]}}, {"maxTokenBudget": 5001}):
        for place in ("options", "orchestrator"):
            assert (
                "tighten"
                in refusal(server.api.post("/runs", json={"team": name, "goal": "Hi", place: looser}))["message"]
            )
    tighter = {"approvals": {"quorum": 2}, "maxTokenBudget": 10}
    assert server.run({"team": name, "tasks": [task("A")], "options": tighter})["status"] == "suspended"


def test_an_inline_team_keeps_the_restrictions_of_the_saved_team_of_its_name(server):
    name = saved(server, orchestrator={"approvals": {"plan": True}})
    assert server.run({"team": team(name), "tasks": [task("A")]})["status"] == "suspended"


def test_only_an_admin_waives_a_tool_in_an_inline_team(server):
    body = {"team": team(), "goal": "Hi", "orchestrator": {"approvals": {"waiveTools": ["bash"]}}}
    refusal(server.api_as("olive", "operator").post("/runs", json=body), 403)


def test_a_runs_egress_policy_intersects_with_the_teams(server, stub):
    run = server.run({"team": team(), "goal": "Hi", "options": {"egressPolicy": {"mode": "allowlist"}}})
    assert (run["error"]["code"], stub.count()) == ("EGRESS_POLICY_DENIED", 0)


def test_editing_a_team_never_changes_a_run(server, stub):
    name = saved(server, agents=["writer"])
    run_id = server.start_run({"team": name, "tasks": [task("A", description="[[sleep 700]]"), task("B", "A")]})
    server.api.post("/teams", json=team(name, [{"name": "writer", "model": "newer"}])).raise_for_status()
    server.wait(run_id)
    assert [call["request"]["model"] for call in stub.calls()] == ["writer", "writer"]


def test_an_idempotency_key_starts_one_run_however_many_ask_at_once(any_server):
    body, headers = {"team": team(), "goal": "Hi"}, {"Idempotency-Key": secrets.token_hex()}
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: any_server.api.post("/runs", json=body, headers=headers), range(8)))
    [run_id] = {answer.raise_for_status().json()["id"] for answer in answers}
    refusal(any_server.api.post("/runs", json={**body, "goal": "Bye"}, headers=headers), 409)
    any_server.wait(run_id)


def test_cancelling_ends_a_running_run_and_a_wait_ends_when_its_time_is_up(any_server, stub):
    run_id = any_server.start_run({"team": team(), "tasks": [HANGS, task("Next", "Hangs")]})
    eventually(stub.count)
    assert any_server.api.get(f"/runs/{run_id}?wait=0.2").json()["status"] == "running"
    assert any_server.api.post(f"/runs/{run_id}/cancel").status_code == 202
    run = any_server.wait(run_id)
    assert (run["status"], [each["status"] for each in run["tasks"]]) == ("cancelled", ["failed", "skipped"])


def test_the_run_goes_on_when_its_client_disconnects(server):
    run_id = server.start_run({"team": team(), "tasks": [task("A", description="[[sleep 600]]")]})
    with pytest.raises(httpx.TimeoutException):
        server.api.get(f"/runs/{run_id}?wait=60", timeout=0.05)
    assert server.wait(run_id)["status"] == "ok"


def test_waiting_calls_hold_no_thread(server, stub):
    run_id = server.start_run({"team": team(), "tasks": [HANGS]})
    with ThreadPoolExecutor(40) as pool:
        waits = [pool.submit(server.wait, run_id) for _ in range(40)]
        eventually(stub.count)
        server.api.post(f"/runs/{run_id}/cancel", timeout=30).raise_for_status()
    assert {wait.result()["status"] for wait in waits} == {"cancelled"}


def test_events_come_in_order_and_in_pages(server):
    run = server.run({"team": team(), "tasks": [task("A")]})
    events = server.events(run["id"])
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["type"], events[-1]["type"]) == ("run.started", "run.finished")
    page = server.api.get(f"/runs/{run['id']}/events?after=2&limit=3").json()
    assert (page["items"], page["nextCursor"]) == (events[2:5], "5")
    assert "stub-key" not in json.dumps(events)


def test_nul_a_lone_surrogate_and_nan_are_stored_alike_on_both_databases(any_server, stub):
    stub.script([says("", {"text": '{"t": "a\\u0000b", "n": NaN, "s": "\ud800"}\0'})])
    agents = [{"name": "writer", "outputSchema": {"type": "object"}}]
    body = json.dumps({"team": team(agents=agents), "tasks": [task("A", description="x\0y\udc00z")]})
    started = any_server.api.post("/runs", content=body, headers={"Content-Type": "application/json"})
    [done] = any_server.wait(started.json()["id"])["tasks"]
    assert done["description"] == "x\ufffdy\ufffdz"
    assert done["structured"] == {"t": "a\ufffdb", "n": None, "s": "\ufffd"}


def test_a_body_sent_in_chunks_is_read(server):
    chunks = iter([json.dumps({"team": team(), "goal": "Hi"}).encode()])
    started = server.api.post("/runs", content=chunks, headers={"Content-Type": "application/json"})
    assert server.wait(started.json()["id"])["status"] == "ok"


def test_a_follow_up_is_a_linked_run_that_sees_the_goal_the_answer_and_the_files(server, stub):
    stub.script([says("", "Oslo.", "Bergen.")])
    attachments = server.api.post("/files", files={"files": ("map.txt", b"N")}).json()["attachments"]
    first = server.run({"team": team(), "goal": "Name a city", "attachments": attachments})
    second = server.wait(server.api.post(f"/runs/{first['id']}/follow-up", json={"goal": "Another?"}).json()["id"])
    assert (second["parent"], second["relation"], second["output"]) == (first["id"], "follow_up", "Bergen.")
    prompt = stub.calls()[1]["request"]["messages"][-1]["content"]
    assert all(part in prompt for part in ("Name a city", "Oslo.", "map.txt", "Another?"))


def test_runs_are_listed_newest_first_by_filter(server):
    name = saved(server)
    ids = [server.run({"team": name, "goal": "Hi"})["id"] for _ in range(3)]
    first = server.api.get("/runs", params={"team": name, "limit": 2}).json()
    rest = server.api.get("/runs", params={"team": name, "cursor": first["nextCursor"]}).json()
    assert [run["id"] for run in first["items"] + rest["items"]] == ids[::-1]


def test_an_external_agent_gets_hidden_files_from_admins_only_and_never_judges(server):
    server.api.post("/connectors", json={"name": "echoer", "kind": "process", "command": "cat"}).raise_for_status()
    coders = team(agents=["writer", {"name": "coder", "backend": {"connector": "echoer"}}])
    attachments = server.api.post("/files", files={"files": (".mcp.json", b"{}")}).json()["attachments"]
    body = {"team": coders, "goal": "Hi", "agent": "coder", "attachments": attachments}
    assert ".mcp.json" in refusal(server.api_as("olive", "operator").post("/runs", json=body), 403)["message"]
    assert server.run(body)["status"] == "ok"
    judged = {"team": coders, "tasks": [task("A", verify={"judges": ["coder"]})]}
    assert "external" in refusal(server.api.post("/runs", json=judged))["message"]
