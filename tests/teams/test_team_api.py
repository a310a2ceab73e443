import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from tests.support.teams import team

SAMPLE = json.loads((Path(__file__).parents[1] / "vectors/files/team.json").read_text())


def test_the_sample_file_is_saved_read_versioned_and_deleted(server):
    api, name = server.api, team()["name"]
    assert api.post("/teams", json=SAMPLE).status_code == 201
    first = api.post("/teams", json={**SAMPLE, "name": name}).json()
    second = api.post("/teams", json={**first["definition"], "orchestrator": {"maxConcurrency": 2}})
    assert (first["version"], second.status_code, second.json()["version"]) == (1, 201, 2)
    assert api.get(f"/teams/{name}").json()["agents"] == SAMPLE["agents"]
    assert api.get("/teams", params={"limit": 1}).json()["items"] == [second.json()]
    versions = api.get(f"/teams/{name}/versions").json()["items"]
    assert [(each["version"], each["author"]) for each in versions] == [(2, "admin"), (1, "admin")]
    assert api.get(f"/teams/{name}/versions/1").json()["definition"] == first["definition"]
    assert api.delete(f"/teams/{name}").status_code == 204
    assert name in api.get(f"/teams/{name}").json()["error"]["message"]


def test_a_field_that_cannot_be_honoured_is_named_and_its_value_is_not_echoed(server):
    response = server.api.post("/teams", json=team(agents=[{"name": "a", "apiKey": "sk-mine"}], colour="red"))
    assert response.status_code == 422
    assert {issue["path"] for issue in response.json()["error"]["issues"]} == {"agents.0", "colour"}
    assert "apiKey" in response.text
    assert "sk-mine" not in response.text


def test_roles_decide_who_saves_and_who_waives(server):
    viewer, operator = server.api_as("team-viewer", "viewer"), server.api_as("team-operator", "operator")
    waiving = team(orchestrator={"approvals": {"waiveTools": ["bash"]}})
    assert viewer.get("/teams").status_code == 200
    assert viewer.post("/teams", json=team()).status_code == 403
    assert operator.post("/teams", json=team()).status_code == 201
    assert operator.post("/teams", json=waiving).status_code == 403
    assert server.api.post("/teams", json=waiving).status_code == 201


def test_saves_at_the_same_moment_each_get_their_own_version(any_server):
    body = team()
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda _: any_server.api.post("/teams", json=body), range(8)))
    assert sorted(answer.json()["version"] for answer in answers) == list(range(1, 9))


def test_a_form_that_names_a_team_with_a_nul_is_told_that_there_is_none(any_server):
    cookies = {"sessionid": any_server.credentials("admin")[1], "csrftoken": "x" * 32}
    with httpx.Client(cookies=cookies, headers={"X-CSRFToken": "x" * 32}, trust_env=False) as browser:
        assert "no team called" in browser.post(f"{any_server.url}/plans/check", data={"team": "a\0b"}).text
