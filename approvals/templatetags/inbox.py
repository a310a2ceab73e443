from django import template
from django.contrib.auth.models import User

from approvals.hidden import revealed
from approvals.listing import waiting_for

register = template.Library()

LARGEST_COUNT = 99
KIND_ICONS = {
    "plan": "workflow",
    "revision": "git-branch",
    "task": "play",
    "round": "layers",
    "tool": "terminal",
    "recovery": "rotate-ccw",
}


@register.filter
def waiting_count(user: User) -> str:
    """Runs on every page, so it stops counting at the largest number that it would show."""
    count = waiting_for(user)[: LARGEST_COUNT + 1].count()
    return f"{LARGEST_COUNT}+" if count > LARGEST_COUNT else str(count or "")


@register.filter
def kind_icon(kind: str) -> str:
    return KIND_ICONS[kind]


@register.filter
def reveal(text: object) -> str:
    return revealed("" if text is None else str(text))
