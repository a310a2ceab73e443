"""The ledger and the notification outbox. The migration adds triggers that keep the ledger's past unchanged."""

import json
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from common.ids import new_id
from common.text import digest
from runs.models import Run


class Status(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    SENT_BACK = "sent_back", "Sent back"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"


class Kind(models.TextChoices):
    PLAN = "plan"
    REVISION = "revision"
    TASK = "task"
    ROUND = "round"
    TOOL = "tool"
    RECOVERY = "recovery"


class Decision(models.TextChoices):
    APPROVE = "approve", "approved"
    REJECT = "reject", "rejected"
    REVISE = "revise", "sent back"


class Approval(models.Model):
    """A request for a decision. `content` and `request_hash` are those of the current `version`."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    run = models.ForeignKey(Run, models.CASCADE, related_name="approvals", db_index=False)
    key = models.TextField()
    kind = models.CharField(max_length=16, choices=Kind)
    task_id = models.CharField(max_length=128, blank=True)
    original_hash = models.CharField(max_length=64)
    quorum = models.PositiveSmallIntegerField(default=1)
    # JSON in a text column, because SQLite cannot search inside a JSON array.
    named_reviewers = models.TextField(default="[]")
    # People are plain ids throughout the ledger, so that deleting one rewrites nothing.
    barred_user_id = models.IntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)

    version = models.PositiveIntegerField(default=1)
    request_hash = models.CharField(max_length=64)
    title = models.CharField(max_length=200)
    detail = models.CharField(max_length=200, blank=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    code = models.CharField(max_length=32, blank=True)
    decided_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)
    # Last, so that SQLite reads the other columns without passing through it.
    content = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["status", "id"]),
            models.Index(fields=["expires_at"], condition=Q(status="pending"), name="approvals_that_may_expire"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["run", "key"], name="one_approval_per_step"),
            models.CheckConstraint(condition=Q(status__in=Status.values), name="approval_status_is_known"),
            models.CheckConstraint(condition=Q(kind__in=Kind.values), name="approval_kind_is_known"),
            models.CheckConstraint(condition=Q(quorum__gte=1), name="approval_needs_a_vote"),
            models.CheckConstraint(
                condition=Q(status="pending") ^ Q(decided_at__isnull=False), name="only_pending_approvals_are_undated"
            ),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/inbox/{self.id}"

    @property
    def pending(self) -> bool:
        return self.status == Status.PENDING

    @property
    def reviewers(self) -> list[str]:
        """Empty where any reviewer will do."""
        return list(json.loads(self.named_reviewers))

    def approvers(self) -> list[str]:
        """Who approved the current version. An edit voids the votes before it."""
        votes = self.votes.all()
        return [vote.reviewer for vote in votes if vote.version == self.version and vote.decision == Decision.APPROVE]

    def deciders(self) -> list[str]:
        """Whose votes closed the request. Nobody's, if it expired, was withdrawn or is still open."""
        if self.status == Status.APPROVED:
            return self.approvers()
        return [vote.reviewer for vote in self.votes.all() if vote.decision != Decision.APPROVE]

    def verified_content(self) -> dict[str, Any] | None:
        """The content, or None if it is no longer what the engine or the last editor stored."""
        hashes = [self.original_hash, *(edit.request_hash for edit in self.edits.all())]
        try:
            content: dict[str, Any] = json.loads(self.content)
        except ValueError:
            return None
        intact = digest(content) == self.request_hash == hashes[-1] and self.version == len(hashes)
        return content if intact else None


class Entry(models.Model):
    """What a reviewer did to a version. A trigger deletes it with its request, and nothing else can."""

    version = models.PositiveIntegerField()
    request_hash = models.CharField(max_length=64)
    user_id = models.IntegerField()
    reviewer = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Vote(Entry):
    approval = models.ForeignKey(Approval, models.DO_NOTHING, related_name="votes", db_index=False)
    decision = models.CharField(max_length=8, choices=Decision)
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "version", "user_id"], name="one_vote_per_reviewer_and_version"
            ),
            models.UniqueConstraint(
                fields=["approval"], condition=~Q(decision="approve"), name="one_rejection_ends_it"
            ),
            models.CheckConstraint(condition=Q(decision__in=Decision.values), name="vote_decision_is_known"),
        ]

    def __str__(self) -> str:
        return f"{self.approval} (run {self.approval.run_id}): {self.get_decision_display()}"


class Edit(Entry):
    """Made `version`, and keeps the content that it replaced."""

    approval = models.ForeignKey(Approval, models.DO_NOTHING, related_name="edits", db_index=False)
    replaced = models.TextField()

    class Meta:
        ordering = ["version"]
        constraints = [models.UniqueConstraint(fields=["approval", "version"], name="one_edit_per_version")]

    def __str__(self) -> str:
        return f"{self.approval} (run {self.approval.run_id}): edited"

    @property
    def replaced_content(self) -> dict[str, Any]:
        return dict(json.loads(self.replaced))


class Destination(models.Model):
    """Where notifications go. A webhook's `url` and `secret` are encrypted; its `origin` is safe to show."""

    class Medium(models.TextChoices):
        EMAIL = "email"
        WEBHOOK = "webhook"

    class Endings(models.TextChoices):
        NONE = "none", "Never"
        FAILURES = "failures", "Unless it succeeded"
        ALL = "all", "Always"

    name = models.CharField(max_length=100, unique=True)
    medium = models.CharField(max_length=8, choices=Medium)
    enabled = models.BooleanField(default=True)
    requests = models.BooleanField(default=True)
    endings = models.CharField(max_length=8, choices=Endings, default=Endings.FAILURES)
    team_name = models.CharField(max_length=100, blank=True)
    recipients = models.JSONField(default=list, blank=True)
    people_concerned = models.BooleanField(default=False)
    origin = models.CharField(max_length=300, blank=True)
    url = models.TextField(blank=True)
    secret = models.TextField(blank=True)
    # The web server's address when this was saved, because a worker knows none without OMAWEB_PUBLIC_URL.
    link_base = models.TextField(blank=True)
    secrets_changed_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "notification destination"

    def __str__(self) -> str:
        return self.name


class Delivery(models.Model):
    """One notification to one destination, written in the transaction of the event that it reports."""

    class Event(models.TextChoices):
        REQUESTED = "approval.requested", "New request"
        ENDED = "run.ended", "Run ended"
        TEST = "test", "Test"

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        SKIPPED = "skipped"

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    # No constraint: deleting a destination at the wrong moment must not fail a run's commit.
    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries", db_constraint=False)
    event = models.CharField(max_length=32, choices=Event)
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="deliveries")
    approval_id = models.CharField(max_length=32, blank=True)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["state", "due_at"])]
