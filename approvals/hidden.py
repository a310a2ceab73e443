"""Characters that could make what a reviewer reads differ from what runs."""

import unicodedata
from typing import Any

import regex

# What draws nothing, passes for a plain space or line break, or reorders its neighbours.
HIDDEN = regex.compile(r"(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]")


def has_hidden(value: Any) -> bool:
    if isinstance(value, dict):
        return has_hidden([*value, *value.values()])
    if isinstance(value, list):
        return any(map(has_hidden, value))
    return isinstance(value, str) and bool(HIDDEN.search(value))


def revealed(text: str) -> str:
    """The text with each hidden character spelled out, such as ⟦U+202E RIGHT-TO-LEFT OVERRIDE⟧."""
    return HIDDEN.sub(lambda found: f"⟦{_spelled(found[0])}⟧", text)


def _spelled(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
