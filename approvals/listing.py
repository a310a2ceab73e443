"""Finding requests, and who may decide them."""

import json

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import StrIndex

from approvals.errors import UnknownApproval
from approvals.models import Approval, Status, Vote
from common.access import REVIEW
from common.text_search import containing


def get_approval(approval_id: str) -> Approval:
    approval = Approval.objects.filter(pk=approval_id).first()
    if approval is None:
        raise UnknownApproval("There is no such request. Its run may have been deleted.")
    return approval


def why_barred(approval: Approval, user: User) -> str | None:
    """Why the team's rules keep this person from deciding or editing the request."""
    if approval.reviewers and user.username not in approval.reviewers:
        return f"This team names its reviewers: {', '.join(approval.reviewers)}."
    if approval.barred_user_id == user.pk:
        return "You started this run, and its team needs someone else to decide."
    return None


def waiting_for(user: User) -> QuerySet[Approval]:
    """The pending requests on which this person can still vote."""
    if not user.has_perm(REVIEW):
        return Approval.objects.none()
    voted = Vote.objects.filter(approval=OuterRef("pk"), version=OuterRef("version"), user_id=user.pk)
    return (
        Approval.objects.alias(named_at=StrIndex("named_reviewers", Value(json.dumps(user.username))))
        .filter(Q(named_reviewers="[]") | Q(named_at__gt=0), ~Exists(voted), status=Status.PENDING)
        .exclude(barred_user_id=user.pk)
    )


def matching(
    approvals: QuerySet[Approval], *, run: str = "", status: str = "", kind: str = "", team: str = "", text: str = ""
) -> QuerySet[Approval]:
    wanted = {"run": run, "status": status, "kind": kind, "run__team_name": team}
    approvals = approvals.filter(**{field: value for field, value in wanted.items() if value})
    return approvals.filter(containing(text.strip(), "title", "detail", "run__title")) if text.strip() else approvals
