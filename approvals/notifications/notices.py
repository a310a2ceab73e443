"""What a notification says. It names the request or the run and links to it, and holds no content."""

from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth.models import User

from approvals.listing import get_approval, why_barred
from approvals.models import Approval, Delivery
from common.access import READ, REVIEW
from common.redaction import redact
from common.templatetags.ui import STATUSES
from common.text import excerpt
from runs.models import Run


class Notice(NamedTuple):
    headline: str
    lines: list[str]
    url: str
    data: dict[str, Any]


def notice_of(delivery: Delivery) -> Notice:
    base = settings.PUBLIC_URL or delivery.destination.link_base
    if delivery.run is None:
        lines = [f"Notifications reach “{delivery.destination.name}”."]
        return Notice("Test notification", lines, f"{base}/settings/notifications", {})
    if delivery.approval_id:
        return _request_notice(delivery.run, get_approval(delivery.approval_id), base)
    return _ending_notice(delivery.run, base)


def people_concerned(delivery: Delivery) -> list[str]:
    """The addresses of those who may decide the request, or of whoever started the run that ended."""
    people = User.objects.filter(is_active=True).exclude(email="").prefetch_related("groups")
    if delivery.approval_id:
        approval = get_approval(delivery.approval_id)
        return [user.email for user in people if user.has_perm(REVIEW) and not why_barred(approval, user)]
    starter = delivery.run and delivery.run.started_by_id
    return [user.email for user in people.filter(pk=starter or 0) if user.has_perm(READ)]


def _request_notice(run: Run, approval: Approval, base: str) -> Notice:
    title, url = redact(approval.title), base + approval.get_absolute_url()
    lines = _about(run)
    if approval.expires_at:
        lines.append(f"Expires: {approval.expires_at:%Y-%m-%d %H:%M} UTC")
    described = {
        "id": approval.id,
        "kind": approval.kind,
        "status": approval.status,
        "title": title,
        "expiresAt": approval.expires_at and approval.expires_at.isoformat(),
        "url": url,
    }
    return Notice(f"Approval needed: {title}", lines, url, {"run": _described(run, base), "approval": described})


def _ending_notice(run: Run, base: str) -> Notice:
    described = _described(run, base)
    lines = _about(run) + ([f"Error: {run.error['code']}"] if run.error else [])
    headline = f"Run {STATUSES[run.status].label.lower()}: {excerpt(described['title'], 100)}"
    return Notice(headline, lines, described["url"], {"run": described})


def _about(run: Run) -> list[str]:
    starter = [f"Started by: {run.started_by.username}"] if run.started_by else []
    return [f"Run: {redact(run.title)}", f"Team: {run.team_name}", *starter]


def _described(run: Run, base: str) -> dict[str, Any]:
    return {
        "id": run.id,
        "title": redact(run.title),
        "team": run.team_name,
        "status": run.status,
        "errorCode": run.error["code"] if run.error else None,
        "url": base + run.get_absolute_url(),
    }
