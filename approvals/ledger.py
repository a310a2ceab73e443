"""Deciding, editing and expiring requests.

Every change locks the run's row first, as the engine's own writes do. So of simultaneous decisions one
wins, and a decision reaches the run's mailbox in the transaction that records its vote.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone

from approvals.content import stored, summary_of
from approvals.edits import Change, edited
from approvals.errors import AlreadyDecided, Altered, InvalidDecision, StaleDecision
from approvals.listing import get_approval, why_barred
from approvals.models import Approval, Decision, Edit, Status, Vote
from common.access import REVIEW, require
from common.db import write_transaction
from common.errors import Conflict, Forbidden
from common.live import topic_changed_on_commit
from common.text import clean, digest
from runs.engine.approvals import PlanContent
from runs.engine.events import ApprovalDecided, RunStopping, read_event
from runs.mailbox import lock_run, post
from runs.models import Mail

EXPIRED_CODE = "APPROVAL_EXPIRED"
LONGEST_REASON = 10_000
MOST_EXPIRIES_AT_ONCE = 500
OUTCOMES = {Decision.APPROVE: Status.APPROVED, Decision.REJECT: Status.REJECTED, Decision.REVISE: Status.SENT_BACK}


def decide(approval_id: str, user: User, decision: str, request_hash: str, reason: str = "") -> Approval:
    """Record a vote. One rejection ends the request; approval takes its quorum."""
    reason = clean(reason).strip()
    with _open_request(approval_id, user, request_hash) as (approval, content):
        _check_vote(approval, content, decision, reason)
        if approval.votes.filter(version=approval.version, user_id=user.pk).exists():
            raise AlreadyDecided("You have approved this already. It waits for other reviewers.")
        Vote.objects.create(**_entry(approval, user), decision=decision, reason=reason)
        if decision != Decision.APPROVE or len(approval.approvers()) >= approval.quorum:
            _close(approval, OUTCOMES[Decision(decision)], reason)
            outcome = ApprovalDecided(
                key=approval.key,
                decision=decision,
                request_hash=approval.request_hash,
                content=content if approval.request_hash != approval.original_hash else None,
                reason=reason,
                reviewers=approval.deciders(),
            )
            post(approval.run_id, outcome)
    return approval


def edit(approval_id: str, user: User, request_hash: str, change: Change) -> Approval:
    """Replace a plan's tasks or a call's arguments. The new version starts without votes."""
    with _open_request(approval_id, user, request_hash) as (approval, content):
        content = edited(approval, content, change)
        replaced, approval.content = approval.content, stored(content)
        approval.version += 1
        approval.request_hash = digest(content)
        approval.title, approval.detail = summary_of(approval.kind, content)
        approval.save(update_fields=["content", "version", "request_hash", "title", "detail"])
        Edit.objects.create(**_entry(approval, user), replaced=replaced)
    return approval


def expire_overdue() -> None:
    overdue = Approval.objects.filter(status=Status.PENDING, expires_at__lte=timezone.now())
    for approval_id in list(overdue.values_list("pk", flat=True)[:MOST_EXPIRIES_AT_ONCE]):
        with write_transaction():
            _close_if_void(_locked(approval_id))


def _why_closed(approval: Approval) -> Conflict:
    if approval.code == Altered.code:
        return Altered(approval.reason)
    if approval.status == Status.EXPIRED:
        return StaleDecision("This request expired before anyone decided it.")
    if approval.status == Status.WITHDRAWN:
        return AlreadyDecided("This request was withdrawn, because its run or task stopped.")
    outcome = approval.get_status_display().lower()
    return AlreadyDecided(f"This request was already {outcome} by {', '.join(approval.deciders())}.")


@contextmanager
def _open_request(approval_id: str, user: User, request_hash: str) -> Iterator[tuple[Approval, dict[str, Any]]]:
    """A transaction around a request that this person may change, and that is still as they saw it."""
    require(user, REVIEW, "decide or edit a request")
    with write_transaction():
        approval = _locked(approval_id)
        if barred := why_barred(approval, user):
            raise Forbidden(barred)
        if (content := _close_if_void(approval)) is not None:
            if request_hash != approval.request_hash:
                raise StaleDecision("That hash is not this request's. If it was edited since, read it again first.")
            topic_changed_on_commit("inbox")
            yield approval, content
            return
    # Raised after the commit, so that a request which was found void stays closed.
    raise _why_closed(approval)


def _locked(approval_id: str) -> Approval:
    lock_run(get_approval(approval_id).run_id)
    return get_approval(approval_id)


def _close_if_void(approval: Approval) -> dict[str, Any] | None:
    """Close a request that is cancelled, expired or altered. Returns the content of one that remains open."""
    if not approval.pending:
        return None
    if _is_being_cancelled(approval.run_id):
        _close(approval, Status.WITHDRAWN, "")
        return None
    if approval.expires_at and approval.expires_at <= timezone.now():
        _void(approval, Status.EXPIRED, EXPIRED_CODE, "Nobody decided before the request expired.")
        return None
    if (content := approval.verified_content()) is None:
        _void(
            approval,
            Status.REJECTED,
            Altered.code,
            "The stored request no longer matches its hash, so it was rejected.",
        )
    return content


def _is_being_cancelled(run_id: str) -> bool:
    """A cancellation waits in the mailbox until a worker takes the run."""
    waiting = Mail.objects.filter(run=run_id, event__contains="run.stopping").values_list("event", flat=True)
    return any(isinstance(read_event(event), RunStopping) for event in waiting)


def _void(approval: Approval, status: Status, code: str, reason: str) -> None:
    _close(approval, status, reason, code)
    rejection = ApprovalDecided(
        key=approval.key,
        decision="reject",
        request_hash=approval.original_hash,
        reason=reason,
        code=code,
    )
    post(approval.run_id, rejection)


def _close(approval: Approval, status: Status, reason: str, code: str = "") -> None:
    approval.status, approval.reason, approval.code, approval.decided_at = status, reason, code, timezone.now()
    approval.save(update_fields=["status", "reason", "code", "decided_at"])
    topic_changed_on_commit("inbox")


def _check_vote(approval: Approval, content: dict[str, Any], decision: str, reason: str) -> None:
    if decision not in Decision.values:
        raise InvalidDecision("decision: Choose approve, reject or revise.")
    if len(reason) > LONGEST_REASON:
        raise InvalidDecision(f"reason: Keep it to {LONGEST_REASON:,} characters.")
    if decision != Decision.REVISE:
        return
    if approval.kind != "plan" or not PlanContent.model_validate(content).from_coordinator:
        raise InvalidDecision("Only a plan that the coordinator made can be sent back to it.")
    if not reason:
        raise InvalidDecision("reason: Tell the coordinator what to change.")


def _entry(approval: Approval, user: User) -> dict[str, Any]:
    return {
        "approval": approval,
        "version": approval.version,
        "request_hash": approval.request_hash,
        "user_id": user.pk,
        "reviewer": user.username,
    }
