"""Look words up in the trigram index of run titles."""

from typing import Any

from django.db.models import Lookup, QuerySet

from common.text_search import fts_query, tsquery
from runs.search_models import RunTitle


class Match(Lookup):
    lookup_name = "match"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return f"{self.process_lhs(compiler, connection)[0]} MATCH %s", (self.rhs,)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return f"{self.process_lhs(compiler, connection)[0]} @@ lower(%s)::tsquery", (self.rhs,)


RunTitle._meta.get_field("title").register_lookup(Match)


def postgresql_titles_with(words: list[str]) -> QuerySet[Any, str]:
    """The runs whose title may hold all the words, newest first. The index has no order, so all of them are read."""
    return RunTitle.objects.filter(title__match=tsquery(words)).order_by("-run_id").values_list("run_id", flat=True)


def sqlite_titles_with(words: list[str], first_id: str, last_id: str) -> QuerySet[RunTitle] | None:
    """Titles that may hold all the words, newest first, or None if the index cannot narrow them down."""
    if (query := fts_query(words, "runs_runtrigram")) is None:
        return RunTitle.objects.none()
    titles = RunTitle.objects.filter(rowid__range=(int(first_id[:16], 16), int(last_id[:16], 16)))
    return titles.filter(title__match=query).order_by("-rowid") if query else None
