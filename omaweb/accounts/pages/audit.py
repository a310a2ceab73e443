import json
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from common.access import ADMINISTER, user_of
from common.downloads import saved_as
from common.errors import Refusal
from omaweb.accounts.audit_export import as_csv, as_json
from omaweb.accounts.audit_log import ACTIONS, AuditFilter, entry_of, kinds, matching, newest

EXPORTS = {"csv": (as_csv, "text/csv; charset=utf-8"), "json": (as_json, "application/json")}


def log(request: HttpRequest) -> HttpResponse:
    page = newest(_rows(request), request.GET.get("cursor"))
    context = {
        "entries": [entry_of(row) for row in page.items],
        "next_url": page.next_url(request),
        "wanted": _filters(request),
        "kinds": kinds(),
        "actions": ACTIONS.values(),
    }
    return render(request, "accounts/audit.html", context)


def entry(request: HttpRequest, entry_id: int) -> HttpResponse:
    found = entry_of(get_object_or_404(_rows(request), pk=entry_id))
    changes = [(change.field, _for_diff(change.before), _for_diff(change.after)) for change in found.changes]
    return render(request, "accounts/audit_entry.html", {"entry": found, "changes": changes})


def export(request: HttpRequest) -> StreamingHttpResponse:
    rows = _rows(request)
    if (suffix := request.GET.get("format", "csv")) not in EXPORTS:
        raise Refusal("format: Choose csv or json.")
    write, content_type = EXPORTS[suffix]
    name = f"omaweb-audit-{timezone.now():%Y-%m-%d}.{suffix}"
    return StreamingHttpResponse(write(rows), content_type=content_type, headers=saved_as(name))


def _filters(request: HttpRequest) -> dict[str, str]:
    return {name: value for name in AuditFilter.model_fields if (value := request.GET.get(name, "").strip())}


def _rows(request: HttpRequest) -> QuerySet[Any]:
    user_of(request, ADMINISTER)
    return matching(AuditFilter.parse(_filters(request)))


def _for_diff(value: str | None) -> Any:
    """A JSON document is stored on one line, where a diff would show nothing useful."""
    try:
        return json.loads(value) if value and value.startswith(("{", "[")) else value
    except ValueError:
        return value
