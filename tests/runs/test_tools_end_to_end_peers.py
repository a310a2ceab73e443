"""Real MCP servers and external agents, and what a crash does to them."""

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import assert_accessible
from tests.support.programs import ROOT, need
from tests.support.teams import task, team
from tests.support.waiting import eventually
from tests.teams.tools import peers
from tests.teams.tools.scripts import calls, connect, decide, files_of, job, pending, results, script, upload


def external(connector, **fields):
    agent = {"name": "outsider", "backend": {"connector": connector}, **fields}
    return {"team": team(agents=[agent]), "goal": "Do the job.", "agent": "outsider"}


def test_real_mcp_servers_work_and_only_their_writes_need_approval(server, stub):
    connect(server, peers.everything())
    connect(server, peers.filesystem())
    script(
        stub,
        calls(("everything_get-sum", {"a": 2, "b": 3}), ("fs_read_text_file", {"path": "/workspace/in.txt"})),
        calls(("fs_write_file", {"path": "out.txt", "content": "five"})),
    )
    run = server.run(job("everything_get-sum", "fs_*", attachments=upload(server, {"in.txt": "attached"})))
    (approval,) = pending(server, run["id"])
    assert approval["content"]["tool"] == "fs_write_file"
    decide(server, approval, "approve")
    assert server.wait(run["id"])["status"] == "ok"
    assert results(stub)[:2] == ["The sum of 2 and 3 is 5.", "attached"]
    assert files_of(server, run["id"]) == {"in.txt": "attached", "out.txt": "five"}


def test_one_dag_mixes_a_model_a_process_and_an_acp_agent_that_asks_in_the_inbox(server, stub, page):
    connect(server, peers.shell("tr a-z A-Z | tee loud.md", "shouter"))
    connect(server, peers.example_agent())
    stub.script([{"model": "writer", "replies": [{"text": "a quiet draft"}]}])
    agents = ["writer", *({"name": name, "backend": {"connector": name}} for name in ("shouter", "example"))]
    tasks = [
        task("draft", assignee="writer"),
        task("shout", "draft", assignee="shouter"),
        task("apply", "shout", assignee="example"),
    ]
    run_id = server.start_run({"team": team(agents=agents), "tasks": tasks})
    (approval,) = eventually(lambda: pending(server, run_id))
    assert server.api.get(f"/runs/{run_id}").json()["status"] == "running"

    page.goto(f"/inbox/{approval['id']}")
    expect(page.get_by_text("Modifying critical configuration file").first).to_be_visible()
    page.get_by_role("button", name="Approve").first.click()
    run = server.wait(run_id)
    activity = [each["name"] for each in server.events(run_id) if each["type"] == "tool.started"]
    assert run["status"] == "ok" and "successfully updated the configuration" in run["output"]
    assert "A QUIET DRAFT" in run["tasks"][1]["output"]
    assert "Reading project files" in activity

    page.goto(f"/runs/{run_id}")
    page.locator("[data-tab=files]").click()
    page.get_by_role("link", name="loud.md", exact=True).click()
    expect(page.locator(".prose")).to_contain_text("A QUIET DRAFT")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "loud.md"


def test_an_acp_agent_hears_a_rejection_and_goes_on(server):
    connect(server, peers.example_agent())
    run_id = server.start_run(external("example"))
    decide(server, eventually(lambda: pending(server, run_id))[0], "reject")
    assert "skip the configuration update" in server.wait(run_id)["output"]


def test_cancelling_a_run_kills_its_agents_whole_tree(server, tmp_path):
    lock = tmp_path / "lock"
    connect(server, peers.shell(f"{peers.holding(lock)}; sleep 600", "sleeper"))
    run_id = server.start_run(external("sleeper"))
    eventually(lambda: peers.is_held(lock))
    server.api.post(f"/runs/{run_id}/cancel")
    assert server.wait(run_id)["status"] == "cancelled"
    eventually(lambda: not peers.is_held(lock))


@pytest.mark.parametrize("profile", ["embedded", "scaled"])
def test_a_killed_worker_leaves_no_child_and_repeats_no_consequential_call_unasked(
    make_server, stub, tmp_path, profile
):
    need("bwrap")
    server = make_server(profile, env={"OMAWEB_LEASE_SECONDS": "5"})
    starts, locks = tmp_path / "starts", [tmp_path / name for name in ("process", "acp", "mcp")]
    connect(server, peers.shell(f"echo >> {starts}; {peers.holding(locks[0])}; sleep 600", "process"))
    connect(server, peers.shell(f"{peers.holding(locks[1])}; sleep 600", "acp", "acp"))
    connect(server, peers.wrapped(peers.holding(locks[2]), peers.everything()))
    command = f"{peers.holding('lock')}; sleep 600"
    script(stub, calls(("bash", {"command": command, "timeout": 600_000})))
    shell_job = job("bash", "everything_echo", waive=["bash"])
    runs = [server.start_run(body) for body in (shell_job, external("process"), external("acp"))]
    locks.append(server.data_dir / "workspaces" / runs[0] / "lock")
    eventually(lambda: all(map(peers.is_held, locks)))

    server.kill()
    eventually(lambda: not any(map(peers.is_held, locks)))
    server.start()
    asked = [eventually(lambda run_id=run_id: pending(server, run_id))[0] for run_id in runs]
    assert [each["kind"] for each in asked] == ["recovery"] * 3
    assert starts.read_text() == "\n" and not peers.is_held(locks[3])

    decide(server, asked[0], "reject")
    decide(server, asked[1], "approve")
    decide(server, asked[2], "reject")
    assert server.wait(runs[0])["status"] == "ok" and "unknown" in results(stub)[0]
    eventually(lambda: starts.read_text() == "\n\n")
    assert server.wait(runs[2])["tasks"][0]["status"] == "failed"


def test_a_tool_that_outlasts_the_lease_runs_once(make_server, stub, tmp_path):
    lease_s, starts = 4, tmp_path / "starts"
    (tmp_path / "slow_tools.py").write_text(SLOW_TOOL.format(starts=str(starts), seconds=lease_s * 2.5))
    path = f"{ROOT}:{tmp_path}"
    env = {"OMAWEB_LEASE_SECONDS": str(lease_s), "OMAWEB_CUSTOM_TOOLS": "slow_tools", "PYTHONPATH": path}
    server = make_server("scaled", workers=2, env=env)
    script(stub, calls(("crunch", {})))
    run = server.run(job("crunch"))
    assert (run["status"], results(stub), starts.read_text()) == ("ok", ["crunched"], "started\n")
    assert [each["type"] for each in server.events(run["id"])].count("run.started") == 1


SLOW_TOOL = '''
import time
from teams.tools.definition import tool

@tool
def crunch() -> str:
    """Blocks for a long time."""
    with open({starts!r}, "a") as log:
        log.write("started\\n")
    time.sleep({seconds})
    return "crunched"
'''
