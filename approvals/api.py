"""List, read, edit and decide requests."""

from datetime import datetime
from typing import Any, Literal, Self

from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import Field, ModelWrapValidatorHandler, ValidationError, model_validator

from approvals import ledger
from approvals.edits import Change
from approvals.errors import InvalidDecision
from approvals.listing import get_approval, matching, waiting_for
from approvals.models import Approval, Kind, Status
from common.access import user_of
from common.api import Items, Limit, respond
from common.paging import page_of
from common.schema import Spec, Text, issues_from

router = Router(tags=["Approvals"])


class LedgerBody(Spec):
    request_hash: str = Field(description="The hash of the version that you read.")

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_with_the_ledgers_code(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(data)
        except ValidationError as error:
            raise InvalidDecision(issues=issues_from(error.errors())) from None


class DecisionBody(LedgerBody):
    decision: Literal["approve", "reject", "revise"]
    reason: Text | None = None


class EditBody(LedgerBody, Change):
    pass


class EntryOut(Spec):
    version: int
    request_hash: str
    reviewer: str
    created_at: datetime


class VoteOut(EntryOut):
    decision: str
    reason: str


class EditOut(EntryOut):
    replaced_content: Any


class ApprovalOut(Spec):
    id: str
    run: str
    task: str | None
    kind: Kind
    status: Status
    title: str
    detail: str
    content: dict[str, Any] | None = Field(description="Null if the stored content no longer matches its hash.")
    request_hash: str
    version: int
    quorum: int
    reviewers: list[str]
    approved_by: list[str]
    reason: str
    code: str | None
    created_at: datetime
    expires_at: datetime | None
    decided_at: datetime | None
    votes: list[VoteOut]
    edits: list[EditOut]


def describe(approval: Approval) -> ApprovalOut:
    return ApprovalOut(
        id=approval.id,
        run=approval.run_id,
        task=approval.task_id or None,
        kind=Kind(approval.kind),
        status=Status(approval.status),
        title=approval.title,
        detail=approval.detail,
        content=approval.verified_content(),
        request_hash=approval.request_hash,
        version=approval.version,
        quorum=approval.quorum,
        reviewers=approval.reviewers,
        approved_by=approval.approvers(),
        reason=approval.reason,
        code=approval.code or None,
        created_at=approval.created_at,
        expires_at=approval.expires_at,
        decided_at=approval.decided_at,
        votes=[VoteOut.model_validate(vote, from_attributes=True) for vote in approval.votes.all()],
        edits=[EditOut.model_validate(edit, from_attributes=True) for edit in approval.edits.all()],
    )


@router.get("/approvals", response=Items[ApprovalOut])
def list_approvals(
    request: HttpRequest,
    run: str = "",
    status: Status | None = None,
    kind: Kind | None = None,
    team: str = "",
    mine: bool = False,
    cursor: str | None = None,
    limit: Limit = 100,
) -> HttpResponse:
    """Newest first. `mine` keeps the pending requests on which you can still vote."""
    approvals = waiting_for(user_of(request)) if mine else Approval.objects.all()
    approvals = matching(approvals, run=run, status=status or "", kind=kind or "", team=team)
    page = page_of(approvals.prefetch_related("votes", "edits"), cursor, limit)
    return respond(Items[ApprovalOut](items=[describe(each) for each in page.items], next_cursor=page.next_cursor))


@router.get("/approvals/{approval_id}", response=ApprovalOut)
def read_approval(request: HttpRequest, approval_id: str) -> HttpResponse:
    return respond(describe(get_approval(approval_id)))


@router.post("/approvals/{approval_id}/decision", response=ApprovalOut)
def decide(request: HttpRequest, approval_id: str, body: DecisionBody) -> HttpResponse:
    """Vote. `revise` sends a plan back to the coordinator, with `reason` as your comment."""
    approval = ledger.decide(approval_id, user_of(request), body.decision, body.request_hash, body.reason or "")
    return respond(describe(approval))


@router.post("/approvals/{approval_id}/edit", response=ApprovalOut)
def edit(request: HttpRequest, approval_id: str, body: EditBody) -> HttpResponse:
    """Replace a plan's `tasks` or a call's `arguments`. That gives a new hash and voids earlier votes."""
    return respond(describe(ledger.edit(approval_id, user_of(request), body.request_hash, body)))
