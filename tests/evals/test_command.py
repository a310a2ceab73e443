import json
import signal
import socket
import subprocess
import sys

import pytest

from tests.evals.cast import FILES, POLICY, router, says
from tests.support.waiting import eventually


@pytest.fixture
def arguments(gates, tmp_path):
    name = gates.save_team(router())
    gates.post("/policies", {"name": name, "policy": {**POLICY, "scorers": [{"type": "exact"}]}}, 201)
    return ["gate", "--set", gates.save_set(), "--team", name, "--policy", name, "--out", str(tmp_path / "out")]


def last_gate(gates):
    return gates.wait(gates.api.get("/gates").json()["items"][0]["id"])


def test_it_passes_on_its_options_and_writes_the_reports_asked_for(gates, arguments, tmp_path):
    options = ["--tags", "billing", "--repeats", "2", "--meta", "commit=abc", "--report", "junit"]
    result = gates.server.command(*arguments, *options)
    assert (result.returncode, json.loads(result.stdout)["averages"]) == (0, {"exact": 1})
    assert "4 of 4 samples" in result.stderr
    assert sorted(path.name for path in tmp_path.glob("out/eval_run_*/*")) == ["report.junit.xml", "verdict.json"]
    assert last_gate(gates)["report"]["metadata"] == {"commit": "abc"}


def test_a_second_tags_option_adds_to_the_first(gates, arguments):
    assert "3 of 3 samples" in gates.server.command(*arguments, "--tags", "billing", "--tags", "smoke").stderr


def test_a_filter_that_matches_no_case_exits_1(gates, arguments):
    assert gates.server.command(*arguments, "--tags", "none-such").returncode == 1


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (["--team", "missing.json"], "missing.json: No such file"),
        (["--policy", FILES / "team.json"], "policy.agents: Unknown field"),
        (["--token", "wrong"], "does not accept this token"),
    ],
)
def test_a_mistake_exits_2_and_names_itself(gates, arguments, wrong, named):
    result = gates.server.command(*arguments, *wrong)
    assert result.returncode == 2
    assert named in result.stderr


def test_a_server_that_is_down_exits_3(gates, arguments):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert gates.server.command(*arguments, "--url", f"http://127.0.0.1:{deaf.getsockname()[1]}").returncode == 3


def test_a_timeout_cancels_the_eval_and_exits_3(gates, arguments, stub):
    stub.script([says("Late.", delay=600_000)])
    assert gates.server.command(*arguments, "--timeout", "0.1").returncode == 3
    assert last_gate(gates)["status"] == "cancelled"


def test_ending_the_job_cancels_the_eval_and_exits_130(gates, arguments, stub):
    stub.script([says("Late.", delay=600_000)])
    connection = ["--url", gates.server.url, "--token", gates.server.credentials("admin")[0]]
    command = [sys.executable, "-m", "omaweb", *arguments, *connection]
    with subprocess.Popen(command, env=gates.server.env, stderr=subprocess.PIPE) as job:
        job.stderr.readline()
        eventually(stub.count)
        job.send_signal(signal.SIGTERM)
        assert job.wait(60) == 130
    assert last_gate(gates)["status"] == "cancelled"
