"""An eval judges the cases, by the scorers, that its user meant."""

from typing import Literal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pydantic import Field

from common.errors import Refusal
from evals.formats.request import GateRequest
from evals.gates import start_gate
from evals.progress import spec_of
from evals.scorers import Scorer
from evals.scorers.catalog import scorer_types
from evals.sets import get_version, import_set
from tests.support.team_pages import add_provider, saved, submit

MAIN = b"id,input,expected\na,I was charged,billing\n"
BRANCH = MAIN + b"b,It crashes,technical\n"


@pytest.fixture
def admin(client, user_with):
    client.force_login(user := user_with("admin"))
    add_provider()
    saved()
    return user


def gate(user, **body):
    import_set("tickets.csv", MAIN, user)
    return start_gate(GateRequest.parse({"evalSet": "tickets", "team": "crew", **body}), user)


def test_a_file_keeps_its_version_while_another_branch_uploads_its_own(admin):
    assert [import_set("t.csv", data, admin).version for data in (MAIN, BRANCH, MAIN)] == ["1", "2", "1"]
    assert get_version("t").version == "1"


def test_a_labelled_file_keeps_the_settings_that_it_does_not_give(admin):
    import_set("t.yaml", b"description: Ours\ndefaults: {repeats: 5}\ncases: [{id: a, input: Hi}]", admin)
    header = import_set("t.csv", BRANCH, admin, version="v9").header
    assert (header.version, header.description, header.defaults.repeats) == ("v9", "Ours", 5)


def test_a_title_that_starts_with_goal_is_not_the_header(admin):
    titled = import_set("titled.csv", b"Goal,Route tickets correctly,\n,,\n" + MAIN, admin)
    assert titled.definitions() == import_set("clean.csv", MAIN, admin).definitions()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"text,label\nIt broke,complaint\nWhere is it?,question\nThanks,praise\n", "No column is called `input`"),
        (b"prompt,notes\nHi,short\ngoal,answer\nBye,short\n", "Both line 1 and line 3 could be the header"),
    ],
)
def test_a_case_that_looks_like_a_header_is_refused_rather_than_misread(admin, table, cause):
    with pytest.raises(Refusal, match=cause):
        import_set("t.csv", table, admin)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"thresholds": [{"scorer": "exatc", "metric": "avg", "min": 1}]}, "for exatc, but the scorers are exact"),
        ({"scorers": [{"type": "exact", "ignoreCase": True}]}, "sets up exact in another way"),
    ],
)
def test_a_policy_that_disagrees_with_the_scorers_is_refused_before_anything_runs(admin, policy, cause):
    with pytest.raises(Refusal, match=cause):
        gate(admin, policy=policy, scorers=[{"type": "exact"}])


def test_run_again_keeps_the_options_and_the_spaces_in_a_pattern(admin, client):
    scorers = [{"type": "regex", "pattern": "^- "}, {"type": "contains"}]
    first = gate(
        admin, policy={"thresholds": []}, scorers=scorers, options={"mode": "team", "egressPolicy": {"mode": "offline"}}
    )
    second = submit(client, f"/evals/sets/{first.eval_set_id}/run?like={first.id}")["Location"].rpartition("/")[2]
    assert spec_of(second).scorers == spec_of(first.id).scorers
    assert spec_of(second).run.team.orchestrator.mode == "team"
    assert spec_of(second).run.egress == spec_of(first.id).run.egress != []


def test_the_form_shows_a_plug_ins_list_settings(admin, client, monkeypatch):
    class Codes(Scorer):
        type: Literal["codes"] = "codes"
        words: list[str] = Field(default_factory=list)
        codes: list[int] = [200, 204]

    monkeypatch.setitem(scorer_types(), "codes", Codes)
    assert "200\n204" in client.get(f"/evals/sets/{import_set('t.csv', MAIN, admin).eval_set_id}/run").text


def test_a_metric_can_name_a_plug_in_whose_type_holds_a_digit(admin, monkeypatch):
    class F1(Scorer):
        type: Literal["f1"] = "f1"

    monkeypatch.setitem(scorer_types(), "f1", F1)
    policy = {"metrics": {"f1": {"min": 0.5}}}
    for given, name in [([], "f1"), ([{"type": "f1", "name": "overlap"}], "overlap")]:
        assert [each["name"] for each in gate(admin, policy=policy, scorers=given).scorers] == [name]


def test_a_new_set_never_replaces_the_cases_of_another_of_that_name(admin, client):
    import_set("tickets.csv", BRANCH, admin)
    file = SimpleUploadedFile("tickets.yaml", b"version: 1\ncases: [{input: Hi}]")
    assert "already an eval set called tickets" in client.post("/evals/sets/new", {"file": file}).text
    assert get_version("tickets").case_count == 2


def test_saving_an_untouched_form_starts_no_version(admin, client):
    address = gate(admin, policy={"metrics": {"exact": {"min": 1}}}).eval_set.get_absolute_url()
    assert [submit(client, f"{address}/{page}").status_code for page in ("case?id=a", "settings")] == [302, 302]
    assert get_version("tickets").version == "1"
    submit(client, f"{address}/settings", {"repeats": "3"})
    assert str(get_version("tickets")) == "tickets@2"
