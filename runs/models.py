from collections import defaultdict
from collections.abc import Collection, Iterator

from django.conf import settings
from django.db import models
from django.utils import timezone

from common.ids import new_id
from runs.engine.events import Event, read_event
from runs.engine.plan import PlannedTask
from runs.engine.request import RunSpec


class RunStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUSPENDED = "suspended"
    OK = "ok"
    ERROR = "error"
    CANCELLED = "cancelled"
    TIMEOUT = "timeout"
    BUDGET_EXHAUSTED = "budget_exhausted"
    REJECTED = "rejected"


UNFINISHED = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.SUSPENDED)


class Relation(models.TextChoices):
    FORK = "fork"
    REPLAY = "replay"
    FOLLOW_UP = "follow_up"


class Worker(models.Model):
    """One lease, which covers every run that names this worker."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    name = models.CharField(max_length=200)
    started_at = models.DateTimeField(default=timezone.now)
    lease_until = models.DateTimeField()


class Run(models.Model):
    """The journal's totals and who drives it. Every commit rewrites this row, so what is large is elsewhere."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    team_name = models.CharField(max_length=100)
    title = models.CharField(max_length=300)
    metadata = models.JSONField(default=dict)
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, db_index=False)
    idempotency_key = models.CharField(max_length=255, blank=True)
    request_hash = models.CharField(max_length=64, blank=True)
    # Ids rather than foreign keys, so that deleting a run leaves its relatives whole.
    parent_id = models.CharField(max_length=32, blank=True)
    root_id = models.CharField(max_length=32, blank=True)
    relation = models.CharField(max_length=16, choices=Relation, blank=True)
    background = models.BooleanField(default=False, help_text="An eval's case, which gives way to people's runs.")

    status = models.CharField(max_length=16, choices=RunStatus, default=RunStatus.QUEUED)
    routing = models.JSONField(null=True)
    output = models.TextField(null=True)  # noqa: DJ001 - no answer is not an empty answer
    error = models.JSONField(null=True)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    usage_estimated = models.BooleanField(default=False)
    cost = models.FloatField(null=True, default=0, help_text="Dollars; null if any call had no known price.")
    task_count = models.IntegerField(default=0)
    tasks_ended = models.IntegerField(default=0)
    last_seq = models.IntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    worker = models.CharField(max_length=32, blank=True)
    epoch = models.IntegerField(default=0)
    crashes = models.IntegerField(default=0, help_text="Workers lost since the last recorded result.")

    class Meta:
        indexes = [
            models.Index(fields=["status", "id"]),
            models.Index(fields=["team_name", "id"]),
            models.Index(fields=["started_by", "id"]),
            models.Index(fields=["root_id"], condition=~models.Q(root_id=""), name="related_runs"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["started_by", "idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_run_per_idempotency_key",
            ),
            models.CheckConstraint(
                condition=models.Q(status="running") ^ models.Q(worker=""), name="only_running_runs_have_a_worker"
            ),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/runs/{self.id}"

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def spec(self) -> RunSpec:
        return RunSpec.model_validate_json(self.snapshot.definition)

    def journal(self, after: int = 0) -> Iterator[Event]:
        stored = RunEvent.objects.filter(run=self.id, seq__gt=after).order_by("seq")
        return map(read_event, stored.values_list("data", flat=True))


class Snapshot(models.Model):
    """The RunSpec that a run started with."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="snapshot")
    definition = models.TextField()


class RunEvent(models.Model):
    """Events and tasks are written under the lock on their run's row, so no constraint checks that it exists.

    PostgreSQL would look the run up for each row, by a plan kept from when reading every run was cheapest.
    """

    pk = models.CompositePrimaryKey("run", "seq")
    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False, db_constraint=False)
    seq = models.IntegerField()
    type = models.CharField(max_length=32)
    version = models.SmallIntegerField()
    # Text, because PostgreSQL's JSON type reorders keys and a replayed request must match.
    data = models.TextField()


def stored_journals(run_ids: Collection[str]) -> dict[str, list[str]]:
    """The events of several runs in one query, not yet parsed."""
    journals = defaultdict(list)
    for run_id, data in RunEvent.objects.filter(run__in=run_ids).order_by("run", "seq").values_list("run", "data"):
        journals[run_id].append(data)
    return journals


class Task(models.Model):
    """What the journal says about a task, written in the transaction of each event that changes it."""

    pk = models.CompositePrimaryKey("run", "task_id")
    run = models.ForeignKey(Run, models.CASCADE, related_name="tasks", db_index=False, db_constraint=False)
    task_id = models.CharField(max_length=128)
    position = models.IntegerField()
    definition = models.TextField()
    status = models.CharField(max_length=16)
    assignee = models.CharField(max_length=100, null=True)  # noqa: DJ001 - null in the API too
    output = models.TextField(null=True)  # noqa: DJ001
    structured = models.JSONField(null=True)
    error = models.JSONField(null=True)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost = models.FloatField(null=True)
    reused = models.BooleanField(default=False)

    @property
    def spec(self) -> PlannedTask:
        return PlannedTask.model_validate_json(self.definition)


class Mail(models.Model):
    """An event that someone other than the lease holder wants in the journal: a stop or a decision."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="mailbox")
    event = models.TextField()


class SavedPlan(models.Model):
    name = models.CharField(max_length=100, unique=True)
    team_name = models.CharField(max_length=100)
    definition = models.TextField()
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name
