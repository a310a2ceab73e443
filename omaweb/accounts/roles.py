"""Roles are Django groups, and each grants a fixed set of permissions."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import Group, User

from common.access import ADMINISTER, OPERATE, READ, REVIEW

ROLES = {
    "viewer": {READ},
    "operator": {READ, OPERATE},
    "reviewer": {READ, REVIEW},
    "admin": {READ, OPERATE, REVIEW, ADMINISTER},
}


def add_roles(user: User, roles: Iterable[str]) -> None:
    user.groups.add(*(Group.objects.get_or_create(name=role)[0] for role in roles))


class RoleBackend(ModelBackend):
    def get_all_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        if not user_obj.is_active:
            return set()
        if not hasattr(user_obj, "roles"):
            user_obj.roles = list(user_obj.groups.values_list("name", flat=True))
        return {permission for role in user_obj.roles for permission in ROLES.get(role, ())}
