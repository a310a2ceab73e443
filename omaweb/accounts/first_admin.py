"""There is no default password: whoever can read the server's console creates the first admin."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User

from common.db import write_transaction
from omaweb.accounts.audit import record
from omaweb.accounts.links import DeadLink, new_link, use_link
from omaweb.accounts.models import OneTimeLink
from omaweb.accounts.people import add_person, admins, lock_admins, named, who_can_sign_in


def needs_setup() -> bool:
    return not who_can_sign_in(admins()).exists()


def setup_path() -> str | None:
    """A new one-time link, as long as no admin can sign in to the browser."""
    with write_transaction():
        return f"/setup/{new_link(None)}" if needs_setup() else None


def create_first_admin(key: str, username: str, password: str) -> User:
    hashed = make_password(password)  # Slow by design, so it comes before the transaction.
    with write_transaction():
        lock_admins()
        if not needs_setup():
            raise DeadLink
        use_link(key)
        OneTimeLink.objects.filter(user=None).delete()
        # `omaweb token` may have made this admin already, without a password.
        user = named(username)
        if user is None or not admins().contains(user):
            user = add_person(username, ["admin"])
        user.password = hashed
        user.save(update_fields=["password"])
        record(user, {"password": [None, "changed"]}, actor=user)
    return user
