import json
import os
import re
import subprocess

from tests.support.programs import ROOT, need


def example(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/runs.md").read_text(), re.DOTALL)[1]


def test_the_curl_example_starts_a_run_and_waits_for_it(server):
    need("curl")
    env = {**os.environ, "OMAWEB_URL": server.url, "OMAWEB_TOKEN": server.credentials("admin")[0]}
    printed = subprocess.run([need("bash"), "-ec", example("sh")], env=env, capture_output=True, check=True).stdout
    assert json.loads(printed)["status"] == "ok"


def test_the_task_list_example_runs(server):
    run = server.run(json.loads(example("json")))
    assert (run["status"], run["tasks"][0]["assignee"]) == ("ok", "analyst")
    assert "verdict.given" in {event["type"] for event in server.events(run["id"])}
