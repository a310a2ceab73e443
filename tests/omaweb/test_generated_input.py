"""Schemathesis sends what it derives from the OpenAPI schema, valid and not.

It is kept from the calls through which an admin names a URL or a command. Those get a fixed list of bad input.
"""

import json
import re
from contextlib import closing

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.omaweb.helpers import browser_session, finished_gate, one_task, submit, waiting_run
from tests.support.server import Server
from tests.support.teams import team

ADMINS_NAME_THINGS = re.compile("provider|connector|notification|webhook|destination")
BOUNDED = settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck), database=None)


@pytest.fixture(scope="module")
def fenced(tmp_path_factory, stub_process, postgres):
    """On PostgreSQL, which refuses more values than SQLite does."""
    stub_process.script([])
    env = {"OMAWEB_EGRESS": stub_process.url.removesuffix("/v1")}
    with closing(Server(tmp_path_factory.mktemp("fenced"), stub_process, postgres, env=env)) as server:
        yield server


def faults_of(operation, server, real_ids):
    faults = []

    @BOUNDED
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]), st.booleans())
    def send(case, about_a_real_thing):
        if about_a_real_thing:
            case.path_parameters = {key: real_ids.get(key, value) for key, value in case.path_parameters.items()}
        case.query.pop("wait", None)
        response = case.call(base_url=server.url, headers={"Authorization": server.api.headers["Authorization"]})
        refusal_has_the_shape = response.status_code < 400 or response.content.startswith(b'{"error":')
        if response.status_code >= 500 or not refusal_has_the_shape:
            faults.append(f"{response.status_code} {case.as_curl_command()[:600]}")

    send()
    return faults[:1]


def test_generated_calls_never_crash_and_refusals_have_the_one_shape(fenced):
    fenced.api.post("/teams", json=team("crew")).raise_for_status()
    real_ids = {
        "name": "crew",
        "run_id": fenced.run(one_task())["id"],
        "approval_id": waiting_run(fenced)[1]["id"],
        "gate_id": finished_gate(fenced),
    }
    # Python's regular expressions, which generate the values, have no Unicode categories.
    described = fenced.api.get("/openapi.json").text.replace(r"\\P{Cc}", r"[^\\x00-\\x1f\\x7f-\\x9f]")
    schema = schemathesis.openapi.from_dict(json.loads(described))
    operations = [each.ok() for each in schema.get_all_operations()]
    allowed = [each for each in operations if not ADMINS_NAME_THINGS.search(each.path)]
    assert len(allowed) > 30
    deletions_last = sorted(allowed, key=lambda each: each.method == "delete")
    faults = [fault for each in deletions_last for fault in faults_of(each, fenced, real_ids)]
    assert not faults, "\n".join([*faults, fenced.log.read_text()[-6000:]])


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        *(
            ("/providers", {"baseURL": url})
            for url in ("", "no scheme", "http://", "http://[", "http://127.0.0.1:99999")
        ),
        *(("/providers", {"name": name}) for name in ("", "a/b", "x" * 101, 5, None)),
        ("/providers", {"kind": "unheard-of"}),
        ("/providers", {"apiKey": "line\nbreak"}),
        ("/providers", {"apiKey": ["list"]}),
        ("/providers", {"maxConcurrency": -1}),
        ("/connectors", {"kind": "unheard-of"}),
        ("/connectors", {"command": ""}),
        ("/connectors", {"name": "x" * 101}),
        ("/connectors", {"args": "not a list"}),
        ("/connectors", {"env": {"A=B": "c"}}),
        ("/connectors", {"cwd": "relative"}),
        ("/connectors", {"url": "http://["}),
        ("/connectors", {"requestTimeoutMs": 1e400}),
    ],
    ids=ascii,
)
def test_a_bad_provider_or_connector_is_refused_with_the_field_named(fenced, stub, path, fields):
    valid = {
        "/providers": {"name": "second", "kind": "openai-compatible", "baseURL": stub.url},
        "/connectors": {"name": "idle", "kind": "process", "command": "true"},
    }
    response = fenced.api.post(path, content=json.dumps(valid[path] | fields))
    assert (response.status_code, next(iter(fields)) in response.text) == (422, True), response.text


@pytest.mark.parametrize(
    "url", ["", "no scheme", "http://", "http://[", "http://127.0.0.1:99999", "http://127.0.0.1/\0"]
)
def test_a_bad_webhook_address_comes_back_in_its_form(fenced, url):
    with browser_session(fenced) as browser:
        form = {"name": "kept-name", "endings": "all", "new_url": url}
        response = submit(browser, "/settings/notifications/new/webhook", form)
    assert "kept-name" in response.text
    assert "id_new_url_error" in response.text
    assert not fenced.sql("SELECT 1 FROM approvals_destination")
