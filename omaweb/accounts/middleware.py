from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from common.access import READ
from common.errors import Refusal
from omaweb.errors import API_PREFIX, show


class AccessMiddleware(MiddlewareMixin):
    """Every page needs a signed-in user with a role. A page that raises a Refusal shows its message."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if request.path_info.startswith(API_PREFIX) or not getattr(view, "login_required", True):
            return None
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        if not request.user.has_perm(READ):
            return render(request, "accounts/no_role.html", status=403)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return show(request, error) if isinstance(error, Refusal) else None
