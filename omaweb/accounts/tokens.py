"""API tokens. Only their hashes are stored."""

import secrets
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connections
from django.utils import timezone

from common.db import rows_of, write_transaction
from common.errors import Refusal
from omaweb.accounts.models import ApiToken, hash_of
from omaweb.accounts.people import add_person, named
from omaweb.accounts.roles import add_roles

# Every API call runs this, and the ORM would take several times as long to build it as the database takes to answer.
OWNER_FIELDS = ("id", "is_superuser", "username", "first_name", "last_name", "email", "is_active")
OWNER_AND_ROLES = f"""
    SELECT role.name, {", ".join(f"person.{field}" for field in OWNER_FIELDS)}
    FROM accounts_apitoken token
    JOIN auth_user person ON person.id = token.user_id
    LEFT JOIN auth_user_groups held ON held.user_id = person.id
    LEFT JOIN auth_group role ON role.id = held.group_id
    WHERE token.hash = %s AND person.is_active AND (token.expires_at IS NULL OR token.expires_at > %s)
"""


def issue_token(user: User, name: str, lifetime: timedelta | None = None) -> str:
    token = f"oma_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + lifetime if lifetime else None
    with write_transaction():
        ApiToken.objects.create(user=user, name=name, hash=hash_of(token), expires_at=expires_at)
    return token


def token_for_username(username: str, roles: Iterable[str]) -> str:
    with write_transaction():
        user = named(username) or add_person(username)
        if not user.is_active:
            raise Refusal(f"{user} is deactivated. An admin can reactivate them under Settings, People.")
        add_roles(user, roles)
        return issue_token(user, "command line")


def owner_of(token: str) -> User | None:
    """The active user whom `token` belongs to, with their roles loaded."""
    rows = _owner_rows(hash_of(token))
    if not rows:
        return None
    user = User.from_db(DEFAULT_DB_ALIAS, OWNER_FIELDS, rows[0][1:])
    user.roles = [row[0] for row in rows]  # type: ignore[attr-defined]
    return user


def _owner_rows(token_hash: str) -> list[tuple[Any, ...]]:
    database = connections[DEFAULT_DB_ALIAS]
    query = partial(rows_of, OWNER_AND_ROLES, token_hash, str(database.ops.adapt_datetimefield_value(timezone.now())))
    # This query stands in for the one with which Django would test a kept connection.
    database.health_check_done = True
    try:
        return query()
    except (OperationalError, InterfaceError):
        database.close()
        return query()
