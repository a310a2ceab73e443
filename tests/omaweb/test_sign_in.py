from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from omaweb.accounts.first_admin import setup_path
from omaweb.accounts.links import password_path
from omaweb.accounts.models import OneTimeLink
from omaweb.accounts.roles import roles_of
from tests.omaweb.helpers import PASSWORD, TWICE, text_of

pytestmark = pytest.mark.django_db


@pytest.fixture
def ada(user_with):
    user = user_with("viewer", name="ada")
    user.set_password(PASSWORD)
    user.save()
    return user


def sign_in(client, name="ada", password=PASSWORD, **more):
    return client.post("/accounts/login/", {"login": name, "password": password, **more})


def is_signed_in(client):
    return client.get("/settings/tokens").status_code == 200


def test_the_setup_link_makes_an_admin_and_then_every_setup_link_is_dead(client):
    earlier, path = setup_path(), setup_path()
    assert "There is no admin yet" in client.get("/accounts/login/").text
    assert client.post(path, {"username": "root", **TWICE}).url == "/"
    assert roles_of(User.objects.get()) == ["admin"]
    assert is_signed_in(client)
    assert setup_path() is None
    for used in (earlier, path):
        assert Client().post(used, {"username": "late", **TWICE}).status_code == 404
    assert "There is no admin yet" not in Client().get("/accounts/login/").text


def test_a_made_up_setup_link_does_nothing(client):
    setup_path()
    assert client.post("/setup/guess", {"username": "root", **TWICE}).status_code == 404
    assert not User.objects.exists()


def test_setup_gives_a_password_to_an_admin_who_had_only_tokens_but_promotes_nobody(client, boss, user_with):
    user_with("viewer", name="ci")
    path = setup_path()
    assert "already someone called ci" in client.post(path, {"username": "ci", **TWICE}).text
    client.post(path, {"username": "boss", **TWICE})
    assert User.objects.get(pk=boss.pk).check_password(PASSWORD)


@pytest.mark.parametrize(
    ("password", "again", "complaint"),
    [
        ("short", "short", "too short"),
        ("qwertyuiop", "qwertyuiop", "too common"),
        ("rootrootroot1", "rootrootroot1", "too similar"),
        (PASSWORD, "other", "passwords differ"),
    ],
)
def test_a_bad_password_keeps_the_link_and_the_name(client, password, again, complaint):
    path = setup_path()
    page = client.post(path, {"username": "rootrootroot", "password": password, "again": again}).text
    assert complaint in page
    assert 'value="rootrootroot"' in page
    assert client.get(path).status_code == 200


def test_signing_in_ignores_case_and_returns_only_to_this_site(ada):
    assert sign_in(Client(), "ADA", next="/runs").url == "/runs"
    assert sign_in(Client(), next="https://elsewhere.invalid/").url == "/"


def test_five_wrong_passwords_lock_a_name_for_a_while(client, ada):
    for _ in range(5):
        assert "username or password is wrong" in sign_in(client, password="wrong").text
    assert "Too many failed attempts" in sign_in(client).text
    assert not is_signed_in(client)


def test_sign_up_is_closed(client):
    response = client.post("/accounts/signup/", {"username": "eve", "password1": PASSWORD, "password2": PASSWORD})
    assert "Sign-up is closed" in response.text
    assert not User.objects.exists()


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(ada, signed_in):
    here, elsewhere = signed_in(ada), signed_in(ada)
    new = {"password1": "another long phrase", "password2": "another long phrase"}
    assert "not your current password" in here.post("/settings/password", {"oldpassword": "wrong", **new}).text
    here.post("/settings/password", {"oldpassword": PASSWORD, **new})
    assert is_signed_in(here)
    assert not is_signed_in(elsewhere)
    assert sign_in(Client(), password="another long phrase").status_code == 302


def test_someone_without_a_password_cannot_give_themselves_one(as_boss):
    assert as_boss.get("/settings/password", follow=True).status_code == 403


def test_a_password_link_works_once_and_ends_old_sessions(client, ada, signed_in):
    old, replaced, path = signed_in(ada), password_path(ada), password_path(ada)
    assert client.get(replaced).status_code == 404
    assert client.get(path).status_code == 200  # As a mail scanner would, which must not use it up.
    client.post(path, {"password": "another long phrase", "again": "another long phrase"})
    assert is_signed_in(client)
    assert not is_signed_in(old)
    assert Client().post(path, TWICE).status_code == 404


def test_a_link_expires_and_serves_only_its_own_purpose(client, ada):
    path = password_path(ada)
    assert client.get(path.replace("/accounts/password", "/setup")).status_code == 404
    assert client.get(setup_path().replace("/setup", "/accounts/password")).status_code == 404
    OneTimeLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "has expired" in client.post(path, TWICE).text


def test_someone_with_no_role_is_told_so_and_can_sign_out(user_with, signed_in):
    client = signed_in(user_with())
    assert "You have no role yet" in text_of(client.get("/settings/tokens"))
    client.post("/accounts/logout/")
    assert client.get("/settings/tokens").url.startswith("/accounts/login/")


def test_settings_opens_the_first_tab_that_the_user_may_see(as_boss, ada, signed_in):
    assert as_boss.get("/settings").url == "/settings/providers"
    assert signed_in(ada).get("/settings").url == "/settings/tokens"
