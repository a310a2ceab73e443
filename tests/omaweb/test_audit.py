import csv
import io
import json

import pytest
from auditlog.models import LogEntry
from django.contrib.auth.models import User
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from omaweb.accounts.audit import record
from omaweb.accounts.audit_search import MOST_CANDIDATES
from omaweb.accounts.models import ApiToken
from tests.omaweb.helpers import PASSWORD, TWICE, secret_in
from tests.support.teams import team

PROVIDER = {"name": "openai", "kind": "openai-compatible", "baseURL": "http://127.0.0.1:9/v1", "apiKey": "hush-hush"}


def export(client, **query):
    return b"".join(client.get("/settings/audit/export", query).streaming_content).decode()


def entries(client, **query):
    return json.loads(export(client, format="json", **query))["items"]


def summary(found):
    return [(entry["actor"], entry["action"], entry["kind"], entry["subject"]) for entry in found]


def test_a_change_names_who_made_it_by_page_or_by_token(as_boss, boss, user_with, with_token):
    with_token(boss).post("/api/v1/providers", PROVIDER, "application/json")
    with_token(user_with("operator", name="olga")).post("/api/v1/teams", team("crew"), "application/json")
    as_boss.post("/settings/people/new", {"username": "ada", "roles": ["reviewer"]})
    found = entries(as_boss)
    assert {
        ("boss", "created", "provider", "openai"),
        ("olga", "created", "team", "crew"),
        ("boss", "created", "person", "ada"),
        (None, "created", "token", "test (olga)"),
    } <= set(summary(found))
    assert [{"field": "roles", "before": None, "after": "reviewer"}] in [entry["changes"] for entry in found]
    assert found[0]["address"] == "127.0.0.1"


def test_no_key_token_link_or_password_hash_is_ever_logged(as_boss, boss, client, with_token):
    with_token(boss).post("/api/v1/providers", PROVIDER, "application/json")
    token = secret_in(as_boss.post("/settings/tokens", {"name": "ci"}))
    link = secret_in(as_boss.post("/settings/people/new", {"username": "ada", "roles": ["viewer"]}))
    client.post(link, TWICE)
    new = {"password1": "another long phrase", "password2": "another long phrase"}
    client.post("/settings/password", {"oldpassword": PASSWORD, **new})

    stored = str(list(LogEntry.objects.values()))
    hashes = [*ApiToken.objects.values_list("hash", flat=True), *User.objects.values_list("password", flat=True)]
    for secret in ["hush-hush", "gAAAA", token, link.rpartition("/")[2], PASSWORD, *hashes]:
        assert secret not in stored
    assert summary(entries(as_boss, actor="ada")) == [("ada", "changed", "person", "ada")] * 2


def test_the_page_the_exports_and_the_api_share_their_filters(as_boss, boss, with_token):
    api = with_token(boss)
    as_boss.post("/settings/tokens", {"name": "Nightly"})
    as_boss.post(f"/settings/tokens/{ApiToken.objects.get(name='Nightly').pk}/revoke")
    wanted = {"kind": "token", "action": "deleted", "actor": "BOSS", "q": "night", "since": "2020-01-01"}
    expected = [("boss", "deleted", "token", "Nightly (boss)")]
    assert summary(entries(as_boss, **wanted)) == summary(api.get("/api/v1/audit", wanted).json()["items"]) == expected
    assert len(as_boss.get("/settings/audit", wanted).context["entries"]) == 1
    for miss in ({"until": "2020-01-01"}, {"kind": "team"}, {"kind": "unheard of"}, {"actor": "ada"}):
        assert entries(as_boss, **wanted | miss) == []
    assert "since" in as_boss.get("/settings/audit", {"since": "yesterday"}).text


def test_a_formula_stays_text_in_the_csv_and_markup_in_the_page(as_boss):
    as_boss.post("/settings/tokens", {"name": '=1+1,"<i>é'})
    rows = list(csv.DictReader(io.StringIO(export(as_boss, format="csv").removeprefix("\ufeff"))))
    assert rows[0]["subject"] == "'=1+1,\"<i>é (boss)"
    assert json.loads(rows[0]["changes"]) == [{"field": "name", "before": None, "after": '=1+1,"<i>é'}]
    for path in ("/settings/audit", f"/settings/audit/{rows[0]['id']}"):
        page = as_boss.get(path).text
        assert "&lt;i&gt;é" in page
        assert "<i>" not in page


def test_an_export_holds_every_entry_once(as_boss, boss):
    for number in range(450):
        record(boss, {"count": [None, number]})
    assert [entry["id"] for entry in entries(as_boss)] == list(
        LogEntry.objects.order_by("-pk").values_list("pk", flat=True)
    )
    assert len(export(as_boss, format="csv").splitlines()) == LogEntry.objects.count() + 1


def test_paging_loses_no_entry_among_those_of_one_moment(boss, with_token):
    for number in range(7):
        record(boss, {"count": [None, number]})
    LogEntry.objects.update(timestamp=timezone.now())
    api, seen, cursor = with_token(boss), [], ""
    while cursor is not None:
        page = api.get("/api/v1/audit", {"limit": 2, "cursor": cursor}).json()
        seen, cursor = seen + [entry["id"] for entry in page["items"]], page["nextCursor"]
    assert seen == list(LogEntry.objects.order_by("-pk").values_list("pk", flat=True))
    assert {api.get("/api/v1/audit", {"cursor": each}).status_code for each in ("x", "0", "9" * 30)} == {422}


@pytest.mark.parametrize(
    "part", ["q", "Qx", 'x"', "語", "%_", "%_%", 'QX"%_%日', "日本語", "é", "É", "ÉQX", " ", "é q"]
)
def test_any_part_of_a_subject_finds_it_on_both_databases(any_server, part):
    name = 'é q éqx"%_%日本語'
    any_server.api.post("/teams", json=team(name)).raise_for_status()

    def subjects(wanted):
        return {entry["subject"] for entry in any_server.api.get("/audit", params={"q": wanted}).json()["items"]}

    assert name in subjects(part)
    assert not subjects(f"{part}¿")


def test_a_part_that_many_subjects_hold_finds_them_all(as_boss, boss):
    before = len(entries(as_boss, q="boss"))
    for number in range(MOST_CANDIDATES + 10):
        record(boss, {"count": [None, number]})
    assert len(entries(as_boss, q="boss")) == before + MOST_CANDIDATES + 10


def test_django_auditlog_has_no_migration_that_could_drop_the_search_triggers(db):
    """If this fails after an upgrade, add a migration that follows theirs and creates the triggers again."""
    graph = MigrationLoader(connection).graph
    [ours], [theirs] = graph.leaf_nodes("accounts"), graph.leaf_nodes("auditlog")
    assert theirs in graph.forwards_plan(ours)
