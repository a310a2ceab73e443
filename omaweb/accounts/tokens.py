import hashlib
import secrets
from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction

from omaweb.accounts.models import ApiToken
from omaweb.accounts.roles import add_roles


def issue_token(user: User, name: str) -> str:
    token = f"oma_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, name=name, hash=_hash(token))
    return token


@transaction.atomic
def token_for_username(username: str, roles: Iterable[str]) -> str:
    user = User.objects.filter(username=username).first() or User.objects.create_user(username)
    add_roles(user, roles)
    return issue_token(user, "command line")


def owner_of(token: str) -> User | None:
    return User.objects.filter(api_tokens__hash=_hash(token), is_active=True).first()


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
