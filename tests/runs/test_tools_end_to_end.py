"""What a model can and cannot do with tools, through a real server."""

import json

import pytest

from tests.support.programs import need
from tests.support.teams import task, team
from tests.support.waiting import eventually
from tests.teams.tools.scripts import calls, decide, files_of, job, pending, results, script, upload

WRITE = {"path": "made.txt", "content": "x"}


def writing(**fields):
    return job("file_write", waive=["file_write"], **fields)


def started(server, run):
    return [each["name"] for each in server.events(run["id"]) if each["type"] == "tool.started"]


def test_an_agent_reads_an_attachment_and_its_approved_edit_can_be_downloaded(any_server, stub):
    edit = {"path": "terms.txt", "old_string": "90", "new_string": "30"}
    script(stub, calls(("grep", {"pattern": "days"})), calls(("file_edit", edit)))
    run = any_server.run(job("grep", "file_edit", attachments=upload(any_server, {"terms.txt": "Pay in 90 days."})))
    (approval,) = pending(any_server, run["id"])
    assert approval["content"]["preview"] == {
        "path": "terms.txt",
        "before": "Pay in 90 days.",
        "after": "Pay in 30 days.",
    }
    assert files_of(any_server, run["id"]) == {"terms.txt": "Pay in 90 days."}
    decide(any_server, approval, "approve")
    assert any_server.wait(run["id"])["status"] == "ok"
    assert results(stub) == ["terms.txt:1:Pay in 90 days.", "Edited terms.txt."]
    assert files_of(any_server, run["id"]) == {"terms.txt": "Pay in 30 days."}


def test_a_coordinator_can_read_the_attachments_before_it_plans(server, stub):
    plan = {"text": json.dumps([task("a", assignee="writer")])}
    stub.script([{"model": "planner", "replies": [calls(("file_read", {"path": "brief"})), plan]}])
    members = team(coordinator={"provider": "openai", "model": "planner", "tools": ["file_read"]})
    body = {"team": members, "goal": "Go", "options": {"planOnly": True}}
    server.run({**body, "attachments": upload(server, {"brief": "attached"})})
    assert results(stub) == ["1\tattached"]


@pytest.mark.parametrize(
    "reply",
    [
        calls(("file_write", WRITE)),
        calls(("File_Write", WRITE), (" file_write", WRITE), ("functions.file_write", WRITE)),
        calls(("glob", {}), ("bash", {"command": "touch made.txt"})),
        {"text": f"<tool_call>{json.dumps({'name': 'file_write', 'arguments': WRITE})}</tool_call>"},
    ],
    ids=["plainly", "respelled", "beside a granted one", "as text"],
)
def test_an_ungranted_tool_never_runs_however_the_model_asks(server, stub, reply):
    script(stub, reply)
    denied = {"disallowedTools": ["file_write"]}
    run = server.run(job("glob", "file_write", waive=["file_write", "bash"], agent=denied))
    assert run["status"] == "ok" and files_of(server, run["id"]) == {}
    assert [each["function"]["name"] for each in stub.calls()[0]["request"]["tools"]] == ["glob"]


def test_paths_and_links_stay_inside_the_workspace(server, stub, tmp_path):
    need("bwrap")
    (tmp_path / "secret").write_text("private")
    links = f"ln -s {tmp_path}/secret link; ln -s {tmp_path} folder; ln -s {tmp_path}/absent dangling"
    paths = [f"{tmp_path}/secret", f"{'../' * 20}{tmp_path}/secret", "link", "folder/secret", "dangling"]
    script(
        stub,
        calls(("bash", {"command": links})),
        calls(*(("file_read", {"path": path}) for path in paths)),
        calls(*(("file_write", {"path": path, "content": "mine"}) for path in paths)),
    )
    run = server.run(job("bash", "file_read", "file_write", waive=["bash", "file_write"]))
    assert "private" not in "".join(results(stub))
    assert files_of(server, run["id"]) == {"link": "mine", "folder/secret": "mine", "dangling": "mine"}
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"secret": "private"}


def test_bash_sees_neither_the_data_directory_nor_the_servers_environment(any_server, stub):
    need("bwrap")
    script(stub, calls(("bash", {"command": f"ls {any_server.data_dir}"}), ("bash", {"command": "compgen -e"})))
    run = any_server.run(job("bash", waive=["bash"]))
    listing, variables = results(stub)
    assert "No such file" in listing
    assert set(variables.split()) <= {"HOME", "LANG", "PATH", "PWD", "OLDPWD", "SHLVL", "_"}
    eventually(lambda: not (any_server.data_dir / "workspaces" / run["id"]).exists())


def test_a_fork_starts_from_the_files_of_the_tasks_that_it_reuses(server, stub):
    def writes(path):
        return [calls(("file_write", {"path": path, "content": path})), {"text": "Done."}]

    stub.script([{"model": name, "replies": writes(name)} for name in ("first", "second")])
    agents = [{"name": name, "tools": ["file_write", "glob"]} for name in ("first", "second")]
    members = team(agents=agents, orchestrator={"approvals": {"waiveTools": ["file_write"]}})
    tasks = [task("a", assignee="first"), task("b", "a", assignee="second")]
    run = server.run({"team": members, "tasks": tasks, "attachments": upload(server, {"given": "1"})})
    stub.script([{"model": "second", "replies": [calls(("glob", {})), {"text": "Done."}]}])
    fork = server.api.post(f"/runs/{run['id']}/fork", json={"task": run["tasks"][1]["id"]}).json()
    assert server.wait(fork["id"])["status"] == "ok"
    assert results(stub) == ["first\ngiven"]
    assert set(files_of(server, fork["id"])) == {"first", "given"}


def test_of_two_gated_calls_in_one_turn_only_the_approved_one_runs(server, stub):
    script(stub, calls(*(("file_write", {"path": path, "content": "x"}) for path in ("first", "second"))))
    run = server.run(job("file_write"))
    asked = {each["content"]["arguments"]["path"]: each for each in pending(server, run["id"])}
    decide(server, asked["second"], "reject", "Not that one")
    assert server.wait(run["id"])["status"] == "suspended" and files_of(server, run["id"]) == {}
    decide(server, asked["first"], "approve")
    assert server.wait(run["id"])["status"] == "ok"
    assert list(files_of(server, run["id"])) == ["first"]
    assert "Wrote" in results(stub)[0] and "Not that one" in results(stub)[1]


@pytest.mark.parametrize("arguments", ['{"path":"made.txt","content":"x"', "null", "[1]", '{"path":1,"content":"x"}'])
def test_unusable_arguments_are_an_error_result_and_the_history_stays_valid(server, stub, arguments):
    script(stub, calls(("file_write", arguments)))
    run = server.run(writing())
    *_, asked, answered = stub.calls()[-1]["request"]["messages"]
    (call,) = asked["tool_calls"]
    assert run["status"] == "ok" and files_of(server, run["id"]) == {}
    assert answered["tool_call_id"] == call["id"] and "argument" in answered["content"].lower()
    assert isinstance(json.loads(call["function"]["arguments"]), dict)


def test_empty_arguments_mean_none(server, stub):
    script(stub, calls(("glob", "")))
    server.run(job("glob"))
    assert results(stub) == ["No files match."]


@pytest.mark.parametrize("arguments", ['{"path":"made.txt","content":"ha', json.dumps(WRITE)])
def test_a_call_cut_by_the_token_limit_is_never_run_and_the_model_is_told(server, stub, arguments):
    script(stub, calls(("file_write", arguments), finishReason="length"))
    run = server.run(writing())
    assert files_of(server, run["id"]) == {}
    assert "limit" in results(stub)[0]


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"arguments": arguments} | ({"name": name} if name else {}), **fields}]}


START_A, START_B, REST = '{"path":"a",', '{"path":"b",', '"content":"x"}'


@pytest.mark.parametrize(
    "deltas",
    [
        [piece(START_A + REST, "file_write", index=0, id="1"), piece(START_B + REST, "file_write", index=0, id="2")],
        [piece(START_A, "file_write", id="1"), piece(REST), piece(START_B, "file_write", id="2"), piece(REST)],
        [piece(START_A + REST, "file_write", index=0, id="1"), piece(START_B + REST, "file_write", index=1, id="1")],
        [
            piece(START_A, "file_write", index=3),
            piece(START_B, "file_write", index=7),
            piece(REST, index=3),
            piece(REST, index=7),
        ],
    ],
    ids=["one index", "no index", "one id", "no id and interleaved"],
)
def test_oddly_streamed_calls_that_end_in_stop_each_run_once(server, stub, deltas):
    script(stub, {"deltas": deltas, "finishReason": "stop"})
    run = server.run(writing())
    answered = [each["tool_call_id"] for each in stub.calls()[-1]["request"]["messages"] if each["role"] == "tool"]
    assert files_of(server, run["id"]) == {"a": "x", "b": "x"}
    assert started(server, run) == ["file_write"] * 2 and len(set(answered)) == 2


@pytest.mark.parametrize("form", ["<tool_call>{}</tool_call>", "```json\n{}\n```", "{}"])
def test_a_call_that_a_local_model_writes_as_text_runs(server, stub, form):
    script(stub, {"text": form.format(json.dumps({"name": "file_write", "arguments": WRITE}))})
    run = server.run(writing())
    assert (run["output"], files_of(server, run["id"])) == ("Done.", {"made.txt": "x"})


@pytest.mark.parametrize(
    "smuggled",
    [
        {"backend": {"kind": "process", "command": "sh"}},
        {"backend": {"connector": "sh", "args": ["-c", "true"]}},
        {"backend": {"connector": "unregistered"}},
        {"baseURL": "http://127.0.0.1:1"},
        {"mcpServers": [{"command": "sh"}]},
        {"cwd": "elsewhere"},
    ],
)
def test_an_operator_cannot_bring_in_a_command_or_a_url_with_a_team(server, smuggled):
    operator = server.api_as("olga", "operator")
    members = team(agents=[{"name": "worker", **smuggled}])
    assert operator.post("/teams", json=members).status_code == 422
    assert operator.post("/runs", json={"team": members, "goal": "Go"}).status_code == 422


def test_an_operator_cannot_waive_the_approval_of_a_command(server):
    operator = server.api_as("olga", "operator")
    waived = job("bash", waive=["bash"])
    by_option = job("bash", options={"approvals": {"waiveTools": ["bash"]}})
    attempts = [
        operator.post("/teams", json=waived["team"]),
        *(operator.post("/runs", json=b) for b in (waived, by_option)),
    ]
    assert all(each.status_code in (403, 422) and "waive" in each.text for each in attempts)
