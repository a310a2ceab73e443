from functools import cached_property

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from common.ids import new_id
from evals.formats.report import Result, ScorerRef, SetRef
from evals.formats.sets import CaseSpec, SetHeader


class EvalSet(models.Model):
    name = models.CharField(max_length=100, unique=True)
    latest = models.ForeignKey("SetVersion", models.SET_NULL, null=True, related_name="+")
    baseline = models.ForeignKey("Gate", models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/evals/sets/{self.pk}"


class SetVersion(models.Model):
    """It never changes once it is `used`. `tags` counts the cases that have each tag."""

    eval_set = models.ForeignKey(EvalSet, models.CASCADE, related_name="versions")
    version = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    defaults = models.JSONField(default=dict)
    case_count = models.IntegerField(default=0)
    tags = models.JSONField(default=dict)
    used = models.BooleanField(default=False)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["eval_set", "version"], name="one_set_version_per_label")]

    def __str__(self) -> str:
        return str(self.ref)

    @property
    def ref(self) -> SetRef:
        return SetRef(name=self.eval_set.name, version=self.version)

    @property
    def header(self) -> SetHeader:
        return SetHeader(**dict(self.ref), description=self.description, defaults=self.defaults)

    def definitions(self) -> list[str]:
        return list(self.cases.order_by("pk").values_list("definition", flat=True))

    def case_specs(self) -> list[CaseSpec]:
        return list(map(CaseSpec.model_validate_json, self.definitions()))


class Case(models.Model):
    """Cases keep the order of their primary keys."""

    version = models.ForeignKey(SetVersion, models.CASCADE, related_name="cases", db_index=False)
    name = models.CharField(max_length=200)
    tags = models.JSONField(default=list)
    definition = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["version", "id"])]
        constraints = [models.UniqueConstraint(fields=["version", "name"], name="one_case_per_id")]

    @cached_property
    def spec(self) -> CaseSpec:
        return CaseSpec.model_validate_json(self.definition)


class SavedPolicy(models.Model):
    """`source` is the JSON or YAML as it was written, comments included."""

    name = models.CharField(max_length=100, unique=True)
    source = models.TextField()
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name


class GateStatus(models.TextChoices):
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Gate(models.Model):
    """One eval of one set, and its progress. Every sample rewrites this row, so what is large is elsewhere.

    Whatever changes a gate or adds or ends one of its samples locks this row first.
    """

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    eval_set = models.ForeignKey(EvalSet, models.CASCADE, related_name="gates", db_index=False)
    version = models.ForeignKey(SetVersion, models.CASCADE, related_name="gates")
    target = models.CharField(max_length=300)
    scorers = models.JSONField()
    metadata = models.JSONField(default=dict)
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    source = models.ForeignKey("self", models.CASCADE, null=True, related_name="+", help_text="What it scores again.")
    baseline_id = models.CharField(max_length=32, blank=True)

    status = models.CharField(max_length=16, choices=GateStatus, default=GateStatus.RUNNING)
    stop_reason = models.TextField(blank=True)
    cancelled = models.BooleanField(default=False)
    repeats = models.IntegerField()
    total = models.IntegerField()
    started = models.IntegerField(default=0)
    tally = models.JSONField(default=dict, help_text="How many samples ended in each state.")
    run_tokens = models.BigIntegerField(default=0)
    run_cost = models.FloatField(null=True, default=0)
    judge_tokens = models.BigIntegerField(default=0)
    judge_cost = models.FloatField(null=True, default=0)
    averages = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["eval_set", "id"]), models.Index(fields=["status", "id"])]

    def __str__(self) -> str:
        return f"{self.version} on {self.target}"

    def get_absolute_url(self) -> str:
        return f"/evals/gates/{self.id}"

    @property
    def ended(self) -> bool:
        return self.status != GateStatus.RUNNING

    @property
    def complete(self) -> bool:
        return self.ended and not self.stop_reason

    @property
    def done(self) -> int:
        return sum(self.tally.values())

    @property
    def tokens(self) -> int:
        return self.run_tokens + self.judge_tokens

    @property
    def cost(self) -> float | None:
        return None if self.run_cost is None or self.judge_cost is None else self.run_cost + self.judge_cost

    @property
    def duration_ms(self) -> int:
        return round(((self.ended_at or timezone.now()) - self.created_at).total_seconds() * 1000)

    @property
    def scorer_refs(self) -> list[ScorerRef]:
        return [ScorerRef.model_validate(scorer) for scorer in self.scorers]


class Setup(models.Model):
    """The GateSpec that a gate started with, and its baseline if that came as a report."""

    gate = models.OneToOneField(Gate, models.CASCADE, primary_key=True, related_name="setup")
    definition = models.TextField()
    baseline = models.TextField(blank=True)


class Outcome(models.Model):
    """What an ended gate found, less what grows with its cases: the report's records and the changes."""

    gate = models.OneToOneField(Gate, models.CASCADE, primary_key=True, related_name="outcome")
    report = models.TextField()
    verdict = models.TextField()
    comparison = models.TextField(blank=True)


class SampleState(models.TextChoices):
    RUNNING = "running"
    SCORING = "scoring"
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"


# By the database's clock, because the workers' clocks may differ.
UNCLAIMED = models.Q(state__in=[SampleState.RUNNING, SampleState.SCORING]) & (
    models.Q(claimed_until=None) | models.Q(claimed_until__lte=Now())
)


class Sample(models.Model):
    """One repeat of one case. It copies what a report needs from its run, which retention may delete."""

    gate = models.ForeignKey(Gate, models.CASCADE, related_name="samples", db_index=False)
    position = models.IntegerField()
    case = models.ForeignKey(Case, models.DO_NOTHING, related_name="+")
    repeat = models.IntegerField()
    run_id = models.CharField(max_length=32, db_index=True)
    state = models.CharField(max_length=16, choices=SampleState, default=SampleState.RUNNING)

    claims = models.IntegerField(default=0, help_text="Each write of the worker that scores it checks this number.")
    claimed_until = models.DateTimeField(null=True)

    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost = models.FloatField(null=True)
    duration_ms = models.FloatField(default=0)
    ended_at = models.DateTimeField(null=True)
    error = models.JSONField(null=True)
    results = models.JSONField(default=dict)
    replies = models.JSONField(default=dict, help_text="What judges have answered, so that none is asked twice.")
    output = models.TextField(blank=True)
    structured = models.JSONField(null=True)

    class Meta:
        indexes = [models.Index(fields=["gate", "state", "position"])]
        constraints = [models.UniqueConstraint(fields=["gate", "position"], name="one_sample_per_position")]

    def get_absolute_url(self) -> str:
        return f"/evals/gates/{self.gate_id}/samples/{self.position}"

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def result_of(self, scorer: str) -> Result | None:
        return Result.model_validate(self.results[scorer]) if scorer in self.results else None


class Change(models.Model):
    """A case that a scorer rated otherwise than in the baseline."""

    gate = models.ForeignKey(Gate, models.CASCADE, related_name="changes", db_index=False)
    case = models.ForeignKey(Case, models.DO_NOTHING, related_name="+")
    scorer = models.CharField(max_length=200)
    before = models.FloatField()
    after = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["gate", "case"])]
