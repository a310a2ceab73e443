"""One-time links that let someone choose a password, so that omaweb needs no mail server."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from common.db import write_transaction
from common.errors import NotFound, Refusal
from omaweb.accounts.audit import record
from omaweb.accounts.models import OneTimeLink, hash_of

LIFETIME = timedelta(days=7)


class DeadLink(NotFound):
    def __init__(self) -> None:
        super().__init__("This link has been used, replaced or has expired. Sign in, or ask an admin for a new one.")


def new_link(user: User | None) -> str:
    key = secrets.token_urlsafe(32)
    OneTimeLink.objects.create(user=user, hash=hash_of(key), expires_at=timezone.now() + LIFETIME)
    return key


def live_link(key: str) -> OneTimeLink:
    link = OneTimeLink.objects.filter(hash=hash_of(key), expires_at__gt=timezone.now()).first()
    if link is None:
        raise DeadLink
    return link


def use_link(key: str) -> None:
    """Of two transactions that use a link at once, only one deletes it."""
    if not live_link(key).delete()[0]:
        raise DeadLink


def password_path(user: User) -> str:
    """A link for an invitation or a forgotten password. It replaces the person's earlier one."""
    if not user.is_active:
        raise Refusal(f"{user} is deactivated. Reactivate them first.")
    with write_transaction():
        OneTimeLink.objects.filter(user=user).delete()
        record(user, {"password link": [None, "made"]})
        return f"/accounts/password/{new_link(user)}"


def choose_password(user: User, key: str, password: str) -> None:
    user.set_password(password)  # Slow by design, so it comes before the transaction.
    with write_transaction():
        use_link(key)
        user.save(update_fields=["password"])
        record(user, {"password": [None, "changed"]}, actor=user)
