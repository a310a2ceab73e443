from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.security import HttpBearer

from common.access import user_of
from omaweb.accounts.tokens import owner_of


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if (user := owner_of(token)) is None:
            return None
        request.user = user
        return user_of(request)
