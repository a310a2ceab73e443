"""The four permissions that roles grant, and how pages and calls ask for one."""

from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest

from common.errors import Forbidden

READ = "accounts.read"
OPERATE = "accounts.operate"
REVIEW = "accounts.review"
ADMINISTER = "accounts.administer"

ROLE_FOR = {READ: "viewer", OPERATE: "operator", REVIEW: "reviewer", ADMINISTER: "admin"}


def require(user: User, permission: str, to: str = "do this") -> None:
    if not user.has_perm(permission):
        raise Forbidden(f"You need the {ROLE_FOR[permission]} role to {to}. An admin can give it to you.")


def user_of(request: HttpRequest, permission: str = READ) -> User:
    """The signed-in user or the token's owner, who must hold `permission`."""
    user = cast(User, request.user)
    require(user, permission)
    return user
