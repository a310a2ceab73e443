import json
from pathlib import Path

import pytest
from auditlog.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import strategies as st

from common.documents import read_document
from teams.catalog import find_team, get_team
from teams.model_uses import model_uses
from teams.models import Provider, Team
from teams.spec import TeamSpec
from teams.starters import install_starter_team
from teams.team_file import as_json, as_yaml
from tests.support.team_pages import add_provider, form_of, latest, saved, spec, submit

SAMPLE = Path(__file__).parents[1] / "vectors/files/team.json"
IMPORT = "/teams/-/import"


@pytest.fixture
def signed_in(client, user_with):
    add_provider()
    client.force_login(user_with("operator", name="olga"))
    return client


def upload(content):
    return SimpleUploadedFile("team.json", content)


def test_a_fresh_database_gets_one_team_that_is_labelled_as_scripted(signed_in):
    install_starter_team()
    install_starter_team()
    assert list(Team.objects.values_list("name", "version")) == [("starter", 1)]
    assert "Scripted demo" in signed_in.get("/teams/starter").text


def test_a_starter_is_created_on_the_chosen_model_and_never_over_another_team(signed_in):
    form = {"starter": "code-review", "name": "new", "provider": "openai", "model": "big"}
    assert signed_in.post("/teams/-/new", form).url == "/teams/new"
    assert {(use.provider, use.model) for use in model_uses(latest("new"))} == {("openai", "big")}
    assert "already a team called new" in signed_in.post("/teams/-/new", form).text
    assert get_team("new").version == 1


def test_moving_a_team_leaves_nothing_on_the_old_provider(signed_in):
    add_provider("real")
    elsewhere = {"provider": "openai", "model": "old"}
    saved(
        agents=["a", {"name": "b", "contextStrategy": {"type": "summarize", "maxTokens": 9, "summaryModel": "old"}}],
        executionRouting={"strategy": "hybrid", **elsewhere},
        modelRouting=[{"route": {**elsewhere, "fallback": [elsewhere]}}],
        verify={"judges": ["a", elsewhere]},
    )
    signed_in.post("/teams/crew/provider", {"provider": "real", "model": "new"})
    assert {(use.provider, use.model) for use in model_uses(latest())} == {("real", "new")}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_sample_file_imports_unchanged(signed_in, encoding):
    signed_in.post(IMPORT, {"file": upload(SAMPLE.read_text().encode(encoding))})
    assert latest("release-notes") == TeamSpec.parse(json.loads(SAMPLE.read_text()))


def test_an_import_adds_a_version_only_when_asked_to(signed_in):
    signed_in.post(IMPORT, {"text": SAMPLE.read_text()})
    assert signed_in.post(IMPORT, {"text": SAMPLE.read_text()}).status_code == 422
    signed_in.post(IMPORT, {"text": SAMPLE.read_text(), "replace": "on"})
    assert get_team("release-notes").version == 2


def test_an_import_can_supply_the_provider_and_keep_the_models(signed_in):
    signed_in.post(IMPORT, {"text": "{name: t, agents: [{name: a, model: m}]}", "provider": "openai", "name": "u"})
    assert {(use.provider, use.model) for use in model_uses(latest("u"))} == {("openai", "m")}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"baseURL": "http://127.0.0.1:9"}, "`baseURL` is refused"),
        ({"backend": {"kind": "process", "command": "ls"}}, "`command` is refused"),
        ({"colour": "red"}, "agents.0.colour: Unknown field"),
        ({"tools": ["teleport"]}, "no tool called teleport"),
    ],
)
def test_an_imported_field_that_cannot_be_honoured_is_named_and_the_file_comes_back(signed_in, fields, named):
    text = json.dumps({"name": "t", "agents": [{"name": "a", "provider": "openai", "model": "m", **fields}]})
    response = signed_in.post(IMPORT, {"file": upload(text.encode())})
    assert named in response.text
    assert form_of(response)["text"] == [text]
    assert find_team("t") is None


@given(st.text(st.characters() | st.sampled_from("\n\r\t :#\x85\u2028"), max_size=30) | st.sampled_from(["no", "1e3"]))
def test_an_exported_team_reads_back_the_same(prompt):
    team = spec(agents=[{"name": "a", "systemPrompt": prompt, "minP": 1e-7}], maxTokenBudget=None)
    for write in (as_json, as_yaml):
        assert TeamSpec.parse(read_document(write(team).encode())) == team


def test_any_version_can_be_compared_exported_and_restored(signed_in):
    saved(maxConcurrency=2)
    submit(signed_in, "/teams/crew/settings/scheduling", {"orchestrator.maxConcurrency": "9"})
    page = signed_in.get("/teams/crew/versions").text
    assert "<del>  maxConcurrency: 2</del>" in page
    assert "<ins>  maxConcurrency: 9</ins>" in page
    assert signed_in.get("/teams/crew/versions/1/export.json").json()["orchestrator"] == {"maxConcurrency": 2}
    signed_in.post("/teams/crew/versions/1/restore", {"latest": 2})
    assert (get_team("crew").version, latest().orchestrator.max_concurrency) == (3, 2)


def test_restoring_does_not_loosen_a_team_for_an_operator(signed_in):
    saved()
    saved(approvals={"plan": True})
    assert "was not restored" in signed_in.post("/teams/crew/versions/1/restore", {"latest": 2}, follow=True).text
    assert latest().orchestrator.approvals.plan


@pytest.mark.parametrize("name", ["-", "a b?c#d%2F", '<i>"é"</i'.replace("/", ""), "研究"])
def test_an_odd_name_stays_text_and_has_working_pages(signed_in, name):
    address = signed_in.post("/teams/-/new", {"name": name, "provider": "openai", "model": "m"}).url
    for page in ("", "/versions", "/export.yaml", "/settings/general", "/agent"):
        response = signed_in.get(address + page)
        assert response.status_code == 200
        assert page == "/export.yaml" or "<i>" not in response.text


@pytest.mark.parametrize(
    "page", ["nobody", "crew/agent?name=x", "crew/settings/x", "crew/export.xml", f"crew/versions/{10**30}"]
)
def test_what_does_not_exist_is_not_found(signed_in, page):
    saved()
    assert signed_in.get(f"/teams/{page}").status_code == 404


def test_reviewers_and_waivers_that_name_nothing_are_pointed_out(signed_in, user_with):
    user_with("reviewer", name="rita")
    saved(approvals={"reviewers": ["rita", "olga", "nobody"], "waiveTools": ["bash", "bsh"]})
    page = signed_in.get("/teams/crew").text
    assert "can review: olga, nobody." in page
    assert "waived for bsh, but" in page


def test_the_audit_log_shows_that_a_key_changed_but_not_the_key(signed_in):
    provider = Provider.objects.get()
    for secret in ("first-secret", "second-secret"):
        provider.secret = secret
        provider.save()
    changes = [entry.changes for entry in LogEntry.objects.get_for_object(provider)]
    assert changes[0] == {"secret": ["[hidden]", "[hidden]"]}
    assert "-secret" not in str(changes)
