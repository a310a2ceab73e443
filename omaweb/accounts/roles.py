"""Roles are Django groups, and each grants a fixed set of permissions."""

from collections.abc import Iterable
from typing import Any

from allauth.account.auth_backends import AuthenticationBackend
from django.contrib.auth.models import Group, User

from common.access import ADMINISTER, OPERATE, READ, REVIEW

ROLES = {
    "viewer": {READ},
    "operator": {READ, OPERATE},
    "reviewer": {READ, REVIEW},
    "admin": {READ, OPERATE, REVIEW, ADMINISTER},
}


def group_of(role: str) -> Group:
    return Group.objects.get_or_create(name=role)[0]


def add_roles(user: User, roles: Iterable[str]) -> None:
    user.groups.add(*map(group_of, roles))


def roles_of(user: Any) -> list[str]:
    if not hasattr(user, "roles"):
        user.roles = [group.name for group in user.groups.all()]
    return [role for role in ROLES if role in user.roles]


class RoleBackend(AuthenticationBackend):  # type: ignore[misc]
    def get_all_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        if not user_obj.is_active:
            return set()
        return {permission for role in roles_of(user_obj) for permission in ROLES[role]}
