"""Oldest-first paging without a count, for rows whose order people chose."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

PAGE_SIZE = 50


def numbered_page(request: HttpRequest, rows: QuerySet[Any]) -> dict[str, Any]:
    """The `items` of the page that the address names, and the links that ui/pager.html shows."""
    asked = request.GET.get("page", "")
    number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 9 else 1
    found = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])

    def link(to: int) -> str:
        query = request.GET.copy()
        query["page"] = str(to)
        return f"{request.path}?{query.urlencode()}"

    return {
        "items": found[:PAGE_SIZE],
        "previous_url": link(number - 1) if number > 1 else None,
        "next_url": link(number + 1) if len(found) > PAGE_SIZE else None,
    }
