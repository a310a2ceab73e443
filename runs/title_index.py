"""Look words up in the trigram index of run titles."""

from typing import Any

from django.db import connection
from django.db.models import Lookup, QuerySet

from runs.search_models import RunTitle

TRIGRAM = 3
MOST_TRIGRAMS = 32

# Hops from one distinct trigram to the next, because listing them would read every place where each occurs.
TRIGRAMS_FROM = """
    WITH RECURSIVE found (term) AS (
        SELECT %s
        UNION ALL
        SELECT (SELECT term FROM runs_runtrigram WHERE term >= found.term || char(1) AND term <= %s LIMIT 1)
        FROM found WHERE found.term IS NOT NULL LIMIT %s
    )
    SELECT term FROM found WHERE length(term) = 3"""


class Match(Lookup):
    lookup_name = "match"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return f"{self.process_lhs(compiler, connection)[0]} MATCH %s", (self.rhs,)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return f"{self.process_lhs(compiler, connection)[0]} @@ lower(%s)::tsquery", (self.rhs,)


RunTitle._meta.get_field("title").register_lookup(Match)


def postgresql_titles_with(words: list[str]) -> QuerySet[Any, str]:
    """The runs whose title may hold all the words, newest first. The index has no order, so all of them are read."""
    starts = {word[at : at + TRIGRAM] for word in words for at in range(max(0, len(word) - TRIGRAM) + 1)}
    titles = RunTitle.objects.filter(title__match=" & ".join(map(_lexeme, starts)))
    return titles.order_by("-run_id").values_list("run_id", flat=True)


def sqlite_titles_with(words: list[str], first_id: str, last_id: str) -> QuerySet[RunTitle] | None:
    """Titles that may hold all the words, newest first, or None if the index cannot narrow them down."""
    spellings = [[word] if len(word) >= TRIGRAM else _trigrams_from(word.lower()) for word in words]
    if not all(spellings):
        return RunTitle.objects.none()
    conditions = [f"({' OR '.join(map(fts_phrase, each))})" for each in spellings if len(each) < MOST_TRIGRAMS]
    titles = RunTitle.objects.filter(rowid__range=(int(first_id[:16], 16), int(last_id[:16], 16)))
    return titles.filter(title__match=" AND ".join(conditions)).order_by("-rowid") if conditions else None


def _trigrams_from(start: str) -> list[str]:
    """Titles are indexed with two spaces after them, so wherever a short word occurs, a trigram starts with it."""
    with connection.cursor() as cursor:
        cursor.execute(TRIGRAMS_FROM, [start, start + "\U0010ffff" * 2, MOST_TRIGRAMS + 1])
        return [term for (term,) in cursor.fetchall()]


def fts_phrase(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))


def _lexeme(start: str) -> str:
    quoted = "'{}'".format(start.replace("\\", "\\\\").replace("'", "''"))
    return quoted if len(start) == TRIGRAM else f"{quoted}:*"
