"""Find audit entries by part of their subject, through each database's own index of text."""

import re
from typing import Any

from django.db import connection
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from common.db import rows_of
from common.text_search import TRIGRAM, containing, fts_query, tsquery

MOST_CANDIDATES = 500

CANDIDATES = f"SELECT rowid FROM audit_subjects WHERE subject MATCH %s LIMIT {MOST_CANDIDATES}"
HAS_TRIGRAMS = "trigrams_of(object_repr) @@ lower(%s)::tsquery"


def with_subject(entries: QuerySet[Any], part: str) -> QuerySet[Any]:
    found = entries.filter(containing(part, "object_repr"))
    return (_narrowed_on_sqlite if connection.vendor == "sqlite" else _narrowed_on_postgresql)(found, part)


def _narrowed_on_sqlite(found: QuerySet[Any], part: str) -> QuerySet[Any]:
    """A part that many subjects hold fills a page sooner without the index."""
    if not (query := fts_query([part], "audit_trigrams")):
        return found.none() if query is None else found
    candidates = [key for (key,) in rows_of(CANDIDATES, query)]
    return found.filter(pk__in=candidates) if len(candidates) < MOST_CANDIDATES else found


def _narrowed_on_postgresql(found: QuerySet[Any], part: str) -> QuerySet[Any]:
    """The planner finds pg_trgm's index by itself, and judges it well, but that holds only letters and digits."""
    if part.isspace() or re.search(rf"[^\W_]{{{TRIGRAM}}}", part):
        return found
    return found.filter(RawSQL(HAS_TRIGRAMS, [tsquery(part.split())], BooleanField()))
