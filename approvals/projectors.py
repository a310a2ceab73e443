"""What a run's events do to the ledger, inside each event's transaction."""

import json
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from approvals.content import stored, summary_of
from approvals.models import Approval, Status
from approvals.notifications import outbox
from common.db import rows_of
from common.live import topic_changed_on_commit
from runs.engine.events import ApprovalRequested, ApprovalWithdrawn, RunFinished
from runs.models import Run

# Every run's last commit waits for this, and the ORM would take two queries and ten times as long.
WORK_LEFT_BY_A_RUN = """
    SELECT EXISTS (SELECT 1 FROM approvals_approval WHERE run_id = %s),
           EXISTS (SELECT 1 FROM approvals_destination WHERE enabled AND endings <> 'none')
"""


def open_request(run_id: str, event: ApprovalRequested) -> None:
    run = Run.objects.only("team_name", "started_by", "background").get(pk=run_id)
    policy, now = event.policy, timezone.now()
    approval, created = Approval.objects.get_or_create(
        run=run,
        key=event.key,
        defaults={
            **summary_of(event.kind, event.content)._asdict(),
            "kind": event.kind,
            "task_id": event.task or "",
            "content": stored(event.content),
            "original_hash": event.request_hash,
            "request_hash": event.request_hash,
            "quorum": policy.quorum,
            "named_reviewers": json.dumps(policy.reviewers),
            "barred_user_id": run.started_by_id if policy.bar_starter else None,
            "created_at": now,
            "expires_at": now + timedelta(milliseconds=policy.expires_after_ms) if policy.expires_after_ms else None,
        },
    )
    if created:
        outbox.announce_request(run, approval)
        topic_changed_on_commit("inbox")


def withdraw_request(run_id: str, event: ApprovalWithdrawn) -> None:
    _withdraw(Approval.objects.filter(run=run_id, key=event.key))


def finish_run(run_id: str, event: RunFinished) -> None:
    [(has_requests, anyone_listens)] = rows_of(WORK_LEFT_BY_A_RUN, run_id)
    if has_requests:
        _withdraw(Approval.objects.filter(run=run_id))
    if anyone_listens:
        outbox.announce_ending(Run.objects.only("team_name", "background").get(pk=run_id), event.status)


def _withdraw(approvals: QuerySet[Approval]) -> None:
    if approvals.filter(status=Status.PENDING).update(status=Status.WITHDRAWN, decided_at=timezone.now()):
        topic_changed_on_commit("inbox")
