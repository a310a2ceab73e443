"""Tags and filters available in every template. docs/ui.md has examples."""

import difflib
import json
import re
import time
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import NamedTuple

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from common.markdown import render as render_markdown

register = template.Library()

ICONS = Path(__file__).resolve().parents[2] / "static" / "vendor" / "lucide"
MISSING = "—"
DIFF_SECONDS = 1
DIFF_CONTEXT = 3


class Look(NamedTuple):
    label: str
    icon: str
    tone: str = ""


STATUSES = {
    "queued": Look("Queued", "clock"),
    "running": Look("Running", "loader-circle", "info"),
    "suspended": Look("Waiting", "circle-pause", "warn"),
    "ok": Look("Succeeded", "circle-check", "ok"),
    "error": Look("Failed", "circle-x", "error"),
    "cancelled": Look("Cancelled", "circle-stop"),
    "timeout": Look("Timed out", "timer-off", "error"),
    "budget_exhausted": Look("Out of budget", "wallet", "error"),
    "rejected": Look("Rejected", "ban", "error"),
    "blocked": Look("Blocked", "hourglass"),
    "pending": Look("Pending", "circle-dashed"),
    "in_progress": Look("Running", "loader-circle", "info"),
    "completed": Look("Completed", "circle-check", "ok"),
    "failed": Look("Failed", "circle-x", "error"),
    "skipped": Look("Skipped", "skip-forward"),
    "not_run": Look("Not run", "circle-slash", "hollow"),
    "approved": Look("Approved", "circle-check", "ok"),
    "expired": Look("Expired", "timer-off", "warn"),
    "withdrawn": Look("Withdrawn", "undo-2"),
    "passed": Look("Passed", "circle-check", "ok"),
}


@cache
def _shapes() -> dict[str, SafeString]:
    """The inside of each icon's <svg>. The stylesheet supplies the stroke, which keeps long tables small."""
    return {
        path.stem: mark_safe("".join(re.findall(r"<\w[^<>]*/>", path.read_text(encoding="utf-8"))))
        for path in ICONS.glob("*.svg")
    }


@register.simple_tag
def icon(name: str, css_class: str = "") -> SafeString:
    if name not in _shapes():
        raise ValueError(f"There is no icon named {name!r}. Pick one from static/vendor/lucide.")
    classes = f"icon icon-{name} {css_class}".strip()
    return format_html('<svg class="{}" viewBox="0 0 24 24" aria-hidden="true">{}</svg>', classes, _shapes()[name])


@register.simple_tag
def status(value: object, label: str = "") -> SafeString:
    name = str(value)
    look = STATUSES.get(name) or Look(name.replace("_", " ").capitalize(), "circle")
    return format_html(
        '<span class="status {}" data-status="{}">{}{}</span>', look.tone, name, icon(look.icon), label or look.label
    )


@register.simple_tag(takes_context=True)
def current(context: template.Context, href: str) -> str:
    """Mark a link as current when the page is at or below its address."""
    path = getattr(context.get("request"), "path", "")
    return mark_safe('aria-current="page"') if path == href or path.startswith(f"{href}/") else ""


class DiffLine(NamedTuple):
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


def _lines(value: object) -> list[str]:
    if value is None:
        return []
    return (value if isinstance(value, str) else pretty_json(value)).splitlines()


def _gap(count: int) -> Iterator[DiffLine]:
    if count:
        yield DiffLine("gap", f"{count} unchanged line{'s' if count > 1 else ''}")


class _HurriedMatcher(difflib.SequenceMatcher[str]):
    """difflib is cubic on repetitive text. What is unmatched when time is up shows as removed and added."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._deadline = time.monotonic() + DIFF_SECONDS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        if time.monotonic() > self._deadline:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def _diff_lines(old: list[str], new: list[str]) -> Iterator[DiffLine]:
    if old == new:
        return
    shown = 0
    for group in _HurriedMatcher(old, new).get_grouped_opcodes(DIFF_CONTEXT):
        yield from _gap(group[0][1] - shown)
        for operation, old_start, old_end, new_start, new_end in group:
            if operation == "equal":
                for i in range(old_start, old_end):
                    yield DiffLine("same", old[i], i + 1, i + 1 + new_start - old_start)
            else:
                yield from (DiffLine("removed", old[i], old=i + 1) for i in range(old_start, old_end))
                yield from (DiffLine("added", new[i], new=i + 1) for i in range(new_start, new_end))
            shown = old_end
    yield from _gap(len(old) - shown)


@register.inclusion_tag("ui/diff.html")
def diff(before: object, after: object) -> dict[str, list[DiffLine]]:
    """Compare two texts line by line. Other values are compared as JSON."""
    return {"lines": list(_diff_lines(_lines(before), _lines(after)))}


@register.filter
def markdown(text: object) -> SafeString:
    return mark_safe(render_markdown("" if text is None else str(text)))


# A variable that a template cannot resolve reaches a filter as "", so each filter takes that as None.


@register.filter
def duration(value: float | timedelta | str | None) -> str:
    """Milliseconds, or a timedelta, in at most two units."""
    if value is None or value == "":
        return MISSING
    ms = max(0, round(value.total_seconds() * 1000 if isinstance(value, timedelta) else float(value)))
    if ms < 1000:
        return f"{ms} ms"
    if ms < 10_000:
        return f"{round(ms / 1000, 1):g} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    first = next(i for i, (amount, _) in enumerate(parts) if amount)
    return " ".join(f"{amount} {unit}" for amount, unit in parts[first : first + 2] if amount)


@register.filter
def tokens(value: float | str | None) -> str:
    if value is None or value == "":
        return MISSING
    amount = float(value)
    for suffix in ("", "k", "M"):
        if abs(round(amount, 1)) < 1000:
            return f"{round(amount, 1):g}{suffix}"
        amount /= 1000
    return f"{round(amount, 1):g}B"


@register.filter
def dollars(value: float | Decimal | str | None) -> str:
    """A cost. Neither an unknown cost nor a tiny one may read as free."""
    if value is None or value == "":
        return "unknown"
    amount = abs(float(value))
    sign = "-" if float(value) < 0 else ""
    if 0 < amount < 0.0001:
        return f"{sign}<$0.0001"
    if 0 < amount < 0.1:
        return f"{sign}${amount:.4f}".removesuffix("0").removesuffix("0")
    return f"{sign}${amount:,.2f}"


@register.filter
def pretty_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def _relative(seconds: float) -> str:
    """app.js repeats this wording to keep it fresh."""
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if amount := int(abs(seconds) // size):
            return f"{amount} {unit} ago" if seconds > 0 else f"in {amount} {unit}"
    return "just now" if seconds > -5 else "in under a minute"


@register.filter
def ago(value: datetime | str | None) -> str:
    """A datetime or ISO 8601 text, past or future, as a relative <time>."""
    if not value:
        return MISSING
    moment = (datetime.fromisoformat(value) if isinstance(value, str) else value).astimezone()
    text = _relative((timezone.now() - moment).total_seconds())
    return format_html('<time datetime="{}" data-relative>{}</time>', moment.isoformat(timespec="seconds"), text)


@register.filter
def pairs(mapping: Mapping[str, object]) -> list[tuple[str, object]]:
    """For a dict whose keys a user chose: in a template, `.items` would find a key of that name first."""
    return list(mapping.items())
