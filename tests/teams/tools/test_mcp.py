import asyncio
import json
import socket
import subprocess
import sys

import pytest

from teams.policies import EgressPolicy
from teams.tools.connector import ConnectorSpec
from teams.tools.probe import probe
from teams.tools.types import ToolsUnavailable
from tests.support.services import free_port
from tests.support.waiting import eventually
from tests.support.wire_server import Answer, WireServer
from tests.teams.tools import peers


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def http_server():
    port = free_port()
    with subprocess.Popen([sys.executable, peers.HERE / "mcp_server.py", str(port)]) as process:
        try:
            eventually(lambda: listening(port))
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


async def test_server_everything_answers_with_only_the_listed_environment(bench, monkeypatch):
    monkeypatch.setenv("SERVER_SETTING", "of-the-server")
    await bench.connect({**peers.everything(), "env": {"COLOUR": "blue", "TOKEN": "very-secret-token"}})
    environment = json.loads((await bench.call("everything_get-env")).output)
    assert set(environment) == {"PATH", "HOME", "LANG", "COLOUR", "TOKEN"}
    assert (environment["COLOUR"], environment["TOKEN"]) == ("blue", "[redacted]")
    assert "5" in (await bench.call("everything_get-sum", a=2, b=3)).output
    assert "[An image of type image/png is not shown.]" in (await bench.call("everything_get-tiny-image")).output
    assert (await bench.call("everything_get-sum", a="two")).is_error
    assert not bench.workspace.root.exists()


async def test_server_filesystem_works_in_the_workspace_and_its_writes_are_recorded(bench):
    connector = await bench.connect(peers.filesystem())
    await bench.attach({"in.txt": "attached"})
    written = await bench.call("fs_write_file", path="/workspace/out.txt", content="/workspace/out.txt")
    assert (await bench.call("fs_read_text_file", path="in.txt")).output == "attached"
    assert (written.output, written.reads) == ("Successfully wrote to /workspace/out.txt", ["**"])
    assert written.writes == {"out.txt": bench.workspace.blobs.put([b"/workspace/out.txt"])}
    consequential = {each.name: each.consequential for each in connector.tools}
    assert consequential["fs_write_file"] and not consequential["fs_read_text_file"]


async def test_a_server_starts_once_when_first_granted_and_nothing_of_it_outlives_the_run(bench, tmp_path):
    starts, lock = tmp_path / "starts", tmp_path / "lock"
    await bench.connect(peers.wrapped(f"echo a banner | tee -a {starts}; {peers.holding(lock)}", peers.everything()))
    starts.unlink()
    await bench.tools("grep")
    assert not starts.exists()
    await asyncio.gather(*(bench.call("everything_echo", message="hi") for _ in range(3)))
    assert starts.read_text() == "a banner\n" and peers.is_held(lock)
    await bench.toolbox.aclose()
    assert not peers.is_held(lock)


async def test_a_call_that_takes_too_long_is_an_error_and_the_server_goes_on(bench):
    connector = await bench.connect(peers.everything())
    connector.request_timeout_ms = 200
    slow = await bench.call("everything_trigger-long-running-operation", duration=600, steps=1)
    assert slow.is_error and "timed out" in slow.output.lower()
    connector.request_timeout_ms = 60_000
    assert (await bench.call("everything_echo", message="hi")).output == "Echo: hi"


async def test_a_server_that_dies_fails_its_calls_and_starts_again_for_the_next(bench, tmp_path):
    await bench.connect(peers.wrapped(f"echo $$ > {tmp_path}/pid", peers.everything()))
    (echo,) = await bench.tools("everything_echo")
    (operation,) = await bench.tools("everything_trigger-long-running-operation")
    slow = asyncio.create_task(operation.call({"duration": 600, "steps": 1}))
    await echo.call({"message": "It is under way"})
    await asyncio.to_thread(subprocess.run, ["sh", "-c", f"kill -9 $(cat {tmp_path}/pid)"])
    assert (await slow).is_error
    assert (await echo.call({"message": "hi"})).output == "Echo: hi"


async def test_an_older_program_that_exits_on_the_newer_handshake_still_connects(bench):
    server = peers.everything()
    strict = 'read -r first; case $first in *\'"initialize"\'*) ;; *) exit 1;; esac; { echo "$first"; cat; } | "$@"'
    settings = peers.shell(strict, "old", "mcp-stdio")
    settings["args"] += [server["command"], *server["args"]]
    await bench.connect(settings)
    assert (await bench.call("old_echo", message="hi")).output == "Echo: hi"


async def test_a_server_that_cannot_start_says_why():
    connector = ConnectorSpec.parse(peers.shell("echo missing licence >&2; exit 1", kind="mcp-stdio"))
    tested = await probe(connector, [])
    assert not tested.ok and "missing licence" in tested.message


async def test_a_server_over_http_gets_its_headers_and_obeys_the_egress_policy(bench, http_server):
    connector = await bench.connect(
        {"name": "web", "kind": "mcp-http", "url": http_server, "headers": {"X-User": "ann"}}
    )
    assert [(each.name, each.consequential) for each in connector.tools] == [("web_who_am_i", True)]
    assert (await bench.call("web_who_am_i")).output == "ann"
    bench.egress.append(EgressPolicy(mode="allowlist"))
    with pytest.raises(ToolsUnavailable) as refused:
        await bench.tools("web_*")
    assert refused.value.code == "EGRESS_POLICY_DENIED"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(Answer(status=307, headers={"location": "/elsewhere"}), "not followed"), (Answer(status=401), "HTTP 401")],
)
async def test_a_redirect_or_a_refused_key_is_named(answer, cause):
    with WireServer() as site:
        site.script(answer)
        tested = await probe(ConnectorSpec(name="web", kind="mcp-http", url=f"{site.url}/mcp"), [])
    assert not tested.ok and cause in tested.message
    assert {each.path for each in site.received} == {"/mcp"}


def test_long_tool_names_stay_distinct_and_within_what_providers_accept():
    connector = ConnectorSpec(name="server", kind="mcp-stdio", command="server")
    names = {connector.tool_name("x" * 80 + ending) for ending in "ab"}
    assert [len(each) for each in names] == [64, 64]
