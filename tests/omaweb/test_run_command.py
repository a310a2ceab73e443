import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.services import free_port
from tests.support.teams import task, team
from tests.support.waiting import eventually
from tests.teams.tools.peers import scripted_agent

FILES = Path(__file__).parents[1] / "vectors/files"
PLANNED = json.dumps([task("Research", assignee="researcher"), task("Write", "Research", assignee="writer")])
HOSTILE = "[bold]x[/nope] \x1b]0;title\x07"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write


def saved_team(server, **fields):
    return server.api.post("/teams", json=team(**fields)).raise_for_status().json()["name"]


def says(model, *texts):
    return {"model": model, "replies": [{"text": text} for text in texts]}


@contextmanager
def running(server, *args, stderr=subprocess.PIPE):
    env = {**server.env, "OMAWEB_URL": server.url, "OMAWEB_TOKEN": server.credentials("admin")[0], "TERM": "xterm"}
    command = [sys.executable, "-m", "omaweb", "run", *map(str, args)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_goal_prints_only_its_answer_on_standard_output(server, stub):
    stub.script([says("writer", "Paris")])
    result = server.command("run", "-", "--team", saved_team(server), "--agent", "writer", input="Capital of France?")
    assert (result.returncode, result.stdout) == (0, "Paris\n")
    assert f"{server.url}/runs/" in result.stderr
    assert "Succeeded" in result.stderr
    assert "Capital of France?" in json.dumps(stub.calls())


@pytest.mark.parametrize(
    "args",
    [
        [FILES / "tasks.json"],
        ["--file", FILES / "tasks.json", "--team", FILES / "team.json"],
        [FILES / "plan.json", "--team", FILES / "team.json"],
    ],
)
def test_the_sample_files_run_unchanged(server, stub, args):
    stub.script([says("mock-model", "A", "B", "The notes")])
    result = server.command("run", *args)
    assert (result.returncode, result.stdout) == (0, "The notes\n"), result.stderr
    assert "✓ Write notes (writer" in result.stderr


def test_json_has_open_multi_agents_shape_with_the_run_id_and_status(server, stub, write):
    read = {"toolCalls": [{"name": "file_read", "arguments": '{"path": "facts.txt"}'}]}
    researcher = {"model": "researcher", "replies": [read, {"text": "Found"}]}
    stub.script([says("planner", PLANNED, "The answer"), researcher, says("writer", "Written")])
    name = saved_team(server, agents=[{"name": "researcher", "tools": ["file_read"]}, "writer"])
    result = server.command(
        *("run", "Report", "--team", name, "--mode", "team", "--json", "--quiet", "--meta", "ticket=7"),
        *("--coordinator", write("coordinator.yaml", "model: planner"), "--attach", write("facts.txt", "42 geese")),
    )
    assert (result.returncode, result.stderr) == (0, "")
    printed = json.loads(result.stdout)
    assert (printed["command"], printed["success"], printed["status"], printed["goal"]) == ("run", True, "ok", "Report")
    agents = printed["agentResults"]
    outputs = {name: each["output"] for name, each in agents.items()}
    assert outputs == {"coordinator": "The answer", "researcher": "Found", "writer": "Written"}
    (call,) = printed["taskResults"][printed["tasks"][0]["id"]]["toolCalls"]
    assert (call["toolName"], call["input"]) == ("file_read", {"path": "facts.txt"})
    assert "42 geese" in call["output"]
    spent = sum(each["tokenUsage"]["input_tokens"] for each in agents.values())
    assert spent == printed["totalTokenUsage"]["input_tokens"] > 0
    assert server.api.get(f"/runs/{printed['runId']}").json()["metadata"] == {"ticket": "7"}


def test_an_acp_agent_s_own_tool_calls_are_followed_and_listed(server):
    server.api.post("/connectors", json=scripted_agent("from-the-command")).raise_for_status()
    name = saved_team(server, agents=[{"name": "coder", "backend": {"connector": "from-the-command"}}])
    call = {"sessionUpdate": "tool_call", "toolCallId": "a", "title": "Read", "status": "completed"}
    reply = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Done"}}
    script = json.dumps([{"update": call}, {"update": reply}])
    result = server.command("run", script, "--team", name, "--agent", "coder", "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["agentResults"]["coder"]["toolCalls"][0]["toolName"] == "Read"


def test_a_printed_plan_runs_without_the_coordinator(server, stub, write):
    stub.script([says("planner", PLANNED), says("writer", "Written")])
    name = saved_team(server, coordinator={"model": "planner"})
    plan = server.command("run", "Report", "--team", name, "--plan-only").stdout
    assert len(stub.calls()) == 1
    assert server.command("run", write("plan.json", plan), "--team", name).stdout == "Written\n"
    assert [call["request"]["model"] for call in stub.calls()] == ["planner", "researcher", "writer"]


def test_a_saved_plan_runs_once_for_one_idempotency_key(server, stub):
    name = saved_team(server)
    server.api.post("/plans", json={"name": f"{name} #1?", "team": name, "tasks": [task("A")]}).raise_for_status()
    args = ("run", "--plan", f"{name} #1?", "--idempotency-key", name)
    run_id = server.command(*args, "--detach").stdout.strip()
    assert json.loads(server.command(*args, "--json").stdout)["runId"] == run_id
    assert len(stub.calls()) == 1


def test_settings_from_a_file_and_from_flags_reach_the_run(server, write):
    tasks = write("tasks.json", {"team": team(), "tasks": [task("A"), task("B", "A")]})
    for settings in (["--orchestrator", write("o.json", {"maxTokenBudget": 1})], ["--set", "maxTokenBudget=1"]):
        result = server.command("run", tasks, *settings, "--json")
        assert (result.returncode, json.loads(result.stdout)["status"]) == (1, "budget_exhausted")


def test_a_failed_run_exits_1_and_names_the_cause(server, stub, write):
    stub.script([{"replies": [{"status": 400, "error": {"message": "No such model"}}]}])
    result = server.command("run", write("t.json", {"team": team(), "tasks": [task("A"), task("B", "A")]}), "--json")
    assert result.returncode == 1
    assert "No such model" in result.stderr
    assert [each["success"] for each in json.loads(result.stdout)["taskResults"].values()] == [False, False]


@pytest.mark.parametrize(
    ("args", "kind", "cause"),
    [
        ([], "usage", "Give a goal"),
        (["Hi"], "usage", "--team"),
        (["Hi", "--mode", "both"], "usage", "--mode"),
        (["Hi", "--team", "x", "--meta", "oops"], "usage", "KEY=VALUE"),
        (["missing.json", "--team", "x"], "io", "Cannot read missing.json"),
        ([FILES / "evalset.json"], "validation", "neither a plan nor a tasks file"),
        (["Hi", "--team", "nobody"], "validation", "nobody"),
        ([FILES / "tasks.json", "--set", "maxConcurency=1"], "validation", "maxConcurency"),
        ([FILES / "tasks.json", "--token", "wrong"], "validation", "does not accept this token"),
    ],
)
def test_what_is_refused_exits_2_and_says_why(server, stub, args, kind, cause):
    result = server.command("run", *args, "--json")
    assert (result.returncode, json.loads(result.stdout)["error"]["kind"]) == (2, kind)
    assert cause in result.stderr
    assert not stub.calls()


def test_no_server_exits_3(server):
    result = server.command("run", FILES / "tasks.json", "--url", f"http://127.0.0.1:{free_port()}")
    assert (result.returncode, result.stdout) == (3, "")
    assert "Cannot reach omaweb" in result.stderr


def test_a_terminal_shows_live_progress_that_model_text_cannot_control(server, stub, write):
    stub.script([{"replies": [{"text": HOSTILE, "delayMs": 1500}]}])
    screen, terminal = pty.openpty()
    with running(server, write("t.json", {"team": team(), "tasks": [task(HOSTILE)]}), stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 65536):
                shown += chunk
        os.close(screen)
        assert process.stdout.read() == "[bold]x[/nope] \ufffd]0;title\ufffd\n"
    assert b"0/1 tasks" in shown
    assert b"[bold]x[/nope]" in shown
    assert b"\x1b]" not in shown


def test_it_says_where_an_approval_waits_and_goes_on_after_it(server, write):
    tasks = write("t.json", {"team": team(), "tasks": [task("A")], "options": {"approvals": {"plan": True}}})
    with running(server, tasks, "--quiet") as process:
        line = process.stderr.readline()
        assert line.startswith(f"Waiting for approval (plan): {server.url}/inbox/")
        approval = server.api.get(f"/approvals/{line.split('/')[-1].strip()}").json()
        decision = {"decision": "approve", "requestHash": approval["requestHash"]}
        server.api.post(f"/approvals/{approval['id']}/decision", json=decision).raise_for_status()
        assert process.wait(60) == 0


def test_ctrl_c_cancels_the_run(server, stub):
    with running(server, "Hi [[sleep 60000]]", "--team", saved_team(server), "--json") as process:
        eventually(stub.calls)
        process.send_signal(signal.SIGINT)
        printed = json.loads(process.communicate(timeout=50)[0])
    assert (process.returncode, printed["status"]) == (1, "cancelled")


def test_it_follows_a_run_through_a_crash_of_the_server(make_server, stub):
    server = make_server()
    stub.script([{"replies": [{"text": "Lost", "delayMs": 60_000}, {"text": "Back"}]}])
    with running(server, "Hi", "--team", saved_team(server)) as process:
        eventually(stub.calls)
        server.kill()
        server.start()
        assert process.communicate(timeout=90)[0] == "Back\n"
    assert server.sql("SELECT count(*) FROM runs_run") == [(1,)]
