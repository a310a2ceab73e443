import pytest

from tests.support.engine import calls_tool, says
from tests.support.teams import task, team

CHAIN = [task(f"T{n}", *([f"T{n - 1}"] if n else [])) for n in range(10)]
DIAMOND = [task("A"), task("B", "A"), task("C", "A"), task("D", "B", "C")]


def fork(server, run, **change):
    response = server.api.post(f"/runs/{run['id']}/fork", json=change)
    assert response.status_code == 202, response.text
    return server.wait(response.json()["id"])


def reused(run):
    return [each["id"] for each in run["tasks"] if each["reused"]]


def prompts(stub):
    return [call["request"]["messages"][-1]["content"] for call in stub.calls()]


def test_forking_the_last_of_ten_tasks_makes_one_call_and_a_replay_none(any_server, stub):
    run = any_server.run({"team": team(), "tasks": CHAIN})
    stub.script([says("", "Changed.")])
    forked = fork(any_server, run, task="t9", description="Do it differently.")
    assert (forked["output"], len(reused(forked)), forked["usage"]["inputTokens"]) == ("Changed.", 9, 100)
    replay = any_server.wait(any_server.api.post(f"/runs/{forked['id']}/replay").json()["id"])
    assert (replay["status"], replay["output"], replay["usage"]["inputTokens"]) == ("ok", "Changed.", 0)
    assert ["Do it differently." in prompt for prompt in prompts(stub)] == [True]


def test_the_preview_names_what_then_runs_again(server, stub):
    run = server.run({"team": team(), "tasks": DIAMOND})
    preview = server.api.post(f"/runs/{run['id']}/fork/preview", json={"task": "b"}).json()
    assert preview == {"rerun": ["b", "d"], "reuse": ["a", "c"]}
    assert reused(fork(server, run, task="b")) == ["a", "c"]


def test_a_replaced_output_reaches_dependents_without_running_the_task(server, stub):
    run = server.run({"team": team(), "tasks": DIAMOND})
    stub.script([])
    forked = fork(server, run, task="b", output="Typed in.")
    assert (forked["tasks"][1]["output"], ["Typed in." in prompt for prompt in prompts(stub)]) == ("Typed in.", [True])


def test_a_fork_can_change_the_agent_and_the_model(server, stub):
    run = server.run({"team": team(), "tasks": [task("A", assignee="researcher")]})
    stub.script([])
    forked = fork(server, run, task="a", assignee="writer", model="bigger")
    assert (forked["tasks"][0]["assignee"], stub.calls()[0]["request"]["model"]) == ("writer", "bigger")


@pytest.mark.parametrize("ending", ["error", "budget_exhausted"])
def test_retrying_what_failed_reuses_what_completed(server, stub, ending):
    stub.script([says("", {"status": 400}, when="Task: T2")] if ending == "error" else [])
    options = {"maxTokenBudget": 299} if ending == "budget_exhausted" else {}
    run = server.run({"team": team(), "tasks": CHAIN[:3], "options": options})
    stub.script([])
    retried = server.wait(server.api.post(f"/runs/{run['id']}/fork").json()["id"])
    assert (run["status"], retried["status"], reused(retried), stub.count()) == (ending, "ok", ["t0", "t1"], 1)


def test_a_fork_of_a_team_goal_synthesises_again_without_planning(server, stub):
    stub.script([says("planner", DIAMOND, "First answer.", "Second answer.")])
    run = server.run({"team": team(coordinator={"model": "planner"}), "goal": "Go", "options": {"mode": "team"}})
    assert (fork(server, run, task="d")["output"], stub.count()) == ("Second answer.", 6 + 2)


def test_on_the_latest_team_the_tasks_of_a_changed_agent_run_again(server):
    body = team()
    server.api.post("/teams", json=body)
    run = server.run({"team": body["name"], "tasks": [task("A", assignee="researcher"), task("B", assignee="writer")]})
    body["agents"][1]["systemPrompt"] = "Be brief."
    server.api.post("/teams", json=body)
    assert reused(fork(server, run, latestTeam=True)) == ["a"]


def test_a_task_that_read_an_invalid_file_runs_again_in_a_rebuilt_workspace(server, stub):
    def script(content):
        writes = [("Early", "early.txt", "kept"), ("Draft", "draft.txt", content)]
        rules = [says("", calls_tool("file_write", path=p, content=c), "Done", when=f"Task: {t}") for t, p, c in writes]
        waits = {"delayMs": 500}
        reads = [("Late", "draft.txt"), ("Aside", "early.txt")]
        stub.script(
            [*rules, *(says("", calls_tool("file_read", path=p) | waits, "Done", when=f"Task: {t}") for t, p in reads)]
        )

    script("old")
    agents = [{"name": "clerk", "toolPreset": "readwrite"}]
    settings = {"maxConcurrency": 1, "schedulingStrategy": "round-robin", "approvals": {"waiveTools": ["file_write"]}}
    run = server.run(
        {
            "team": team(agents=agents, orchestrator=settings),
            "tasks": list(map(task, ["Early", "Draft", "Late", "Aside"])),
        }
    )
    script("new")
    forked = fork(server, run, task="draft")
    assert (reused(forked), "new" in prompts(stub)[-1]) == (["early", "aside"], True)
    script("new")
    assert (reused(fork(server, run, task="aside")), "kept" in prompts(stub)[-1]) == (["early", "draft", "late"], True)


def test_a_task_that_read_all_of_memory_runs_again_too(server):
    tasks = [task("A"), task("B"), task("C", "B", memoryScope="all")]
    run = server.run(
        {"team": team(), "tasks": tasks, "options": {"maxConcurrency": 1, "schedulingStrategy": "round-robin"}}
    )
    assert reused(fork(server, run, task="a")) == ["b"]


def test_approvals_never_carry_over_to_work_that_runs_again(server):
    def approve_all(run):
        asked = 0
        while run["status"] == "suspended":
            [request] = server.api.get("/approvals", params={"run": run["id"], "status": "pending"}).json()["items"]
            decision = {"decision": "approve", "requestHash": request["requestHash"]}
            server.api.post(f"/approvals/{request['id']}/decision", json=decision).raise_for_status()
            run, asked = server.wait(run["id"]), asked + 1
        return run, asked

    run, asked = approve_all(server.run({"team": team(), "tasks": CHAIN[:2], "options": {"approvals": {"task": True}}}))
    forked, asked_again = approve_all(fork(server, run, task="t1"))
    assert (asked, asked_again, forked["status"]) == (2, 1, "ok")


@pytest.mark.parametrize(
    ("change", "status", "named"),
    [
        ({"task": "nope"}, 422, "nope"),
        ({"output": "x"}, 422, "task"),
        ({"task": "a", "provider": "ghost"}, 422, "ghost"),
        ({}, 409, "completed"),
    ],
)
def test_a_fork_that_makes_no_sense_is_refused(server, change, status, named):
    run = server.run({"team": team(), "tasks": [task("A")]})
    response = server.api.post(f"/runs/{run['id']}/fork", json=change)
    assert (response.status_code, named in response.json()["error"]["message"]) == (status, True)


def test_on_the_latest_team_a_run_keeps_its_own_options(server):
    body = team()
    server.api.post("/teams", json=body)
    options = {"approvals": {"task": {"priorities": ["high"]}}}
    run = server.run({"team": body["name"], "tasks": [task("A", priority="high")], "options": options})
    server.api.post(f"/runs/{run['id']}/cancel")
    assert fork(server, server.wait(run["id"]), latestTeam=True)["status"] == "suspended"
