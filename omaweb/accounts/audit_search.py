"""Find audit entries by part of their subject, through each database's own index of text."""

import re
from typing import Any

from django.db import connection
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from common.db import rows_of
from runs.title_index import TRIGRAM, fts_phrase

MOST_CANDIDATES = 500

FIRST_TRIGRAM_FROM = "SELECT 1 FROM audit_trigrams WHERE term >= upper(%s) AND term <= upper(%s) LIMIT 1"
CANDIDATES = f"SELECT rowid FROM audit_subjects WHERE subject MATCH upper(%s) LIMIT {MOST_CANDIDATES}"
HAS_SHORT_PARTS = "short_parts(upper(object_repr)) @> short_parts(upper(%s))"


def with_subject(entries: QuerySet[Any], part: str) -> QuerySet[Any]:
    found = entries.filter(object_repr__icontains=part)
    return (_narrowed_on_sqlite if connection.vendor == "sqlite" else _narrowed_on_postgresql)(found, part)


def _narrowed_on_sqlite(found: QuerySet[Any], part: str) -> QuerySet[Any]:
    """A part that many subjects hold fills a page sooner without the index."""
    if len(part) < TRIGRAM:
        return found if rows_of(FIRST_TRIGRAM_FROM, part, part + "\U0010ffff" * 2) else found.none()
    candidates = [key for (key,) in rows_of(CANDIDATES, fts_phrase(part))]
    return found.filter(pk__in=candidates) if len(candidates) < MOST_CANDIDATES else found


def _narrowed_on_postgresql(found: QuerySet[Any], part: str) -> QuerySet[Any]:
    """The planner finds the trigram index by itself, but that holds only letters and digits."""
    has_trigram = re.search(rf"[^\W_]{{{TRIGRAM}}}", part)
    return found if has_trigram else found.filter(RawSQL(HAS_SHORT_PARTS, [part], BooleanField()))
