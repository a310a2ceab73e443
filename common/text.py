"""The one cleaner, so that a value hashes and stores the same on SQLite and PostgreSQL."""

import hashlib
import math
from typing import Any

import rfc8785

LARGEST_EXACT_INTEGER = 2**53 - 1


def clean(value: Any) -> Any:
    """Replace NUL and lone surrogates with U+FFFD, and NaN and infinities with null."""
    if isinstance(value, str):
        if not value.isascii():
            value = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return value.replace("\0", "\ufffd")
    if isinstance(value, dict):
        return {clean(key): clean(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [clean(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def canonical_json(value: Any) -> str:
    return rfc8785.dumps(_with_exact_integers(clean(value))).decode()


def digest(value: Any) -> str:
    """SHA-256 over canonical JSON."""
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def excerpt(text: str, length: int) -> str:
    """The start of a text on one line, at most `length` characters long."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def truncate(text: str, cap: int) -> str:
    """At most `cap` characters: 70% from the start, 30% from the end, and between them how many are missing."""
    if len(text) <= cap:
        return text
    room = cap - len(_gap(len(text)))
    if room < 0:
        return (text[: max(cap - 1, 0)] + "…")[:cap]
    head = round(room * 0.7)
    return text[:head] + _gap(len(text) - room) + text[len(text) - (room - head) :]


def _gap(omitted: int) -> str:
    return f"\n[… {omitted:,} characters truncated …]\n"


def _with_exact_integers(value: Any) -> Any:
    # RFC 8785 has no form for larger integers, and asks that they travel as strings.
    if isinstance(value, dict):
        return {key: _with_exact_integers(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_exact_integers(each) for each in value]
    return str(value) if isinstance(value, int) and abs(value) > LARGEST_EXACT_INTEGER else value
