"""Who made a change. Each app registers its own models with django-auditlog."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.signals import password_changed
from auditlog.models import LogEntry
from auditlog.registry import auditlog
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.db.models.signals import pre_save
from django.http import HttpRequest, HttpResponse

from omaweb.accounts.models import ApiToken

Handler = Callable[[HttpRequest], HttpResponse]

_request: ContextVar[HttpRequest | None] = ContextVar("audited_request", default=None)


def remember_request(get_response: Handler) -> Handler:
    """django-auditlog's own middleware reads the user before a token has named one, and loads the session."""

    def middleware(request: HttpRequest) -> HttpResponse:
        before = _request.set(request)
        try:
            return get_response(request)
        finally:
            _request.reset(before)

    return middleware


def record(
    subject: Model, changes: dict[str, list[Any]], *, action: int = LogEntry.Action.UPDATE, actor: User | None = None
) -> None:
    """Log a change that no registered field shows. `changes` maps a name to its old and new value."""
    LogEntry.objects.log_create(subject, action=action, changes=changes, actor=actor)


def start_auditing() -> None:
    auditlog.register(User, include_fields=["username", "email", "is_active"], m2m_fields={"groups"})
    auditlog.register(ApiToken, include_fields=["name", "expires_at"])
    pre_save.connect(_name_the_actor, LogEntry)
    password_changed.connect(_record_new_password)


def _name_the_actor(instance: LogEntry, **_: Any) -> None:
    if (request := _request.get()) is None:
        return
    user = getattr(request, "user", None)
    if instance.actor_id is None and user is not None and user.is_authenticated:
        instance.actor_id = user.pk
    with suppress(PermissionDenied):
        instance.remote_addr = get_adapter().get_client_ip(request)


def _record_new_password(user: User, **_: Any) -> None:
    record(user, {"password": [None, "changed"]})
