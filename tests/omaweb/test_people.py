import pytest
from django.contrib.auth.models import User
from django.test import Client

from common.errors import Refusal
from omaweb.accounts.links import password_path
from omaweb.accounts.roles import roles_of
from omaweb.accounts.tokens import token_for_username
from tests.omaweb.helpers import PASSWORD, TWICE, secret_in


def roles(user):
    return roles_of(User.objects.get(pk=user.pk))


def test_an_invited_person_chooses_a_password_and_has_their_roles(as_boss, client):
    invitation = {"username": "zoë", "email": "zoe@example.com", "roles": ["operator", "reviewer"]}
    link = secret_in(as_boss.post("/settings/people/new", invitation))
    assert "Invited" in as_boss.get("/settings/people").text
    client.post(link, TWICE)
    assert "Operator, reviewer" in client.get("/settings/tokens").text


@pytest.mark.parametrize(("name", "complaint"), [("BOSS", "already someone"), ("a b", "valid username")])
def test_a_refused_invitation_comes_back_filled_in(as_boss, name, complaint):
    page = as_boss.post("/settings/people/new", {"username": name, "email": "kept@example.com"}).text
    assert complaint in page
    assert "kept@example.com" in page
    assert User.objects.count() == 1


def test_a_change_of_roles_applies_to_the_next_call(as_boss, user_with, with_token):
    ada = user_with("operator")
    api = with_token(ada)
    as_boss.post(f"/settings/people/{ada.pk}", {"roles": ["viewer", "reviewer"]})
    assert api.get("/api/v1/me").json()["roles"] == ["viewer", "reviewer"]
    as_boss.post(f"/settings/people/{ada.pk}", {"email": ""})
    assert api.get("/api/v1/me").status_code == 403


def test_the_last_admin_can_be_neither_demoted_nor_deactivated(as_boss, boss, user_with):
    assert "boss is the last admin" in as_boss.post(f"/settings/people/{boss.pk}", {"roles": ["viewer"]}).text
    assert as_boss.post(f"/settings/people/{boss.pk}/deactivate").status_code == 409
    assert roles(boss) == ["admin"]
    user_with("admin")
    assert as_boss.post(f"/settings/people/{boss.pk}", {"roles": ["viewer"]}).url == "/"
    assert roles(boss) == ["viewer"]


def test_an_admin_with_only_tokens_does_not_replace_the_last_who_can_sign_in(boss, user_with, signed_in):
    boss.set_password(PASSWORD)
    boss.save()
    user_with("admin", name="ci")
    assert "last admin who can sign in" in signed_in(boss).post(f"/settings/people/{boss.pk}/deactivate").text


def test_deactivating_ends_sessions_tokens_and_links_for_good(as_boss, user_with, signed_in, with_token):
    ada = user_with("viewer", name="ada")
    ada.set_password(PASSWORD)
    ada.save()
    browser, api, link = signed_in(ada), with_token(ada), password_path(ada)
    credentials = {"login": "ada", "password": PASSWORD}

    as_boss.post(f"/settings/people/{ada.pk}/deactivate")
    assert "is deactivated" in Client().post("/accounts/login/", credentials, follow=True).text
    with pytest.raises(Refusal, match="deactivated"):
        token_for_username("ada", [])

    as_boss.post(f"/settings/people/{ada.pk}/reactivate")
    assert browser.get("/settings/tokens").status_code == 302
    assert api.get("/api/v1/me").status_code == 401
    assert Client().get(link).status_code == 404
    assert Client().post("/accounts/login/", credentials).url == "/"


def test_people_are_searched_and_paged(as_boss):
    User.objects.bulk_create(User(username=f"person{number:02}") for number in range(60))
    first = as_boss.get("/settings/people", {"q": "PERSON"})
    assert (len(first.context["people"]), "person59" in first.text) == (50, False)
    assert "person59" in as_boss.get(f"/settings/people{first.context['next_url']}").text


def test_a_search_for_people_ignores_the_case_of_any_letter(as_boss, user_with):
    emile = user_with(name="Émile")
    assert as_boss.get("/settings/people", {"q": "émi"}).context["people"] == [(emile, [])]
