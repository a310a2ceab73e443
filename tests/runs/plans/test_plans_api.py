import json
from pathlib import Path

import pytest
import yaml

from tests.support.teams import task, team

PLAN = json.loads((Path(__file__).parents[2] / "vectors/files/plan.json").read_text())


@pytest.fixture
def body(server):
    name = server.api.post("/teams", json=team(agents=("collector", "writer"))).json()["name"]
    return {"name": f"plan of {name}", "team": name, "plan": PLAN}


def test_a_plan_is_saved_listed_run_replaced_and_deleted(server, body):
    path = f"/plans/{body['name']}"
    assert server.api.post("/plans", json=body).status_code == 201
    newest = server.api.get("/plans").json()["items"][0]
    assert (newest["name"], newest["taskCount"], newest["goal"]) == (body["name"], 3, PLAN["goal"])

    saved = server.api.get(path).json()
    run = server.run({"team": saved["team"], "plan": saved["plan"]})
    assert (run["status"], [each["id"] for each in run["tasks"]]) == ("ok", ["features", "fixes", "notes"])

    replaced = server.api.put(path, json={"team": body["team"], "tasks": [task("A"), task("B", "a")]})
    first, second = replaced.json()["plan"]["tasks"]
    assert second["dependsOn"] == [first["id"]]

    assert server.api.delete(path).status_code == 204
    assert server.api.get(path).status_code == 404


@pytest.mark.parametrize(("file_format", "read"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_an_export_is_the_plan_that_was_saved(server, body, file_format, read):
    server.api.post("/plans", json=body)
    exported = server.api.get(f"/plans/{body['name']}/export", params={"format": file_format})
    assert read(exported.text) == PLAN
    assert f"{body['name']}.{file_format}" in exported.headers["Content-Disposition"]


def test_a_name_in_use_is_a_conflict(server, body):
    assert [server.api.post("/plans", json=body).status_code for _ in range(2)] == [201, 409]


@pytest.mark.parametrize(
    ("change", "status", "named"),
    [
        ({"plan": None, "tasks": [task("A", "Ghost"), task("B", assignee="nobody")]}, 422, ["Ghost", "nobody"]),
        ({"tasks": [task("A")]}, 422, ["either"]),
        ({"plan": {**PLAN, "version": 2}}, 422, ["version"]),
        ({"name": ".."}, 422, ["dots"]),
        ({"colour": "red"}, 422, ["colour"]),
        ({"team": "nobody"}, 404, ["nobody"]),
    ],
)
def test_a_faulty_plan_is_refused_with_every_fault_named(server, body, change, status, named):
    response = server.api.post("/plans", json=body | change)
    assert response.status_code == status
    assert all(each in response.json()["error"]["message"] for each in named)


def test_a_viewer_reads_plans_and_changes_none(server, body):
    server.api.post("/plans", json=body)
    viewer, path = server.api_as("vera", "viewer"), f"/plans/{body['name']}"
    assert viewer.get(path).status_code == 200
    assert viewer.post("/plans", json=body | {"name": "other"}).status_code == 403
    assert viewer.put(path, json={"team": body["team"], "plan": PLAN}).status_code == 403
    assert viewer.delete(path).status_code == 403
