"""Find text by any part of it, in any case, through an index of its trigrams.

On SQLite the index is an FTS5 table, and on PostgreSQL the tsvector that `trigrams_of` makes. Both pad the text with
two spaces, so wherever a word of one or two characters occurs, a trigram starts with it.
"""

import re

from django.db import connection
from django.db.models import Q

from common.db import rows_of

TRIGRAM = 3
MOST_TRIGRAMS = 32

# Hops from one distinct trigram to the next, because listing them would read every place where each occurs.
TRIGRAMS_FROM = f"""
    WITH RECURSIVE found (term) AS (
        SELECT %s
        UNION ALL
        SELECT (SELECT term FROM {{vocabulary}} WHERE term >= found.term || char(1) AND term <= %s LIMIT 1)
        FROM found WHERE found.term IS NOT NULL LIMIT {MOST_TRIGRAMS + 1}
    )
    SELECT term FROM found WHERE length(term) = {TRIGRAM}"""


def containing(part: str, *fields: str) -> Q:
    """True of a row with `part` in one of the fields. SQLite's LIKE ignores the case of ASCII letters only."""
    like = part.isascii() or connection.vendor != "sqlite"
    lookup, value = ("icontains", part) if like else ("iregex", re.escape(part))
    return Q(*((f"{field}__{lookup}", value) for field in fields), _connector=Q.OR)


def fts_query(words: list[str], vocabulary: str) -> str | None:
    """Matches what may hold all the words. It is empty if the index cannot narrow that down, and None if nothing does.

    `vocabulary` is the index's fts5vocab table.
    """
    spellings = [[word] if len(word) >= TRIGRAM else _trigrams_from(word.lower(), vocabulary) for word in words]
    if not all(spellings):
        return None
    return " AND ".join(f"({' OR '.join(map(_phrase, each))})" for each in spellings if len(each) < MOST_TRIGRAMS)


def tsquery(words: list[str]) -> str:
    """Matches what may hold all the words, once the database has put it in lower case."""
    starts = {word[at : at + TRIGRAM] for word in words for at in range(max(0, len(word) - TRIGRAM) + 1)}
    return " & ".join(map(_lexeme, starts))


def _trigrams_from(start: str, vocabulary: str) -> list[str]:
    return [term for (term,) in rows_of(TRIGRAMS_FROM.format(vocabulary=vocabulary), start, start + "\U0010ffff" * 2)]


def _phrase(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))


def _lexeme(start: str) -> str:
    quoted = "'{}'".format(start.replace("\\", "\\\\").replace("'", "''"))
    return quoted if len(start) == TRIGRAM else f"{quoted}:*"
