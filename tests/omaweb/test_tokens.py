from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from common.errors import Refusal
from omaweb.accounts.models import ApiToken
from omaweb.accounts.tokens import issue_token, token_for_username
from tests.omaweb.helpers import secret_in


def me(client, token):
    return client.get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})


def test_a_token_is_shown_once_stored_hashed_and_dead_when_revoked(as_boss, client):
    made = as_boss.post("/settings/tokens", {"name": "<b>ci</b>", "lifetime": "30"})
    token = secret_in(made)
    assert "no-store" in made["Cache-Control"]
    assert me(client, token).json() == {"username": "boss", "email": "", "roles": ["admin"]}
    page = as_boss.get("/settings/tokens").text
    assert token not in page + str(ApiToken.objects.values())
    assert "&lt;b&gt;ci" in page
    as_boss.post(f"/settings/tokens/{ApiToken.objects.get().pk}/revoke")
    assert me(client, token).status_code == 401


def test_a_token_expires(boss, client):
    token = issue_token(boss, "brief", timedelta(minutes=1))
    assert me(client, token).status_code == 200
    ApiToken.objects.update(expires_at=timezone.now())
    assert me(client, token).status_code == 401


def test_only_an_admin_revokes_someone_elses_token(as_boss, user_with, signed_in):
    issue_token(user_with("viewer"), "theirs")
    path = f"/settings/tokens/{ApiToken.objects.get().pk}/revoke"
    assert signed_in(user_with("operator", "reviewer")).post(path).status_code == 403
    as_boss.post(path)
    assert not ApiToken.objects.exists()


def test_a_call_costs_one_query_and_touches_no_session(boss, as_boss, django_assert_num_queries):
    token = issue_token(boss, "ci")
    with django_assert_num_queries(1):
        response = me(as_boss, token)
    assert response.status_code == 200
    assert not response.cookies
    assert "Vary" not in response


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer oma_wrong", "Basic Ym9zczp4", "Bearer \xff\xfe"])
def test_neither_a_session_nor_a_bad_token_opens_the_api(as_boss, header):
    response = as_boss.get("/api/v1/me", headers={"Authorization": header})
    assert (response.status_code, response.json()["error"]["code"]) == (401, "UNAUTHORIZED")
    assert response["WWW-Authenticate"] == "Bearer"


def test_the_command_adds_roles_to_the_user_of_that_name(db, client):
    token_for_username("ci", ["viewer"])
    assert me(client, token_for_username("CI", ["reviewer"])).json()["roles"] == ["viewer", "reviewer"]
    assert User.objects.count() == 1


@pytest.mark.parametrize("name", ["", "two words", "x" * 151])
def test_the_command_refuses_a_name_that_could_not_sign_in(db, name):
    with pytest.raises(Refusal, match="A username has"):
        token_for_username(name, ["viewer"])
