"""Find runs, for the Runs page and the API. List with `page_of_runs`: it costs the same however many are stored."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Annotated, Any

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from pydantic import AfterValidator, BeforeValidator, Field

from common.errors import Refusal
from common.paging import Page, page_of
from common.schema import Spec, Text
from common.text_search import containing
from runs.models import UNFINISHED, Run, RunStatus
from runs.search_models import LABEL_CHARS, RunLabel
from runs.title_index import postgresql_titles_with, sqlite_titles_with

RUN_ID = re.compile("[0-9a-f]{32}")
PROBE = 200
# A word counts as common while each stretch of runs has this many with it.
STRETCH, COMMON = 1000, 15
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _label(text: str) -> str:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise ValueError("Write it as key=value")
    return f"{key.strip()}={value.strip()}"[:LABEL_CHARS]


def _end_of_day(value: Any) -> Any:
    whole_day = type(value) is date or (isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value))
    return f"{value}T23:59:59.999999" if whole_day else value


Moment = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=moment.tzinfo or UTC))]


class RunFilter(Spec):
    """A run must meet every condition that is given."""

    q: Annotated[Text, Field(max_length=300, description="Words that the title contains, or a run's id.")] = ""
    team: Text = ""
    status: RunStatus | None = None
    since: Annotated[Moment | None, Field(description="A date or a time; UTC unless it says otherwise.")] = None
    until: Annotated[Moment | None, BeforeValidator(_end_of_day), Field(description="A date includes its day.")] = None
    person: Annotated[Text, Field(description="The user name of whoever started the run.")] = ""
    metadata: Annotated[
        list[Annotated[Text, AfterValidator(_label)]], Field(max_length=32, description="key=value; may repeat.")
    ] = []
    parent: Annotated[Text, Field(description="The run that was forked, replayed or followed up.")] = ""
    background: Annotated[bool, Field(description="Include the runs of eval cases.")] = False

    @property
    def run_id(self) -> str | None:
        return self.q.strip() if RUN_ID.fullmatch(self.q.strip()) else None

    @property
    def words(self) -> list[str]:
        return [] if self.run_id else self.q.split()


def page_of_runs(
    wanted: RunFilter, cursor: str | None, limit: int = 50, *, among: QuerySet[Run] | None = None
) -> Page[Run]:
    """Newest first. `among` can say what to load with each run."""
    if cursor and not RUN_ID.fullmatch(cursor):
        raise Refusal("cursor: Use the nextCursor of the page before.")
    found = [each for background in _kinds(wanted) for each in _newest_ids(wanted, background, cursor, limit + 1)]
    return page_of((Run.objects.all() if among is None else among).filter(pk__in=found), None, limit)


def _kinds(wanted: RunFilter) -> list[bool]:
    """The values of `background` to look under."""
    return [False, True] if wanted.background or wanted.run_id else [False]


def _newest_ids(wanted: RunFilter, background: bool, cursor: str | None, most: int) -> list[str]:
    """Walks whichever index has the fewest candidates, and checks the other conditions on each."""
    first, beyond = _id_range(wanted)
    beyond = min(beyond, cursor or beyond)
    # `background=False` would become `NOT background`, which SQLite cannot look up in an index.
    runs = _by_columns(wanted).filter(background__in=[background], pk__lt=beyond).order_by("-pk")
    ids = runs.values_list("pk", flat=True)
    matching = _by_the_rest(runs, wanted).annotate(run_id=F("pk")).values_list("run_id", flat=True)
    matches = Exists(matching.filter(pk=OuterRef("run_id")))
    indexes = _indexes(wanted, first, beyond)
    sparsest = min([*indexes, ids], key=partial(_reach, PROBE)) if indexes else ids
    found: QuerySet[Any, str] = matching if sparsest is ids else sparsest.filter(matches)
    if wanted.words and connection.vendor == "postgresql" and (horizon := _reach(STRETCH, sparsest)):
        # A common word soon fills a page, while its index would list every run that has it.
        newest = list(found.filter(run_id__gte=horizon)[:most])
        if len(newest) == most:
            return newest
        if len(newest) >= COMMON:
            return newest + _newest_ids(wanted, background, horizon, most - len(newest))
        found = postgresql_titles_with(wanted.words).filter(matches)
    return list(found[:most])


def _by_columns(wanted: RunFilter) -> QuerySet[Run]:
    """The conditions that the indexes named `listed_` and `ended_` serve together."""
    runs = Run.objects.filter(pk=wanted.run_id) if wanted.run_id else Run.objects.all()
    if wanted.since or wanted.until:
        first, beyond = _id_range(wanted)
        runs = runs.filter(pk__gte=first, pk__lt=beyond)
    if wanted.team:
        runs = runs.filter(team_name=wanted.team)
    if wanted.person:
        runs = runs.filter(started_by__in=list(User.objects.filter(username=wanted.person)))
    if wanted.status and wanted.status not in UNFINISHED:
        # The second condition is that of the partial indexes, which a query must repeat.
        runs = runs.filter(status=wanted.status, ended_at__isnull=False)
    return runs


def _narrow_conditions(wanted: RunFilter) -> list[Q]:
    """Few runs meet these, which SQLite's planner cannot know."""
    conditions = [Q(parent_id=wanted.parent, parent_id__gt="")] if wanted.parent else []
    return [*conditions, Q(status=wanted.status)] if wanted.status in UNFINISHED else conditions


def _by_the_rest(runs: QuerySet[Run], wanted: RunFilter) -> QuerySet[Run]:
    runs = runs.filter(*_narrow_conditions(wanted), *(containing(word, "title") for word in wanted.words))
    for label in wanted.metadata:
        runs = runs.filter(Exists(RunLabel.objects.filter(label=label, run_id=OuterRef("pk"))))
    return runs


def _id_range(wanted: RunFilter) -> tuple[str, str]:
    """An id begins with the microsecond at which its run was created, so dates need no index of their own."""

    def first_id(moment: datetime, later: int = 0) -> str:
        return f"{min(max(0, (moment - EPOCH) // timedelta(microseconds=1) + later), 2**54):014x}".ljust(32, "0")

    last = wanted.until or datetime.max.replace(tzinfo=UTC)
    return first_id(wanted.since or EPOCH), first_id(last, later=1)


def _indexes(wanted: RunFilter, first: str, beyond: str) -> list[QuerySet[Any, str]]:
    """For each condition with an index of its own, the ids of the runs that may meet it, newest first."""
    sources: list[QuerySet[Any]] = [RunLabel.objects.filter(label=label) for label in wanted.metadata]
    sources += [Run.objects.filter(condition).annotate(run_id=F("pk")) for condition in _narrow_conditions(wanted)]
    indexes = [source.filter(run_id__gte=first, run_id__lt=beyond).order_by("-run_id") for source in sources]
    if connection.vendor == "sqlite" and (titles := sqlite_titles_with(wanted.words, first, beyond)) is not None:
        indexes.append(titles)
    return [index.values_list("run_id", flat=True) for index in indexes]


def _reach(count: int, ids: QuerySet[Any, str]) -> str:
    """How far back the first ids go. It is lowest for the index that skips the most runs."""
    return next(iter(ids[count : count + 1]), "")
