"""Find runs, for the Runs page and the API. List with `page_of_runs`: it costs the same however many are stored."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Exists, Lookup, OuterRef, Q, QuerySet, Subquery
from pydantic import AfterValidator, BeforeValidator, Field

from common.errors import Refusal
from common.paging import Page, page_of
from common.schema import Spec, Text
from runs.models import UNFINISHED, Run, RunStatus
from runs.search_models import LABEL_CHARS, RunLabel, RunTitle

RUN_ID = re.compile("[0-9a-f]{32}")
TRIGRAM = 3
PROBE = 200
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
    def words(self) -> list[str]:
        return [] if RUN_ID.fullmatch(self.q.strip()) else self.q.split()


def find_runs(wanted: RunFilter) -> QuerySet[Run]:
    runs = _by_columns(wanted)
    for word in wanted.words:
        # SQLite's LIKE ignores the case of ASCII letters only, and PostgreSQL's index does not serve Django's.
        runs = runs.filter(title__iregex=re.escape(word))
    for label in wanted.metadata:
        runs = runs.filter(Exists(RunLabel.objects.filter(label=label, run_id=OuterRef("pk"))))
    return runs


def page_of_runs(
    wanted: RunFilter, cursor: str | None, limit: int = 50, *, among: QuerySet[Run] | None = None
) -> Page[Run]:
    """A page of `find_runs`, newest first. `among` can say what to load with each run."""
    if cursor and not RUN_ID.fullmatch(cursor):
        raise Refusal("cursor: Use the nextCursor of the page before.")
    runs = Run.objects.all() if among is None else among
    return page_of(runs.filter(pk__in=_newest_ids(wanted, cursor)[: limit + 1]), None, limit)


def _newest_ids(wanted: RunFilter, cursor: str | None) -> QuerySet[Any, str]:
    """Walks whichever index has the fewest candidates, and checks the other conditions on each."""
    first, beyond = _id_range(wanted)
    beyond = min(beyond, cursor or beyond)
    runs = find_runs(wanted).filter(pk__lt=beyond)
    if indexes := _indexes(wanted, first, beyond):
        by_columns = _by_columns(wanted).filter(pk__lt=beyond).order_by("-pk").values_list("pk", flat=True)
        sparsest = min([*indexes, by_columns], key=_reach)
        if sparsest is not by_columns:
            return sparsest.filter(Exists(runs.filter(pk=OuterRef("run_id"))))
    return runs.order_by("-pk").values_list("pk", flat=True)


def _by_columns(wanted: RunFilter) -> QuerySet[Run]:
    if RUN_ID.fullmatch(wanted.q.strip()):
        runs = Run.objects.filter(pk=wanted.q.strip())
    else:
        runs = Run.objects.all() if wanted.background else Run.objects.filter(background=False)
    if wanted.since or wanted.until:
        first, beyond = _id_range(wanted)
        runs = runs.filter(pk__gte=first, pk__lt=beyond)
    if wanted.team:
        runs = runs.filter(team_name=wanted.team)
    if wanted.person:
        runs = runs.filter(started_by=Subquery(User.objects.filter(username=wanted.person).values("pk")))
    if wanted.parent:
        # The second condition lets the database use its partial index.
        runs = runs.filter(Q(parent_id=wanted.parent), ~Q(parent_id=""))
    if wanted.status:
        runs = runs.filter(status=wanted.status)
        if wanted.status not in UNFINISHED and (wanted.team or wanted.person):
            runs = runs.filter(ended_at__isnull=False)
    return runs


def _id_range(wanted: RunFilter) -> tuple[str, str]:
    """An id begins with the microsecond at which its run was created, so dates need no index of their own."""

    def first_id(moment: datetime, later: int = 0) -> str:
        return f"{min(max(0, (moment - EPOCH) // timedelta(microseconds=1) + later), 2**54):014x}".ljust(32, "0")

    last = wanted.until or datetime.max.replace(tzinfo=UTC)
    return first_id(wanted.since or EPOCH), first_id(last, later=1)


class Match(Lookup):  # type: ignore[type-arg]
    lookup_name = "match"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return f"{self.process_lhs(compiler, connection)[0]} MATCH %s", (self.rhs,)


RunTitle._meta.get_field("title").register_lookup(Match)


def _indexes(wanted: RunFilter, first: str, beyond: str) -> list[QuerySet[Any, str]]:
    """For each condition with a table of its own, the ids of the runs that may meet it, newest first."""
    labels = RunLabel.objects.filter(run_id__gte=first, run_id__lt=beyond).order_by("-run_id")
    indexes: list[QuerySet[Any]] = [labels.filter(label=label) for label in wanted.metadata]
    phrases = ['"{}"'.format(word.replace('"', '""')) for word in wanted.words if len(word) >= TRIGRAM]
    if phrases and connection.vendor == "sqlite":
        titles = RunTitle.objects.filter(rowid__range=(int(first[:16], 16), int(beyond[:16], 16)))
        indexes.append(titles.filter(title__match=" ".join(phrases)).order_by("-rowid"))
    return [index.values_list("run_id", flat=True) for index in indexes]


def _reach(ids: QuerySet[Any, str]) -> str:
    """How far back the first few ids go. It is lowest for the index that skips the most runs."""
    return next(iter(ids[PROBE : PROBE + 1]), "")
