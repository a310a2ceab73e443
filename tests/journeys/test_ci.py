import json

from playwright.sync_api import expect

from tests.evals.cast import BAD_PROMPT, GOOD_PROMPT, TRIAGE_SCRIPT, router
from tests.journeys.steps import fill, follow, go, press
from tests.support.accessibility import assert_accessible

CASES = "id,input,expected\ndouble-charge,I was charged twice.,billing\ncrash,The app crashes on launch.,technical\n"
POLICY = "metrics: {exact: {min: 0.5}}\nbaseline: {maxRegression: 0.05}\n"


def test_ci_fails_a_changed_team_file_that_falls_below_its_baseline(server, stub, open_page, tmp_path):
    stub.script(TRIAGE_SCRIPT)
    (tmp_path / "helpdesk.csv").write_text(CASES)
    (tmp_path / "policy.yaml").write_text(POLICY)
    page = open_page(server, "carla", "operator")
    page.goto("/")
    go(page, "Settings")
    fill(page, Name="CI")
    press(page, "Make a token")
    token = page.get_by_role("region", name="New token").locator("pre").inner_text()

    def gate(prompt):
        (tmp_path / "team.json").write_text(json.dumps(router(prompt, "helpdesk")))
        files = ("--set", "helpdesk.csv", "--team", "team.json", "--policy", "policy.yaml")
        return server.command("gate", *files, env={"OMAWEB_TOKEN": token}, cwd=tmp_path)

    first = gate(GOOD_PROMPT)
    assert first.returncode == 0, first.stderr
    go(page, "Evals", "helpdesk", "helpdesk (unsaved)")
    press(page, "Pin as baseline")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()

    changed = gate(BAD_PROMPT)
    assert changed.returncode == 1, changed.stderr
    assert [failure["kind"] for failure in json.loads(changed.stdout)["verdict"]["failures"]] == ["regression"]
    page.goto(next(word for word in changed.stderr.split() if word.startswith(f"{server.url}/evals/")))
    expect(page.locator("#verdict")).to_contain_text("double-charge")
    assert_accessible(page)
    follow(page, "Got worse")
    follow(page, "double-charge")
    expect(page.locator(".diff del")).to_have_text("billing")
    expect(page.locator(".diff ins")).to_have_text("technical")
