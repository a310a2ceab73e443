import json

import pytest
from auditlog.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from omaweb.accounts.tokens import issue_token
from teams.connectors import _spec, connector_specs
from teams.models import Connector, Team
from teams.tools.connector_presets import PRESETS
from tests.support.team_pages import submit
from tests.support.teams import team
from tests.teams.tools import peers

SECRET = "s3cret-value-1234"
AGENT = {"name": "coder", "kind": "process", "command": "cat", "env": {"API_KEY": SECRET}}
SITE = {"name": "site", "kind": "http", "origins": ["http://127.0.0.1:1"], "headers": {"X-Key": SECRET}}


@pytest.fixture
def api_as(user_with):
    def make(role):
        client = Client(headers={"Authorization": f"Bearer {issue_token(user_with(role), 'test')}"})
        return lambda method, path="", body=None: getattr(client, method)(
            f"/api/v1/connectors{path}", body, content_type="application/json"
        )

    return make


@pytest.fixture
def admin(api_as):
    return api_as("admin")


def test_secrets_reach_runs_and_nothing_else(admin, client, user_with):
    answers = [admin("post", body=AGENT), admin("get"), admin("get", "/coder")]
    client.force_login(user_with("admin"))
    answers += [client.get("/settings/connectors"), client.get("/settings/connectors/coder")]
    stored = [*Connector.objects.values(), *LogEntry.objects.values(), connector_specs()]
    assert [each.status_code for each in answers] == [201, 200, 200, 200, 200]
    assert SECRET not in "".join(each.text for each in answers) + repr(stored)
    assert answers[0].json()["settings"]["env"] == {"API_KEY": ""}
    assert connector_specs()["coder"].secrets == {"API_KEY": SECRET}


def test_an_empty_value_keeps_a_secret_and_leaving_it_out_removes_it(admin):
    admin("post", body=AGENT)
    admin("put", "/coder", {**AGENT, "description": "New", "env": {"API_KEY": "", "OTHER": "1"}})
    assert connector_specs()["coder"].secrets == {"API_KEY": SECRET, "OTHER": "1"}
    admin("put", "/coder", {**AGENT, "env": {"OTHER": ""}})
    assert connector_specs()["coder"].secrets == {"OTHER": "1"}


@pytest.mark.parametrize(
    ("connector", "change"),
    [
        (AGENT, {"command": "env", "env": {"API_KEY": ""}}),
        (AGENT, {"args": ["-n"], "env": {"API_KEY": ""}}),
        (SITE, {"origins": ["http://127.0.0.1:2"], "headers": {"X-Key": ""}}),
    ],
)
def test_a_secret_does_not_follow_a_connector_to_somewhere_new(admin, connector, change):
    admin("post", body=connector)
    refused = admin("put", f"/{connector['name']}", connector | change)
    assert refused.status_code == 422 and "again, because" in refused.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({**AGENT, "name": "my coder"}, "name: Use up to 32"),
        ({**AGENT, "command": "npx -y thing"}, "Give one program"),
        ({**AGENT, "command": "./run.sh"}, "Give one program"),
        ({**AGENT, "command": ""}, "needs `command`"),
        ({**AGENT, "cwd": "project"}, "absolute path"),
        ({**AGENT, "env": {"A=B": "1"}}, "variable's name"),
        ({**AGENT, "env": {"KEY": ""}}, "Enter the value of KEY"),
        ({**AGENT, "permission": "reject"}, "`permission` does not apply"),
        ({**AGENT, "tools": []}, "tools: Unknown field"),
        ({**SITE, "headers": {"X-Key": "a\r\nHost: b"}}, "one line of ASCII"),
        ({**SITE, "origins": ["example"]}, "origins.0"),
        ({"name": "web", "kind": "mcp-http", "url": "http://me:pw@127.0.0.1:1/mcp"}, "Put credentials in a header"),
    ],
)
def test_a_connector_that_cannot_work_is_refused_with_the_reason(admin, body, cause):
    refused = admin("post", body=body)
    assert refused.status_code == 422 and cause in refused.json()["error"]["message"]
    assert not Connector.objects.exists()


def test_names_and_origins_belong_to_one_connector(admin):
    admin("post", body=SITE)
    assert admin("post", body={**AGENT, "name": "Site"}).status_code == 409
    assert "site already lists" in admin("post", body={**SITE, "name": "other"}).text
    assert admin("put", "/site", {**SITE, "name": "renamed"}).status_code == 422
    assert admin("delete", "/site").status_code == 204
    assert admin("get", "/site").status_code == 404


def test_an_operator_sees_names_and_changes_nothing(admin, api_as, client, user_with):
    admin("post", body=AGENT)
    operator = api_as("operator")
    client.force_login(user_with("operator"))
    attempts = [
        operator("post", body={**AGENT, "name": "mine"}),
        operator("put", "/coder", {**AGENT, "command": "sh"}),
        operator("post", "/coder/test"),
        operator("delete", "/coder"),
        api_as("viewer")("get"),
        client.get("/settings/connectors"),
        *(client.post(f"/settings/connectors/{to}", AGENT | {"env": ""}) for to in ("new/process", "coder")),
        *(client.post(f"/settings/connectors/coder/{action}") for action in ("test", "delete")),
    ]
    assert {each.status_code for each in attempts} == {403}
    listed = {"name": "coder", "kind": "process", "description": "", "tools": [], "settings": None, "test": None}
    assert operator("get").json()["items"] == [listed]
    assert connector_specs()["coder"].command == "cat"


def test_saving_an_mcp_server_learns_its_tools_and_a_failed_test_keeps_them(admin):
    settings = peers.filesystem()
    added = admin("post", body=settings).json()
    broken = admin("put", "/fs", {**settings, "command": "no-such-program"}).json()
    assert added["test"]["ok"] and "fs_write_file" in [each["name"] for each in added["tools"]]
    assert "no program no-such-program" in broken["test"]["message"]
    assert broken["tools"] == added["tools"]


def test_a_server_cannot_take_the_name_of_another_tool(admin):
    admin("post", body=peers.filesystem("fs"))
    row = Connector.objects.get()
    row.config["tools"].append({"name": "disk_write_file", "source": "fs"})
    row.save()
    added = admin("post", body=peers.filesystem("disk")).json()
    assert "Other tools are called disk_write_file" in added["test"]["message"] and added["tools"] == []


def test_a_new_secret_key_locks_only_the_connectors_with_secrets(admin, settings, api_as):
    admin("post", body=AGENT)
    admin("post", body={"name": "plain", "kind": "process", "command": "cat"})
    settings.SECRET_KEY = "another-key"
    _spec.cache_clear()  # as the restart would
    admin = api_as("admin")
    assert "OMAWEB_SECRET_KEY changed" in admin("post", "/coder/test").json()["message"]
    assert admin("post", "/plain/test").json()["ok"]
    admin("put", "/coder", AGENT)
    assert admin("post", "/coder/test").json()["ok"]


def test_the_form_reads_lines_pasted_from_a_shell(client, user_with):
    client.force_login(user_with("admin"))
    typed = {"name": "coder", "command": "cat", "args": "-n\r\n\r\ntwo words", "env": 'export KEY="a=b"\r\nN = 1'}
    client.post("/settings/connectors/new/process", {**typed, "input": "stdin"})
    saved = connector_specs()["coder"]
    assert (saved.args, saved.secrets) == (["-n", "two words"], {"KEY": "a=b", "N": "1"})


def test_the_form_leaves_untouched_arguments_as_they_are(admin, client, user_with):
    args = ["-c", "read line\necho $line ", ""]
    admin("post", body={"name": "coder", "kind": "process", "command": "sh", "args": args})
    client.force_login(user_with("admin"))
    submit(client, "/settings/connectors/coder", {"description": "New"})
    assert (connector_specs()["coder"].description, connector_specs()["coder"].args) == ("New", args)


@pytest.mark.parametrize("preset", ["claude-code", "gemini-cli", "codex"])
def test_a_coding_agents_preset_needs_only_its_key(client, user_with, preset):
    client.force_login(user_with("admin"))
    form = client.get(f"/settings/connectors/new/{preset}").context["form"]
    shown = {field.name: field.value() or "" for field in form} | {"permission": "ask"}
    assert "Enter the value of" in client.post(f"/settings/connectors/new/{preset}", shown).text
    client.post(f"/settings/connectors/new/{preset}", shown | {"env": shown["env"].replace("KEY=", f"KEY={SECRET}")})
    saved = connector_specs()[preset]
    assert saved.args == PRESETS[preset].values["args"]
    assert saved.secrets == {name: value or SECRET for name, value in PRESETS[preset].values["env"].items()}


@pytest.mark.parametrize("smuggled", [{"backend": {"kind": "acp", "command": "sh"}}, {"baseURL": "http://127.0.0.1:1"}])
def test_an_imported_team_cannot_bring_a_command_or_a_url(client, user_with, smuggled):
    client.force_login(user_with("operator"))
    file = SimpleUploadedFile("team.json", json.dumps(team(agents=[{"name": "worker", **smuggled}])).encode())
    page = client.post("/teams/-/import", {"file": file})
    assert page.status_code == 422 and "is refused" in page.text
    assert not Team.objects.exists()


def test_a_connectors_page_names_the_teams_that_use_it(admin, client, user_with):
    admin("post", body=AGENT)
    admin("post", body=SITE)
    agents = {"coding": {"backend": {"connector": "coder"}}, "reading": {"name": "coder", "tools": ["http_fetch"]}}
    for name, agent in agents.items():
        Team.objects.create(name=name, definition=json.dumps(team(name, [{"name": "agent", **agent}])))
    client.force_login(user_with("admin"))
    users = [client.get(f"/settings/connectors/{name}").context["teams"] for name in ("coder", "site")]
    assert users == [["coding"], ["reading"]]
