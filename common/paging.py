"""Newest-first paging by primary key, which costs the same on any page of any table."""

from typing import Generic, NamedTuple, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from common.errors import Refusal

M = TypeVar("M", bound=Model)


class Page(NamedTuple, Generic[M]):
    items: list[M]
    next_cursor: str | None

    def next_url(self, request: HttpRequest) -> str | None:
        if self.next_cursor is None:
            return None
        query = request.GET.copy()
        query["cursor"] = self.next_cursor
        return f"{request.path}?{query.urlencode()}"


def page_of(rows: QuerySet[M], cursor: str | None, limit: int = 50) -> Page[M]:
    try:
        found = list((rows.filter(pk__lt=cursor) if cursor else rows).order_by("-pk")[: limit + 1])
    except (ValueError, ValidationError):
        raise Refusal("cursor: Use the nextCursor of the page before.") from None
    return Page(found[:limit], str(found[limit - 1].pk) if len(found) > limit else None)
