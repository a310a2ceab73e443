"""The files and commands of docs/evals.md, run as they are written."""

import os
import re
import subprocess
import sys

import pytest
import yaml

from tests.evals.cast import BAD_PROMPT, GOOD_PROMPT, Gates, says
from tests.support.programs import ROOT, need

BLOCKS = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', (ROOT / "docs/evals.md").read_text(), re.S | re.M)
FILES = {title: text for _, title, text in BLOCKS if title}
[JOB] = yaml.safe_load(FILES[".github/workflows/evals.yml"])["jobs"].values()
SCRIPTS = [text for language, _, text in BLOCKS if language == "sh"] + [JOB["steps"][-1]["run"]]
SCRIPT = [
    says({"score": 0.9, "pass": True}, when="impartial judge"),
    says("technical, I guess", when=BAD_PROMPT),
    says("billing", when="charged"),
    says("technical"),
]


@pytest.fixture
def checkout(tmp_path, stub):
    stub.script(SCRIPT)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("script", SCRIPTS, ids=["command", "curl", "scorers", "github"])
def test_each_example_passes_a_good_team_and_fails_a_worse_one(server, checkout, script):
    need("curl"), need("jq")
    env = {
        **server.env,
        "NO_PROXY": "*",
        "OMAWEB_URL": server.url,
        "OMAWEB_TOKEN": server.credentials("ci", "operator")[0],
        "GITHUB_SHA": "0a1b2c3",
        "GITHUB_STEP_SUMMARY": str(checkout / "summary.md"),
    }

    def run():
        as_github_does = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]
        omaweb = f'omaweb() {{ "{sys.executable}" -m omaweb "$@"; }}\n'
        return subprocess.run([*as_github_does, omaweb + script], cwd=checkout, env=env, capture_output=True, text=True)

    passed = run()
    assert passed.returncode == 0, passed.stderr
    (checkout / "team.json").write_text(FILES["team.json"].replace(GOOD_PROMPT, BAD_PROMPT))
    assert run().returncode == (1 if script.startswith("omaweb") else 22)
    if "GITHUB_STEP_SUMMARY" in script:
        assert re.search(
            r"gate passed.*0a1b2c3.*gate failed.*double-charge", (checkout / "summary.md").read_text(), re.S
        )


def test_the_example_plug_in_scores_real_runs_and_gets_a_form(make_server, checkout, open_page):
    settings = {"OMAWEB_CUSTOM_SCORERS": "no_such_module, house_scorers", "PYTHONPATH": f"{ROOT}{os.pathsep}{checkout}"}
    gates = Gates(make_server(env=settings))
    gate = gates.run(scorers=[{"type": "brevity"}, {"type": "brevity", "name": "silent", "maxWords": 0}])
    assert gate["averages"] == {"brevity": 1, "silent": 0}
    page = open_page(gates.server)
    page.goto(f"/evals/gates/{gate['id']}/rescore")
    assert page.get_by_role("group", name="Scorer 2").get_by_label("Max words").input_value() == "0"
