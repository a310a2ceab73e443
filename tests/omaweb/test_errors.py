import re

import pytest

from omaweb.accounts import api as accounts_api


@pytest.fixture
def api(boss, with_token):
    return with_token(boss)


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


@pytest.mark.parametrize("path", ["/api/", "/api/v1/", "/api/v1/nothing", "/api/v1/me/", "/api/v2/me"])
def test_an_unknown_api_path_is_a_json_404(api, path):
    assert error_of(api.get(path)) == (404, "NOT_FOUND")


def test_a_wrong_method_names_the_right_ones(api):
    response = api.put("/api/v1/me")
    assert error_of(response) == (405, "METHOD_NOT_ALLOWED")
    assert response["Allow"] == "GET"


def test_a_crash_is_a_json_500_that_gives_nothing_away(api, monkeypatch):
    monkeypatch.setattr(accounts_api, "roles_of", lambda user: {}["private detail"])
    response = api.get("/api/v1/me")
    assert error_of(response) == (500, "INTERNAL_ERROR")
    assert "private detail" not in response.text


def test_an_unlisted_host_is_told_which_setting_to_change_and_still_gets_its_health_check(api):
    host = {"Host": "box.invalid:8000"}
    for path in ("/", "/api/v1/me"):
        response = api.get(path, headers=host)
        assert (response.status_code, "OMAWEB_ALLOWED_HOSTS" in response.text) == (400, True)
    assert api.get("/healthz", headers=host).status_code == 200


@pytest.mark.parametrize("path", ["/api/v1/docs", "/api/v1/openapi.json"])
def test_the_api_docs_need_a_login_or_a_token(client, api, as_boss, user_with, signed_in, path):
    assert error_of(client.get(path)) == (401, "UNAUTHORIZED")
    assert client.get(path, headers={"Accept": "text/html"}).url.startswith("/accounts/login/")
    assert signed_in(user_with()).get(path).status_code == 403
    assert api.get(path).status_code == as_boss.get(path).status_code == 200


def test_the_schema_gives_camel_case_names_and_the_error_shape(api):
    schema = api.get("/api/v1/openapi.json").json()
    models = schema["components"]["schemas"]
    operations = [operation for path in schema["paths"].values() for operation in path.values()]
    names = [f"{model}.{name}" for model in models for name in models[model].get("properties", {})]
    names += [
        f".{each['name']}" for operation in operations for each in operation["parameters"] if each["in"] == "query"
    ]
    assert not [name for name in names if re.search(r"\.[a-z]+_", name)]
    assert all("ErrorAnswer" in str(operation["responses"]["4XX"]) for operation in operations)
    assert set(models["ErrorDetail"]["properties"]) == {"code", "message", "issues"}
