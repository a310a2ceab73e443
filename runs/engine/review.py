"""Ask a person, and act only on exactly what they approved."""

from typing import NamedTuple, TypeVar

from common.schema import Failure
from common.text import digest
from runs.engine import events as e
from runs.engine.approvals import Content
from runs.engine.outcomes import Failed, Parked
from runs.engine.run import ActiveRun

C = TypeVar("C", bound=Content)

INTEGRITY_ERROR = "APPROVAL_INTEGRITY_ERROR"


class Question(NamedTuple):
    key: str
    kind: e.ApprovalKind
    task: str | None = None
    parent: str | None = None


def review(run: ActiveRun, question: Question, content: C) -> tuple[C, e.ApprovalDecided]:
    """The decision, and the content as the reviewer left it. Parks until there is one."""
    journal = run.journal
    request = journal.find(e.ApprovalRequested, question.key) or _ask(run, question, content)
    decided = journal.find(e.ApprovalDecided, question.key)
    if decided is None and run.state.stop:
        raise Failed.again(run.state.stop.error)
    if decided is None:
        raise Parked(question.key)
    final = decided.content or request.content
    if decided.code == INTEGRITY_ERROR or (decided.decision == "approve" and not _intact(content, request, decided)):
        message = (
            f"What was stored for this {question.kind} no longer matches what the reviewer saw, so it did not run."
        )
        run.stop("error", failure := Failure(code=INTEGRITY_ERROR, message=message))
        raise Failed.again(failure)
    return type(content).model_validate(final) if decided.content else content, decided


def approve_or_stop(run: ActiveRun, question: Question, content: C) -> tuple[C, e.ApprovalDecided]:
    """As `review`, for the kinds whose rejection ends the run."""
    content, decided = review(run, question, content)
    if decided.decision != "approve" and (decided.decision, question.kind) != ("revise", "plan"):
        if run.recording and not run.state.stop:
            # Other branches ran while the reviewer thought, so the recorded stop comes only once they have.
            raise Parked
        failure = Failure(code=decided.code or "APPROVAL_REJECTED", message=rejection(decided, f"the {question.kind}"))
        run.stop("rejected", failure)
        raise Failed.again(failure)
    return content, decided


def rejection(decided: e.ApprovalDecided, what: str) -> str:
    who = ", ".join(decided.reviewers)
    opening = f"{who} rejected {what}" if who else f"Nobody approved {what}"
    return f"{opening}: {decided.reason}" if decided.reason else f"{opening}."


def _intact(content: Content, request: e.ApprovalRequested, decided: e.ApprovalDecided) -> bool:
    return (
        digest(request.content) == request.request_hash
        and digest(decided.content or request.content) == decided.request_hash
        and type(content).model_validate(request.content).subject == content.subject
    )


def _ask(run: ActiveRun, question: Question, content: Content) -> e.ApprovalRequested:
    if run.state.stop:
        raise Failed.again(run.state.stop.error)
    if run.recording:
        decided = run.recording.answer(e.ApprovalDecided, question.key)
        request = run.recording.answer(e.ApprovalRequested, question.key)
    else:
        shown = content.model_dump(mode="json", exclude_none=False)
        request = e.ApprovalRequested(
            **question._asdict(), content=shown, request_hash=digest(shown), policy=run.settings.approvals
        )
        if run.spec.unattended is None:
            return run.journal.append(request)
        request.reused, decided = True, _unattended(run, request)
    run.journal.append(request)
    run.journal.append(decided)
    return request


def _unattended(run: ActiveRun, request: e.ApprovalRequested) -> e.ApprovalDecided:
    if run.spec.unattended == "fail":
        message = f"This run needs a {request.kind} approval, and an eval has no reviewer."
        run.stop("error", failure := Failure(code="APPROVAL_REQUIRED", message=message))
        raise Failed.again(failure)
    acts = request.kind in ("tool", "recovery")
    return e.ApprovalDecided(
        key=request.key,
        task=request.task,
        decision="reject" if acts else "approve",
        request_hash=request.request_hash,
        reason="an eval never approves a tool call" if acts else "approved by the eval",
    )
