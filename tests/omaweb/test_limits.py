"""Each limit is refused by name, by a server that has little memory to spare."""

import itertools
import json
import re
import resource
from contextlib import closing
from pathlib import Path

import pytest

from tests.omaweb.helpers import browser_session, one_task
from tests.support.server import Server
from tests.support.teams import task, team

MB = 2**20
SPARE_MEMORY = 400 * MB

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux can cap a running process")


@pytest.fixture(scope="module")
def capped(tmp_path_factory, stub_process):
    with closing(Server(tmp_path_factory.mktemp("capped"), stub_process)) as server:
        server.run(one_task())
        used = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{server.web.pid}/status").read_text())[1]) * 1024
        resource.prlimit(server.web.pid, resource.RLIMIT_DATA, (used + SPARE_MEMORY,) * 2)
        yield server
        assert server.run(one_task())["status"] == "ok"


def tasks(count):
    return [task(f"t{number}") for number in range(count)]


def agents(count):
    return team(agents=[f"a{number}" for number in range(count)])


def cases(count):
    return {"name": "big", "version": "1", "cases": [{"id": str(number), "input": "x"} for number in range(count)]}


def nested(depth):
    return '{"team": ' + "[" * depth + "]" * depth + "}"


OVER = {
    "one task too many": ("/runs", lambda: one_task(tasks=tasks(5_001)), "MAX_TASKS"),
    "a body full of empty tasks": ("/runs", lambda: one_task(tasks=[{}] * 2_000_000), "MAX_TASKS"),
    "one agent too many": ("/teams", lambda: agents(101), "MAX_AGENTS"),
    "an inline team of many": ("/runs", lambda: one_task(team=agents(100_000)), "MAX_AGENTS"),
    "a long goal": ("/runs", lambda: {"team": team(), "goal": "é" * 100_001}, "MAX_GOAL_CHARS"),
    "a large body": ("/runs", lambda: one_task(goal="x" * 10 * MB), "MAX_BODY_BYTES"),
    "one level too deep": ("/runs", lambda: nested(64), "MAX_NESTING"),
    "millions of levels": ("/teams", lambda: nested(4_000_000), "MAX_NESTING"),
    "one case too many": ("/evalsets", lambda: cases(50_001), "MAX_CASES"),
    "a body full of empty cases": ("/evalsets", lambda: {**cases(0), "cases": [{}] * 2_000_000}, "MAX_CASES"),
}


def assert_refused(response, setting):
    assert response.status_code in (413, 422), response.text[:500]
    assert f"OMAWEB_{setting}" in response.json()["error"]["message"]
    assert len(response.content) < 10_000


@pytest.mark.parametrize(("path", "make", "setting"), OVER.values(), ids=OVER)
def test_a_body_over_a_limit_is_refused_by_name(capped, path, make, setting):
    body = make()
    content = body if isinstance(body, str) else json.dumps(body)
    assert_refused(capped.api.post(path, content=content, headers={"Content-Type": "application/json"}), setting)


def test_a_large_upload_is_refused_by_name(capped):
    assert_refused(capped.api.post("/files", files={"files": ("big.bin", bytes(50 * MB + 1))}), "MAX_UPLOAD_BYTES")
    assert not list(capped.data_dir.glob("blobs/*/*"))


def test_a_body_of_unstated_length_is_refused_without_being_held(capped):
    response = capped.api.post("/runs", content=itertools.repeat(bytes(MB), 2 * SPARE_MEMORY // MB))
    assert response.status_code == 413


def test_a_large_form_is_refused_on_a_page_that_names_the_limit(capped):
    with browser_session(capped) as browser:
        browser.get("/settings/tokens")
        response = browser.post("/settings/tokens", data={"name": "x" * 11 * MB}, headers={"Accept": "text/html"})
    assert (response.status_code, "(OMAWEB_MAX_BODY_BYTES). Nothing was saved" in response.text) == (413, True)


def test_what_is_just_within_the_limits_is_accepted(capped):
    assert capped.api.post("/teams", json=agents(100)).status_code == 201
    assert capped.api.post("/evalsets", json=cases(50_000)).status_code == 201
    assert capped.api.post("/files", files={"files": ("big.bin", bytes(50 * MB))}).status_code == 201
    planned = capped.run(one_task(goal="é" * 100_000, tasks=tasks(5_000), options={"planOnly": True}))
    assert len(planned["tasks"]) == 5_000
