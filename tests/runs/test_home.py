import secrets

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from playwright.sync_api import expect

from runs.engine.simple_goal import complexity_signs
from runs.models import Run
from runs.pages.home import EXAMPLES
from teams.models import Provider
from tests.support.team_pages import add_provider, form_of, saved, submit
from tests.support.teams import task, team


@pytest.fixture
def operator(client, user_with):
    add_provider()
    saved()
    client.force_login(user_with("operator"))
    return client


def test_a_second_click_starts_nothing_but_a_changed_goal_does(operator):
    form = form_of(operator.get("/"))
    first, again, other = (operator.post("/", form | {"goal": goal}).url for goal in ("One", "One", "Two"))
    assert first == again != other
    assert Run.objects.count() == 2


def test_the_options_reach_the_run(operator):
    submit(operator, "/", {"goal": "Two\r\nlines", "mode": "team", "plan_only": "on"})
    spec = Run.objects.get().spec
    assert (spec.goal, spec.team.orchestrator.mode, spec.plan_only) == ("Two\nlines", "team", True)


def test_asking_for_plan_approval_keeps_the_teams_other_approvals(operator):
    saved(approvals={"quorum": 2, "task": True})
    submit(operator, "/?team=crew&agent=writer", {"goal": "Write", "approve_plan": "on"})
    spec = Run.objects.get().spec
    assert spec.agent == "writer"
    assert spec.team.orchestrator.approvals.to_json() == {"plan": True, "task": True, "quorum": 2}


def test_a_refused_goal_keeps_its_text_and_its_files(operator):
    Provider.objects.all().delete()
    refused = submit(operator, "/", {"goal": "Review it", "files": SimpleUploadedFile("my notes.txt", b"text")})
    assert refused.status_code == 422
    assert "no provider called openai" in refused.text
    add_provider()
    operator.post("/", form_of(refused))
    spec = Run.objects.get().spec
    assert (spec.goal, list(spec.attachments)) == ("Review it", ["my notes.txt"])


def test_the_team_last_used_is_offered_first(operator):
    saved("other")
    submit(operator, "/", {"goal": "Go", "team": "other"})
    assert form_of(operator.get("/"))["team"] == ["other"]


def test_a_viewer_sees_the_charts_and_cannot_start_a_run(operator, user_with):
    for status, cost in (("ok", 1.5), ("error", None)):
        Run.objects.create(status=status, cost=cost, ended_at=timezone.now())
    operator.force_login(user_with("viewer"))
    page = operator.get("/").text
    assert all(text in page for text in ("50.0% of runs", "$1.50", "1 run with no known price"))
    assert "goal" not in form_of(operator.get("/"))
    assert operator.post("/", {"goal": "Go", "team": "crew", "key": "k"}).status_code == 403


@pytest.mark.parametrize("goal", EXAMPLES.values())
def test_an_example_goal_makes_a_team_plan(goal):
    assert complexity_signs(goal)


def test_a_newcomer_runs_an_example_on_the_starter_team(open_page, make_server):
    page = open_page(server := make_server())
    other = server.api.post("/teams", json=team("a-team")).json()["name"]
    page.goto("/")
    expect(page.get_by_text("Nothing waits")).to_be_visible()
    expect(page.get_by_label("Team", exact=True)).to_have_value(other)
    page.get_by_label("Team", exact=True).select_option("starter")
    expect(page.get_by_text("Scripted demo")).to_be_visible()
    expect(page.get_by_label("Give it to")).to_contain_text("critic")
    page.get_by_role("button", name="Compare databases").click()
    page.get_by_role("button", name="Start").click()
    page.wait_for_url("**/runs/*")
    run = server.wait(page.url.rpartition("/")[2][:32])
    assert (run["status"], run["routingDecision"]["mode"]) == ("ok", "team")


def test_rows_change_without_a_reload(open_page, any_server):
    name = any_server.api.post("/teams", json=team(orchestrator={"approvals": {"plan": True}})).json()["name"]
    home, runs = open_page(any_server), open_page(any_server)
    home.goto("/")
    home.get_by_label("Goal").fill("Half-typed")
    runs.goto("/runs")
    runs.get_by_label("Team").select_option(name)
    expect(runs.get_by_text("No run matches")).to_be_visible()

    word = secrets.token_hex(4)
    run_id = any_server.start_run({"team": name, "goal": f"Live {word}", "tasks": [task("a")], "metadata": {"n": 1}})
    for page in (home, runs):
        expect(page.locator(f"#run-{run_id}")).to_contain_text("Waiting")
    expect(home.locator("#waiting")).to_contain_text(word)
    any_server.api.post(f"/runs/{run_id}/cancel").raise_for_status()
    for page in (home, runs):
        expect(page.locator(f"#run-{run_id}")).to_contain_text("Cancelled")
    expect(home.get_by_label("Goal")).to_have_value("Half-typed")
    expect(home.locator("#charts rect").first).to_be_attached()

    runs.get_by_label("Search runs").fill("absent")
    expect(runs.get_by_text("No run matches")).to_be_visible()
    runs.get_by_label("Search runs").fill(word.upper())
    runs.get_by_label("Metadata").fill("n=1")
    runs.keyboard.press("Enter")
    expect(runs).to_have_url(f"/runs?q={word.upper()}&team={name}&metadata=n%3D1")
    expect(runs.locator(f"#run-{run_id}")).to_be_visible()
