"""Every URL and socket, found from the routing tables, as each role and as nobody."""

import json
import re
from collections import Counter
from contextlib import closing

import httpx
import pytest
from django.urls import get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.omaweb.helpers import finished_gate, one_task, upload, waiting_run
from tests.support.server import Server
from tests.support.teams import task, team

ROLES = {"outsider": [], "viewer": ["viewer"], "operator": ["operator"], "reviewer": ["reviewer"], "admin": ["admin"]}
CSRF = "a" * 32
PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")
REGEX_GROUP = re.compile(r"\(\?P(<\w+>)[^)]*\)")
PUBLIC = re.compile(r"setup/|accounts/|api/v1/$")

# The first rule that matches "METHOD route" names the role that it needs.
RULES = [
    (r"\w+ settings/(people|audit|providers|connectors|notifications)|GET api/v1/audit", "admin"),
    (r"GET |POST settings/(tokens|password)", "viewer"),
    (r"\w+ api/v1/(providers|connectors)|POST runs/<\S+>/delete|DELETE api/v1/runs/", "admin"),
    (r"\w+ (inbox|api/v1/approvals)", "reviewer"),
    (r"POST api/v1/(gates/verdict|runs/<run_id>/fork/preview)|POST plans/check", "viewer"),
    (r"", "operator"),
]

# The API validates a body before it looks at roles, so a 403 needs a valid one.
PLAN = {"team": "crew", "tasks": [task("Look")]}
POLICY = {"schemaVersion": 1, "thresholds": []}
CONNECTOR = {"name": "nothing", "kind": "process", "command": "true"}
BODIES = {
    "POST providers": {"name": "openai", "kind": "openai-compatible", "baseURL": "{stub}"},
    "POST connectors": CONNECTOR | {"name": "idle"},
    "PUT connectors/<name>": CONNECTOR,
    "POST teams": team("crew"),
    "POST runs": one_task(),
    "POST runs/<run_id>/follow-up": {"goal": "More"},
    "POST plans": PLAN | {"name": "saved"},
    "PUT plans/<name>": PLAN,
    "POST approvals/<approval_id>/decision": {"decision": "approve", "requestHash": "0" * 64},
    "POST approvals/<approval_id>/edit": {"requestHash": "0" * 64, "tasks": [task("Other", id="a")]},
    "PUT evalsets/<reference>/baseline": {"gate": "nothing"},
    "POST policies": {"name": "lenient", "policy": POLICY},
    "POST gates/<gate_id>/rescore": {"scorers": [{"name": "e", "type": "exact"}], "policy": POLICY},
    "POST evalsets": {"name": "walked", "version": "1", "cases": [{"id": "a", "input": "Hi"}]},
    "POST gates": {"evalSet": "nothing", "team": "crew", "scorers": [{"name": "e", "type": "exact"}], "policy": POLICY},
}


def routes(patterns, prefix=""):
    for each in patterns:
        route = prefix + REGEX_GROUP.sub(r"\1", str(each.pattern)).strip("^$").replace("\\", "")
        yield from routes(each.url_patterns, route) if hasattr(each, "url_patterns") else [route]


class Site(Server):
    """A server with one of everything, which can reach nothing but the model stub."""

    def __init__(self, folder, stub):
        super().__init__(folder, stub, env={"OMAWEB_EGRESS": stub.url.removesuffix("/v1")})
        self.stub_url = stub.url
        for call in ("POST teams", "POST plans", "POST connectors", "POST evalsets", "POST policies"):
            self.api.post(call.split()[1], json=BODIES[call]).raise_for_status()
        run = self.run(one_task(team="crew", attachments=upload(self, "Notes")))
        self.things = {
            "run_id": run["id"],
            "task_id": run["tasks"][0]["id"],
            "approval_id": waiting_run(self)[1]["id"],
            "gate_id": finished_gate(self),
            "path": "notes.txt",
            "extension": "json",
            "file_format": "json",
            "key": "1",
            "other_id": run["id"],
            "reference": "walked",
        }
        self.names = {"teams": "crew", "providers": "openai", "connectors": "idle", "plans": "saved"}
        [(version,)] = self.sql("SELECT max(id) FROM teams_teamversion")
        plan = {"name": "other", "team": "crew", "tasks": json.dumps([task("Look", id="a")])}
        # The forms that are read before roles are looked at.
        self.forms = {"teams/<name>/agent": {"opened": version, "seen": version}}
        self.forms |= dict.fromkeys(["plans/new", "plans/<int:number>"], plan)
        self.browser = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def path(self, route, real):
        """The address of things that exist, or of things that do not and so cannot be harmed."""
        name = next((name for kind, name in self.names.items() if kind in route), "nothing")

        def value(found):
            if found[1] == "int":
                return "1" if real else "999999"
            return (self.things | {"name": name}).get(found[2], "nothing") if real else "nothing"

        return "/" + PARAMETER.sub(value, route)

    def headers(self, who, api):
        token, session = self.credentials(who, *ROLES[who]) if who else ("", "")
        if api:
            return {"Authorization": f"Bearer {token}"} if token else {}
        return {"Cookie": f"sessionid={session}; csrftoken={CSRF}", "X-CSRFToken": CSRF}

    def ask(self, who, method, route, real=True):
        is_api = route.startswith("api/")
        body = BODIES.get(f"{method} {route.removeprefix('api/v1/')}", {})
        content = {"json": {key: self.stub_url if value == "{stub}" else value for key, value in body.items()}}
        if not is_api:
            content = {"data": {"csrfmiddlewaretoken": CSRF, **self.forms.get(route, {})}}
        elif route.endswith("files"):
            content = {"files": dict.fromkeys(["file", "files"], ("a.txt", b"a"))}
        headers = self.headers(who, is_api)
        return self.browser.request(
            method, self.path(route, real), headers=headers, **{} if method == "GET" else content
        )

    def everything(self):
        tables = self.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
        kept = [name for (name,) in tables if name not in ("runs_worker", "django_session")]
        return {name: self.sql(f"SELECT * FROM {name}") for name in kept}


@pytest.fixture(scope="module")
def site(tmp_path_factory, stub_process):
    stub_process.script([])
    with closing(Site(tmp_path_factory.mktemp("walk"), stub_process)) as server, closing(server.browser):
        yield server


def calls():
    for route in routes(get_resolver().url_patterns):
        methods = ("GET", "POST", "PUT", "PATCH", "DELETE") if route.startswith("api/") else ("GET", "POST")
        yield from ((method, route) for method in methods if not PUBLIC.match(route))


def may(who, method, route):
    needed = next(role for rule, role in RULES if re.match(rule, f"{method} {route}"))
    return who == "admin" or needed in (who, "viewer" if ROLES.get(who) else "")


def is_refused(site, who, method, route):
    response = site.ask(who, method, route)
    if who is None:
        return response.status_code in (401, 405) or response.headers.get("Location", "").startswith("/accounts/login/")
    if response.status_code in (403, 405) or re.search(r"You need the \w+ role", response.text):
        return True
    # A page with no form shows itself whatever the method.
    shown = site.ask(who, "GET", route)
    same = (shown.status_code, shown.text.count("error")) == (response.status_code, response.text.count("error"))
    return method == "POST" and may(who, "GET", route) and same


@pytest.mark.parametrize("who", [None, "outsider", "viewer", "operator", "reviewer"])
def test_what_a_role_may_not_do_is_refused_and_changes_nothing(site, who):
    site.headers(who, api=True)
    before = site.everything()
    let_in = [call for call in calls() if not may(who, *call) and not is_refused(site, who, *call)]
    assert not let_in, "\n".join(f"{call}: {site.ask(who, *call)}" for call in let_in)
    assert site.everything() == before


@pytest.mark.parametrize("who", ["viewer", "operator", "reviewer", "admin"])
def test_what_a_role_may_do_is_let_through_and_never_crashes(site, who):
    answers = {call: site.ask(who, *call, real=call[0] == "GET").status_code for call in calls() if may(who, *call)}
    # The page of a form may turn away those who cannot send it.
    barred = [(method, route) for (method, route), status in answers.items() if status in (401, 403)]
    assert [(method, route) for method, route in barred if may(who, "POST", route) and "password" not in route] == []
    assert [call for call, status in answers.items() if status >= 500] == []
    assert Counter(answers.values())[200] > 25


def test_nul_and_absurd_ids_are_client_errors_on_every_address(any_server):
    token, session = any_server.credentials("admin")
    headers = {"Authorization": f"Bearer {token}", "Cookie": f"sessionid={session}"}
    crashes = []
    with httpx.Client(base_url=any_server.url, headers=headers, timeout=60, trust_env=False) as client:
        for route in routes(get_resolver().url_patterns):
            assert client.get(f"/{PARAMETER.sub('1', route)}?q=%00").status_code == 422
            odd = {PARAMETER.sub(value, route) for value in ("%00", "9" * 30, "%ED%A0%80", "%F0%9F%92%A5" * 99)}
            crashes += [path[:80] for path in odd if client.get(f"/{path}?cursor={'9' * 30}").is_server_error]
    assert crashes == []


def test_sockets_open_for_any_role_from_our_own_pages_only(site):
    from omaweb.asgi import sockets

    def opens(route, who, api=False, origin=site.url):
        address = site.url.replace("http", "ws") + site.path(route, real=True)
        try:
            with connect(
                address, additional_headers=site.headers(who, api), origin=origin, proxy=None, open_timeout=60
            ):
                return True
        except InvalidStatus:
            return False

    found = [route for route in routes(sockets) if route]
    assert len(found) >= 2
    for route in found:
        for api in (False, True):
            assert [who for who in [None, *ROLES] if opens(route, who, api)] == [who for who in ROLES if ROLES[who]]
        assert not opens(route, "admin", origin="http://127.0.0.1:1")
