import asyncio
import socket
import subprocess

import pytest

from teams.tools import sandbox
from teams.tools.builtin import bash
from teams.tools.settings import MOST_OUTPUT_BYTES, tool_settings
from teams.tools.types import ToolsUnavailable
from tests.support.programs import missing
from tests.support.waiting import eventually
from tests.teams.tools.peers import holding, is_held


@pytest.fixture(autouse=True)
def working_sandbox():
    if problem := sandbox.sandbox_problem():
        missing(problem)


async def test_a_command_works_on_the_workspace_and_reports_its_changes(bench):
    await bench.attach({"src/in.txt": "b\na\n"})
    result = await bench.call(
        "bash", command="pwd; sort in.txt > out.txt; rm in.txt; echo oops > /dev/stderr", cwd="src"
    )
    assert (result.output, result.is_error, result.reads) == ("/workspace/src\noops\n", False, ["**"])
    assert result.writes == {"src/in.txt": None, "src/out.txt": bench.workspace.blobs.put([b"a\nb\n"])}


async def test_a_failing_command_is_an_error_that_keeps_its_output_and_files(bench):
    result = await bench.call("bash", command="echo partial | tee made; exit 3")
    assert (result.output, result.is_error, list(result.writes)) == ("partial\n[Exit code 3]", True, ["made"])


async def test_a_command_sees_no_other_file_and_no_variable(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("SERVER_SETTING", "of-the-server")
    bench.workspace.lay_out()
    (tmp_path / "data/neighbour").write_text("of-the-server")
    result = await bench.call("bash", command=f"env; cat {tmp_path}/data/neighbour ../neighbour; touch ../made")
    assert "of-the-server" not in result.output
    assert result.output.count("No such file") == 2 and "Read-only" in result.output


def test_a_data_folder_among_the_systems_programs_is_covered(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "SYSTEM_PATHS", (*sandbox.SYSTEM_PATHS, str(tmp_path)))
    (tmp_path / "data/run").mkdir(parents=True)
    command = sandbox.sandboxed(["ls", f"{tmp_path}", f"{tmp_path}/data"], tmp_path / "data/run", tmp_path / "data")
    assert subprocess.run(command, capture_output=True, text=True).stdout == f"{tmp_path}:\ndata\n\n{tmp_path}/data:\n"


async def test_a_command_has_no_network(bench):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = await bench.call("bash", command=f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
    assert result.is_error and "refused" in result.output


async def test_a_slow_command_is_stopped_with_what_it_said_so_far(bench):
    result = await bench.call("bash", command="echo started; sleep 600", timeout=3000)
    assert result.output == "started\n[Stopped after 3,000 ms]\n[Exit code 124]"


async def test_endless_output_keeps_its_start_and_its_end(bench):
    output = (await bench.call("bash", command="echo first; yes | head -c 20000000; echo last")).output
    assert output.startswith("first\n") and output.endswith("last\n") and "bytes left out" in output
    assert len(output) < MOST_OUTPUT_BYTES + 100


async def test_memory_is_bounded(bench, monkeypatch):
    monkeypatch.setattr(tool_settings, "bash_memory_bytes", 20 * 2**20)
    assert (await bench.call("bash", command="x=$(yes | head -c 60000000)")).is_error


async def test_credentials_in_output_are_redacted(bench):
    assert (await bench.call("bash", command="echo password=hunter2")).output == "password=[redacted]\n"


async def test_nothing_outlives_a_command_that_is_cancelled(bench):
    lock = bench.workspace.root / "lock"
    call = asyncio.create_task(bench.call("bash", command=f"{holding('lock')}; sleep 600", timeout=600_000))
    await asyncio.to_thread(eventually, lambda: is_held(lock))
    call.cancel()
    await asyncio.wait([call])
    assert not is_held(lock)


async def test_without_a_sandbox_bash_is_unavailable_until_an_admin_allows_it(bench, monkeypatch):
    monkeypatch.setattr(bash, "sandbox_problem", lambda: "bubblewrap is not installed")
    monkeypatch.setenv("SERVER_SETTING", "of-the-server")
    with pytest.raises(ToolsUnavailable, match=r"not installed.*OMAWEB_UNSANDBOXED_BASH"):
        await bench.tools("bash")
    monkeypatch.setattr(tool_settings, "unsandboxed_bash", True)
    result = await bench.call("bash", command=f"echo $PWD $SERVER_SETTING; {holding('lock')}")
    assert result.output == "/workspace\n"
    assert not is_held(bench.workspace.root / "lock")
