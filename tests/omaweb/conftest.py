import pytest
from django.core.cache import cache
from django.test import Client

from omaweb.accounts.tokens import issue_token


@pytest.fixture(autouse=True)
def forget_failed_sign_ins():
    cache.clear()


@pytest.fixture
def signed_in():
    def sign_in(user):
        client = Client(raise_request_exception=False)
        client.force_login(user)
        return client

    return sign_in


@pytest.fixture
def with_token():
    def make(user):
        return Client(headers={"Authorization": f"Bearer {issue_token(user, 'test')}"}, raise_request_exception=False)

    return make


@pytest.fixture
def boss(user_with):
    return user_with("admin", name="boss")


@pytest.fixture
def as_boss(boss, signed_in):
    return signed_in(boss)
