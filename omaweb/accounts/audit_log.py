"""Reading the audit log: its filters and its entries."""

import re
from datetime import UTC, date, datetime, time
from typing import Any, Literal

from auditlog.models import LogEntry
from auditlog.registry import auditlog
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db.models import QuerySet
from pydantic import Field

from common.errors import Refusal
from common.paging import Page
from common.schema import Spec
from omaweb.accounts.audit_search import with_subject
from runs.models import Run

ACTIONS = {LogEntry.Action.CREATE: "created", LogEntry.Action.UPDATE: "changed", LogEntry.Action.DELETE: "deleted"}
# Where a model's name is not the word that the product uses.
KINDS = {"user": "person", "apitoken": "token", "vote": "decision", "edit": "approval edit"}
FIELDS = {"groups": "roles", "is_active": "active", "expires_at": "expires"}


class Change(Spec):
    field: str
    before: str | None
    after: str | None


class AuditEntry(Spec):
    id: int
    at: datetime
    actor: str | None = Field(description="Null for a command on the server, and for omaweb itself.")
    address: str | None
    action: str
    kind: str
    subject: str
    changes: list[Change]


class AuditFilter(Spec):
    q: str = Field("", description="Part of the subject's name.")
    actor: str = ""
    kind: str = ""
    action: Literal["", "created", "changed", "deleted"] = ""
    since: date | None = None
    until: date | None = None


def kinds() -> dict[str, int]:
    """The id of the content type of each kind of thing that the log can hold."""
    types = ContentType.objects.get_for_models(*auditlog.get_models(), Run)
    return dict(sorted((_kind(each), each.pk) for each in types.values()))


def matching(wanted: AuditFilter) -> QuerySet[Any]:
    lookups = {
        "actor__in": list(User.objects.filter(username__iexact=wanted.actor)) if wanted.actor else None,
        "content_type": kinds().get(wanted.kind, 0) if wanted.kind else None,
        "action": {name: number for number, name in ACTIONS.items()}.get(wanted.action),
        "timestamp__gte": wanted.since and datetime.combine(wanted.since, time.min, UTC),
        "timestamp__lte": wanted.until and datetime.combine(wanted.until, time.max, UTC),
    }
    given = {lookup: value for lookup, value in lookups.items() if value is not None}
    rows: QuerySet[Any] = LogEntry.objects.filter(**given).prefetch_related("actor")
    return with_subject(rows, wanted.q) if wanted.q else rows


def newest(rows: QuerySet[Any], cursor: str | None, limit: int = 50) -> Page[Any]:
    """By time and not by id, so that one index serves the order and the dates."""
    if cursor:
        last = LogEntry.objects.filter(pk=cursor).first() if re.fullmatch("[0-9]{1,18}", cursor) else None
        if last is None:
            raise Refusal("cursor: Use the nextCursor of the page before.")
        rows = rows.filter(timestamp__lte=last.timestamp).exclude(timestamp=last.timestamp, pk__gte=last.pk)
    found = list(rows.order_by("-timestamp", "-pk")[: limit + 1])
    return Page(found[:limit], str(found[limit - 1].pk) if len(found) > limit else None)


def entry_of(row: LogEntry) -> AuditEntry:
    return AuditEntry(
        id=row.pk,
        at=row.timestamp,
        actor=row.actor and row.actor.username,
        address=row.remote_addr,
        action=ACTIONS[row.action],
        kind=_kind(ContentType.objects.get_for_id(row.content_type_id)),
        subject=row.object_repr,
        changes=[change for item in sorted(row.changes_dict.items()) if (change := _change(*item))],
    )


def _kind(content_type: ContentType) -> str:
    return KINDS.get(content_type.model, str(content_type.name))


def _change(field: str, values: Any) -> Change | None:
    if isinstance(values, dict):  # How django-auditlog records a change of roles.
        names = ", ".join(sorted(values["objects"]))
        values = [None, names] if values["operation"] == "add" else [names, None]
    before, after = (None if value in (None, "None", "") else str(value) for value in values)
    if before is None and after is None:
        return None
    return Change(field=FIELDS.get(field, field.replace("_", " ")), before=before, after=after)
