"""The bounded, redacted labels that tasks and runs carry. Checking what was checked changes nothing."""

import re
from typing import Any

from common.redaction import is_credential_name, redact
from common.text import LARGEST_EXACT_INTEGER, clean, excerpt

MOST_TASK_ENTRIES = 16
MOST_RUN_ENTRIES = 32
MOST_ITEMS = 16
MOST_CHARS = 1024

_TASK_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,63}")
_RUN_KEY = re.compile(r"[a-z0-9_.]{1,64}")
_KINDS = {str: "text", bool: "boolean", int: "number", float: "number"}


def checked_task_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    _check_keys(metadata, MOST_TASK_ENTRIES, _TASK_KEY, "a letter, then up to 63 letters, digits, `_`, `.` or `-`")
    for key, value in metadata.items():
        if any(isinstance(each, str) and len(each) > MOST_CHARS for each in _items(value)):
            raise ValueError(f"`{key}` holds text of more than {MOST_CHARS:,} characters")
    return {key: _checked_value(key, value) for key, value in metadata.items()}


def checked_run_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """Unlike a task's, a run's long text is cut and not refused."""
    _check_keys(metadata, MOST_RUN_ENTRIES, _RUN_KEY, "up to 64 lowercase letters, digits, `_` or `.`")
    if "_overridden" in metadata:
        raise ValueError("The key `_overridden` is reserved")
    return {key: _checked_value(key, value) for key, value in metadata.items()}


def _check_keys(metadata: dict[str, Any], most: int, shape: re.Pattern[str], shape_in_words: str) -> None:
    if len(metadata) > most:
        raise ValueError(f"Metadata holds at most {most} entries, not {len(metadata)}")
    for key in metadata:
        if not shape.fullmatch(key):
            raise ValueError(f"The key `{excerpt(key, 70)}` must be {shape_in_words}")
        if key.lower().startswith("oma."):
            raise ValueError(f"The key `{key}` is reserved, as are all that start with `oma.`")
        if is_credential_name(key):
            raise ValueError(f"The key `{key}` names a credential, and everyone who reads runs sees metadata")


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _checked_value(key: str, value: Any) -> Any:
    items = _items(value)
    if len(items) > MOST_ITEMS:
        raise ValueError(f"`{key}` holds more than {MOST_ITEMS} items")
    kinds = {_KINDS.get(type(each)) for each in items}
    if None in kinds or len(kinds) > 1:
        raise ValueError(f"`{key}` must be text, a number, true or false, or a list of just one of these kinds")
    if kinds == {"number"} and not all(_is_exact(each) for each in items):
        raise ValueError(f"`{key}` holds a number that JSON cannot carry exactly; give it as text")
    stored = [_stored_text(each) if isinstance(each, str) else each for each in items]
    return stored if isinstance(value, list) else stored[0]


def _is_exact(number: float) -> bool:
    return abs(number) <= LARGEST_EXACT_INTEGER if isinstance(number, int) else clean(number) is not None


def _stored_text(text: str) -> str:
    # Cut after redacting: half a key would no longer be recognised, and the marker can make a text longer.
    return redact(clean(text))[:MOST_CHARS]
