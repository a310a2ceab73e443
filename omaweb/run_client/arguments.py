"""The files and KEY=VALUE pairs that commands are given."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from common.documents import read_document
from common.errors import Refusal, TooLarge
from common.limits import enforce_limit


def read_file(path: Path, reader: Callable[[bytes], Any]) -> Any:
    """What `reader` makes of the file. A refusal names it."""
    try:
        enforce_limit("max_upload_bytes", path.stat().st_size, "bytes in a file", TooLarge)
        return reader(path.read_bytes())
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.", code="IO") from None
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal.message}") from None


def read_object(source: bytes) -> dict[str, Any]:
    if not isinstance(document := read_document(source), dict):
        raise Refusal("Expected a JSON or YAML object.")
    return document


def read_pairs(option: str, given: Sequence[str]) -> dict[str, str]:
    if wrong := [each for each in given if "=" not in each]:
        raise Refusal(f"{option} takes KEY=VALUE, not {wrong[0]}.", code="USAGE")
    return dict(each.split("=", 1) for each in given)
