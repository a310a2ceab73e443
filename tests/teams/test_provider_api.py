import asyncio
import json

import pytest
from auditlog.models import LogEntry
from django.test import Client

from common.loop import process_loop
from omaweb.accounts.tokens import issue_token
from teams.catalog import save_team
from teams.llm.connections import close_pool
from teams.llm.presets import PRESETS
from teams.llm.types import ModelError
from teams.models import Provider
from teams.providers import ensure_demo_provider, provider_choices, provider_specs
from teams.spec import TeamSpec
from tests.support import anthropic_stub as anthropic
from tests.support.wire_server import Answer, WireServer, json_answer
from tests.teams.llm.chunks import reply

KEY = "sk-test-0123456789"
MINE = {"name": "mine", "kind": "openai-compatible", "baseURL": "https://models.example/v1", "apiKey": KEY}


@pytest.fixture
def api_as(user_with):
    def signed_in(role):
        client = Client(headers={"Authorization": f"Bearer {issue_token(user_with(role), 'test')}"})

        def send(method, path="", body=None):
            data = "" if body is None else json.dumps(body)
            response = client.generic(method, f"/api/v1/providers{path}", data, "application/json")
            assert KEY not in response.text
            return response

        return send

    return signed_in


@pytest.fixture
def api(api_as):
    return api_as("admin")


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server
    asyncio.run_coroutine_threadsafe(close_pool(), process_loop()).result()


def listing(*names):
    return json_answer({"data": [{"id": name} for name in names]})


def test_a_key_is_encrypted_at_rest_and_shown_nowhere(api, api_as):
    created = api("POST", body=MINE)
    assert (created.status_code, created.json()["keySource"]) == (201, "stored")
    assert api_as("viewer")("GET").json()["items"] == [created.json()] == [api("GET", "/mine").json()]
    spec = provider_specs()["mine"]
    assert spec.key() == KEY
    shown = [list(Provider.objects.values()), list(LogEntry.objects.values()), spec, spec.model_dump_json()]
    assert LogEntry.objects.get_for_model(Provider).count() == 1
    assert KEY not in repr(shown)


@pytest.mark.parametrize("role", ["viewer", "operator", "reviewer"])
def test_only_an_admin_adds_changes_tests_or_deletes(api, api_as, wire, role):
    api("POST", body=MINE | {"baseURL": wire.url})
    other = api_as(role)
    calls = [("POST", "", MINE), ("PATCH", "/mine", {}), ("POST", "/mine/test", {}), ("DELETE", "/mine")]
    assert [other(*call).status_code for call in calls] == [403] * 4
    assert wire.received == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"baseURL": None}, "needs a baseURL"),
        ({"baseURL": "models.example"}, "baseURL: Give a whole address"),
        ({"baseURL": f"https://me:{KEY}@models.example"}, "Leave out the password"),
        ({"baseURL": f"https://models.example?key={KEY}"}, "Leave out the password"),
        ({"apiKey": f"{KEY}\nHost: x"}, "apiKey: A key is one line"),
        ({"apiKey": None, "apiKeyEnv": KEY}, "not the key itself"),
        ({"apiKeyEnv": "A_KEY"}, "one source"),
        ({"kind": "litellm"}, "vendor"),
        ({"kind": "litellm", "vendor": "bedrock"}, "region"),
        ({"kind": "litellm", "vendor": "github_copilot"}, "login found on the server"),
        ({"kind": "demo"}, "no baseURL"),
        ({"region": "us-east-1"}, "Only Bedrock"),
        ({"preset": "nope"}, "preset: Choose one of openai"),
        ({"prices": {"m": {"input": -1, "output": 1}}}, "prices.m.input"),
        ({"name": "a/b"}, "name"),
        ({"colour": "red"}, "colour: Unknown field"),
    ],
)
def test_a_bad_provider_is_refused_with_the_cause(api, change, words):
    response = api("POST", body=MINE | change)
    assert (response.status_code, Provider.objects.count()) == (422, 0)
    assert words in response.json()["error"]["message"]


def test_a_name_is_taken_once_and_an_unknown_one_is_not_found(api):
    assert [api("POST", body=MINE).status_code for _ in range(2)] == [201, 409]
    assert [api(method, "/other", {}).status_code for method in ("GET", "PATCH", "DELETE")] == [404] * 3


def test_a_pasted_endpoint_and_key_are_tidied(api):
    api("POST", body=MINE | {"baseURL": " https://Models.example/v1/chat/completions/ ", "apiKey": f" {KEY}\n"})
    spec = provider_specs()["mine"]
    assert (spec.base_url, spec.key()) == ("https://models.example/v1", KEY)


def test_a_known_address_brings_its_presets_settings_unless_they_are_given(api):
    made = api("POST", body=MINE | {"baseURL": "https://api.deepseek.com", "thinkingField": "none"}).json()
    assert (made["responseFormat"], made["thinkingField"]) == ("json_object", "none")


def test_every_preset_makes_a_provider(api):
    address = {"baseURL": MINE["baseURL"]}
    needs = {"azure-openai": address, "custom": address, "bedrock": {"region": "r"}, "litellm": {"vendor": "cerebras"}}
    for name in PRESETS:
        assert api("POST", body={"name": name, "preset": name, **needs.get(name, {})}).status_code == 201
    first = api("GET", "?limit=20").json()
    rest = api("GET", f"?cursor={first['nextCursor']}").json()
    assert {item["name"] for item in first["items"] + rest["items"]} == PRESETS.keys()


def test_a_change_keeps_the_key_and_the_other_settings(api):
    api("POST", body=MINE | {"streamOptions": False})
    changed = api("PATCH", "/mine", {"maxConcurrency": 3, "baseURL": MINE["baseURL"] + "/"}).json()
    assert (changed["maxConcurrency"], changed["streamOptions"]) == (3, False)
    assert provider_specs()["mine"].key() == KEY


@pytest.mark.parametrize(
    ("start", "change"),
    [
        ({}, {"baseURL": "https://other.example/v1"}),
        ({}, {"kind": "litellm", "vendor": "anthropic"}),
        ({"kind": "litellm", "vendor": "anthropic", "baseURL": None}, {"vendor": "gemini"}),
        ({"kind": "litellm", "vendor": "bedrock", "region": "a", "baseURL": None}, {"region": "b"}),
        ({"apiKey": None, "apiKeyEnv": "A_KEY"}, {"baseURL": "https://other.example/v1"}),
    ],
)
def test_sending_the_key_somewhere_new_needs_the_key_again(api, start, change):
    before = api("POST", body=MINE | start).json()
    refused = api("PATCH", "/mine", change)
    assert (refused.status_code, refused.json()["error"]["issues"][0]["path"]) == (422, "apiKey")
    assert api("GET", "/mine").json() == before
    assert api("PATCH", "/mine", change | {"apiKey": "new-key"}).status_code == 200
    assert provider_specs()["mine"].key() == "new-key"


@pytest.mark.parametrize(("change", "source"), [({"apiKey": ""}, "none"), ({"apiKeyEnv": "A_KEY"}, "environment")])
def test_a_stored_key_is_removed_or_replaced_by_a_variable(api, change, source):
    api("POST", body=MINE)
    assert (api("PATCH", "/mine", change).json()["keySource"], Provider.objects.get().secret) == (source, "")


def test_removing_the_key_while_changing_the_url_also_removes_a_variable(api):
    api("POST", body=MINE | {"apiKey": None, "apiKeyEnv": "A_KEY"})
    assert api("PATCH", "/mine", {"baseURL": "https://other.example/v1", "apiKey": ""}).json()["keySource"] == "none"


def test_an_unreadable_key_fails_only_its_own_provider_until_it_is_entered_again(api, django_assert_num_queries):
    api("POST", body=MINE)
    api("POST", body=MINE | {"name": "other"})
    Provider.objects.filter(name="mine").update(secret="made-with-another-secret-key")
    with django_assert_num_queries(1):
        specs = provider_specs()
    assert specs["other"].key() == KEY
    with pytest.raises(ModelError, match=r"provider mine .* OMAWEB_SECRET_KEY"):
        specs["mine"].key()
    assert api("PATCH", "/mine", {"maxConcurrency": 1}).json()["keySource"] == "unreadable"
    assert api("PATCH", "/mine", {"apiKey": KEY}).json()["keySource"] == "stored"


def test_deleting_a_provider_that_teams_use_names_them(api):
    api("POST", body=MINE)
    save_team(TeamSpec(name="editors", agents=[{"name": "a", "provider": "mine", "model": "m"}]), None)
    refused = api("DELETE", "/mine")
    assert (refused.status_code, "editors" in refused.json()["error"]["message"]) == (409, True)
    assert (api("DELETE", "/mine?force=true").status_code, provider_specs()) == (204, {})


def test_the_connection_test_remembers_the_models_and_calls_one_only_when_asked(api, wire):
    api("POST", body=MINE | {"baseURL": wire.url})
    wire.script(listing("small", "large"), listing("small", "large"), reply("OK"))
    listed = api("POST", "/mine/test").json()
    assert (listed["ok"], listed["model"], provider_specs()["mine"].models) == (True, None, ["large", "small"])
    assert api("POST", "/mine/test", {"model": "small"}).json()["reply"] == "OK"
    assert [(each.path, each.headers["authorization"]) for each in wire.received] == [
        (path, f"Bearer {KEY}") for path in ("/models", "/models", "/chat/completions")
    ]


def test_a_server_with_no_list_is_tested_with_a_named_model_which_is_remembered(api, wire):
    api("POST", body=MINE | {"baseURL": wire.url})
    wire.script(lambda request: reply("OK") if request.body else Answer(status=404))
    assert api("POST", "/mine/test", {}).json()["error"]["code"] == "MODEL_NEEDED"
    assert api("POST", "/mine/test", {"model": "small"}).json()["ok"]
    assert api("POST", "/mine/test", {}).json()["model"] == "small"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (json_answer({"error": {"message": f"{KEY} is wrong"}}, 401), "PROVIDER_AUTH_FAILED"),
        (Answer(b"<html>A web page</html>"), "PROVIDER_ERROR"),
        (json_answer({"data": [7]}), "PROVIDER_ERROR"),
    ],
)
def test_a_failed_test_says_why_and_keeps_the_models(api, wire, answer, code):
    api("POST", body=MINE | {"baseURL": wire.url, "models": ["kept"]})
    wire.script(answer)
    result = api("POST", "/mine/test", {}).json()
    assert (result["ok"], result["error"]["code"], provider_specs()["mine"].models) == (False, code, ["kept"])


def test_anthropics_models_are_listed_and_the_only_one_is_called(api, wire):
    api("POST", body={"name": "mine", "preset": "anthropic", "baseURL": wire.url, "apiKey": KEY})
    wire.script(listing(anthropic.MODEL), anthropic.message(anthropic.text("OK")))
    assert api("POST", "/mine/test", {}).json()["reply"] == "OK"
    assert (wire.received[0].path, wire.received[0].headers["x-api-key"]) == ("/v1/models?limit=1000", KEY)


def test_the_demo_provider_is_made_once_and_labelled(db):
    ensure_demo_provider()
    ensure_demo_provider()
    assert provider_choices() == [("demo", "demo (scripted)")]
