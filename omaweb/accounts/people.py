"""Adding and changing people. People are deactivated, never deleted, so that the record of what they did stays."""

from collections.abc import Collection, Iterable

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Q, QuerySet

from common.db import write_transaction
from common.errors import Conflict, Refusal
from omaweb.accounts.models import OneTimeLink
from omaweb.accounts.roles import add_roles, group_of


def named(username: str) -> User | None:
    """Sign-in ignores case, so names that differ only in case are one name."""
    return User.objects.filter(username__iexact=User.normalize_username(username)).first()


def add_person(username: str, roles: Iterable[str] = (), email: str = "") -> User:
    try:
        User._meta.get_field("username").clean(username, None)
    except ValidationError:
        raise Refusal("A username has 1 to 150 letters, digits and the signs @ . + - _") from None
    taken = Conflict(f"There is already someone called {username}.")
    try:
        with write_transaction():
            if named(username):
                raise taken
            user = User.objects.create_user(username, email)
            add_roles(user, roles)
    except IntegrityError:
        raise taken from None
    return user


def update_person(user: User, roles: Collection[str], email: str) -> None:
    with write_transaction():
        if "admin" not in roles:
            _keep_an_admin_besides(user)
        user.groups.set(map(group_of, roles))
        user.email = email
        user.save(update_fields=["email"])


def deactivate(user: User) -> None:
    """End the person's sessions, tokens and link for good: reactivating brings none of them back."""
    with write_transaction():
        _keep_an_admin_besides(user)
        user.is_active = False
        user.save(update_fields=["is_active"])
        user.api_tokens.all().delete()
        OneTimeLink.objects.filter(user=user).delete()
        for session in Session.objects.iterator():
            if session.get_decoded().get(SESSION_KEY) == str(user.pk):
                session.delete()


def reactivate(user: User) -> None:
    with write_transaction():
        user.is_active = True
        user.save(update_fields=["is_active"])


def admins() -> QuerySet[User]:
    return User.objects.filter(is_active=True, groups__name="admin")


def who_can_sign_in(people: QuerySet[User]) -> QuerySet[User]:
    has_password = ~Q(password__startswith=UNUSABLE_PASSWORD_PREFIX) & ~Q(password="")
    return people.filter(has_password | Q(socialaccount__isnull=False) if settings.OIDC_ISSUER else has_password)


def lock_admins() -> None:
    """Make changes to who is an admin take turns, until the transaction ends."""
    Group.objects.select_for_update().get(pk=group_of("admin").pk)


def _keep_an_admin_besides(user: User) -> None:
    lock_admins()
    for kept, what in ((admins(), "admin"), (who_can_sign_in(admins()), "admin who can sign in")):
        if set(kept.values_list("pk", flat=True)) == {user.pk}:
            raise Conflict(f"{user} is the last {what}. Make someone else an admin first.", code="LAST_ADMIN")
