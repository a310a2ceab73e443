"""Names of files in a workspace: relative, with `/`, and safe on a disk, in a header and in a zip."""

import posixpath
import re
from collections.abc import Collection

from teams.tools.types import ToolError

MOUNT = "/workspace"
MOST_LEVELS = 40
SAFE_PATH_RULE = "Use a relative path without `..`, backslashes or control characters, and names of up to 255 bytes."

_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")


def is_safe(path: str) -> bool:
    names = path.split("/")
    return (
        not _UNSAFE.search(path)
        and len(path) <= 1024
        and len(names) <= MOST_LEVELS
        and all(name not in ("", ".", "..") and len(name.encode()) <= 255 for name in names)
    )


def inside(given: str) -> str:
    """The workspace path that a model means. The workspace itself is the empty path."""
    whole = posixpath.normpath(posixpath.join(MOUNT, given))
    if whole == MOUNT:
        return ""
    if not whole.startswith(f"{MOUNT}/"):
        raise ToolError(f"{given} is outside the workspace. Use a path under {MOUNT}, or a relative one.")
    path = whole.removeprefix(f"{MOUNT}/")
    if not is_safe(path):
        raise ToolError(f"{given!r} cannot name a file. {SAFE_PATH_RULE}")
    return path


def file_above(path: str, files: Collection[str]) -> str | None:
    """The file, if any, that stands where `path` needs a folder."""
    while path := posixpath.dirname(path):
        if path in files:
            return path
    return None
