"""What the pages do with forms and files, in this process."""

import json
from pathlib import Path

import pytest
from auditlog.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile

from runs.engine.request import Earlier, RunSpec
from runs.models import Run, SavedPlan
from runs.saved_plans import get_plan, revision
from runs.start import enqueue
from teams.catalog import get_team, save_team
from teams.policies import EgressPolicy
from teams.providers import NewProvider, add_provider
from teams.spec import TeamSpec
from tests.support.teams import task, team

FILES = Path(__file__).parents[2] / "vectors/files"


@pytest.fixture(autouse=True)
def operator(client, user_with):
    admin = user_with("admin")
    add_provider(
        NewProvider.parse({"name": "openai", "kind": "openai-compatible", "baseURL": "http://127.0.0.1:9/v1"}), admin
    )
    save_team(TeamSpec.parse(team("desk", agents=("collector", "writer"))), admin)
    client.force_login(user_with("operator"))


def form(*tasks, **fields):
    return {"name": "Weekly", "team": "desk", "tasks": json.dumps(tasks or [task("A", id="a")]), **fields}


def upload(client, name, source=None, **fields):
    file = SimpleUploadedFile(name, (FILES / name).read_bytes() if source is None else source)
    return client.post("/plans/import", {"file": file, **fields})


def test_a_tasks_file_brings_its_team_and_its_settings(client):
    response = upload(client, "tasks.json")
    features, fixes, notes = response.context["editor"].plan.tasks
    assert (notes.depends_on, features.priority, fixes.retry_delay_ms) == ((features.id, fixes.id), "high", 100)
    assert get_team("release-notes").spec.orchestrator.max_concurrency == 2
    assert "team was saved as release-notes" in response.text
    assert "in place of" not in upload(client, "tasks.json").text


def test_an_import_never_changes_a_saved_team_and_says_what_it_left_unused(client):
    save_team(TeamSpec.parse(team("release-notes", agents=("collector", "writer"))), None)
    assert "in place of the file&#x27;s `team` and `orchestrator`" in upload(client, "tasks.json").text
    assert get_team("release-notes").version == 1


def test_a_faulty_tasks_file_saves_no_team(client):
    response = upload(client, "t.json", json.dumps({"team": team("new"), "tasks": [task("A", "Ghost")]}).encode())
    assert (response.status_code, "Ghost" in response.text) == (422, True)
    assert "new" not in response.context["teams"]


def test_a_bare_yaml_list_is_a_task_list(client):
    response = upload(client, "t.yaml", "- {title: Café, description: Go}".encode("utf-8-sig"), team="desk")
    assert response.context["editor"].plan.tasks[0].title == "Café"


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("plan.json", None, "names no team"),
        ("evalset.json", None, "neither a plan nor a tasks file"),
        ("x.json", b'{"tasks": [', "neither JSON nor YAML"),
        ("x.json", b'{"tasks": [{"title": "A", "description": "", "colour": 1}]}', "tasks.0.colour"),
    ],
)
def test_a_file_that_cannot_be_imported_is_told_why(client, name, source, cause):
    response = upload(client, name, source)
    assert (response.status_code, cause in response.text) == (422, True)


def test_saving_renames_and_is_audited(client):
    url = client.post("/plans/new", form()).url
    client.post(url, form(task("B", id="b"), name="Daily", goal="One\r\nTwo"))
    saved, plan = get_plan("Daily")
    assert (SavedPlan.objects.count(), plan.goal, plan.tasks[0].title) == (1, "One\nTwo", "B")
    assert [entry.actor is not None for entry in LogEntry.objects.get_for_object(saved)] == [True, True]


def test_an_edit_of_a_plan_that_changed_meanwhile_is_kept_and_can_be_saved_as_a_copy(client):
    url = client.post("/plans/new", form()).url
    mine = form(task("Mine", id="a"), based_on=revision(get_plan("Weekly")[0]))
    client.post(url, form(task("Theirs", id="a")))
    refused = client.post(url, mine)
    assert (refused.status_code, "Mine" in refused.text) == (409, True)
    client.post(url, mine | {"do": "copy"})
    assert [get_plan(name)[1].tasks[0].title for name in ("Weekly", "Weekly (copy)")] == ["Theirs", "Mine"]


def test_an_edit_of_a_deleted_plan_is_kept(client):
    url = client.post("/plans/new", form()).url
    client.post(f"{url}/delete")
    assert "Mine" in client.post(url, form(task("Mine", id="a"))).text
    assert client.get(url).status_code == 404


def test_a_double_click_starts_one_run(client):
    sent = form(do="run", submission="1")
    assert client.post("/plans/new", sent).url == client.post("/plans/new", sent).url
    assert client.post("/plans/new", sent | {"submission": "2"}).status_code == 302
    assert Run.objects.count() == 2


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"title": " "}, "title"),
        ({"maxRetries": "many"}, "maxRetries"),
        ({"metadata": "just words"}, "metadata"),
        ({"metadata": "api_key: x"}, "metadata"),
        ({"verify": {"quorum": 1}}, "verify.judges"),
        ({"assignee": "nobody"}, "assignee"),
        ({"dependsOn": ["ghost"]}, "dependsOn"),
    ],
)
def test_a_reviewer_is_told_which_field_of_which_task_is_at_fault(client, user_with, fields, field):
    client.force_login(user_with("reviewer"))
    answer = client.post("/plans/check", form(task("A", id="a"), task("B", id="b") | fields)).json()
    assert answer["agents"] == ["collector", "writer"]
    assert [(fault["position"], fault["field"]) for fault in answer["faults"]] == [(1, field)]


def test_an_unknown_agent_that_the_team_would_tolerate_is_still_pointed_out(client):
    save_team(TeamSpec.parse(team("lenient", orchestrator={"strictAssignees": False})), None)
    (fault,) = client.post("/plans/check", form(task("A", id="a", assignee="nobody"), team="lenient")).json()["faults"]
    assert (fault["field"], "another will be chosen" in fault["message"]) == ("assignee", True)


@pytest.mark.parametrize("tasks", ["", "[]", "{", "7", "[7]"])
def test_a_form_without_tasks_is_refused(client, tasks):
    assert client.post("/plans/new", form() | {"tasks": tasks}).status_code == 422


def test_a_viewer_opens_and_exports_a_plan_and_changes_nothing(client, user_with):
    url = client.post("/plans/new", form()).url
    client.force_login(user_with("viewer"))
    assert 'value="save"' not in client.get(url).text
    assert client.post(url, form(do="json")).json()["tasks"][0]["id"] == "a"
    for path, sent in [(url, form()), (url, form(do="run")), (f"{url}/delete", {}), ("/plans/preview", {})]:
        assert client.post(path, sent).status_code == 403
    assert upload(client, "tasks.json").status_code == 403


def test_the_list_is_searched_by_name(client):
    for name in ("Weekly", "Übersicht"):
        client.post("/plans/new", form(name=name))
    assert [row["saved"].name for row in client.get("/plans?q=über").context["plans"]] == ["Übersicht"]
    assert [row["saved"].name for row in client.get("/plans?q=week").context["plans"]] == ["Weekly"]


def test_a_plan_run_from_a_runs_page_keeps_that_runs_egress_policy_and_earlier_answer(client, user_with):
    policy, earlier = EgressPolicy.parse({"mode": "allowlist", "allowedOrigins": []}), Earlier(goal="Go", answer="Gone")
    source = enqueue(
        RunSpec(team=get_team("desk").spec, tasks=[task("A", id="a")], egress=[policy], earlier=earlier),
        user_with("operator"),
        task_count=1,
    )
    client.post(f"/plans/new?run={source.id}", form(do="run", team=""))
    started = Run.objects.exclude(pk=source.pk).get().spec
    assert (started.egress, started.earlier) == ([policy], earlier)


def test_an_imported_team_is_no_looser_than_a_run_of_its_file(client):
    own = team("guarded", orchestrator={"approvals": {"plan": True}, "egressPolicy": {"mode": "offline"}})
    beside = {
        "approvals": {"quorum": 2},
        "egressPolicy": {"mode": "allowlist", "allowedOrigins": ["https://a.example"]},
    }
    upload(client, "tasks.json", json.dumps({"team": own, "orchestrator": beside, "tasks": [task("A")]}).encode())
    settings = get_team("guarded").spec.orchestrator
    assert (settings.approvals.to_json(), settings.egress_policy.allowed_origins) == ({"plan": True, "quorum": 2}, [])
