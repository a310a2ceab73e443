"""Reading, writing and editing one file."""

import os
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field

from teams.tools.definition import ToolContext, tool
from teams.tools.matcher import DOCUMENT_KINDS, SNIFFED_BYTES
from teams.tools.paths import inside
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.types import REPLACES, ToolError

FilePath = Annotated[str, Field(description="Relative to /workspace, or absolute under it.")]

RESAVE = "If it is text, ask for it to be saved as UTF-8 and attached again."
LONGEST_WHOLE_PREVIEW = 100_000
PREVIEW_CONTEXT = 1000


@tool(preset="readonly")
def file_read(
    context: ToolContext,
    path: FilePath,
    offset: Annotated[int, Field(ge=1, le=10**9, description="The first line to read, from 1.")] = 1,
    limit: Annotated[int, Field(ge=1, le=10**9, description="How many lines to read.")] = 100_000,
) -> str:
    """Read a text file in the workspace. Each line comes back as its number, a tab and its text."""
    lines: list[str] = []
    size = 0
    with context.locate(path).open(encoding="utf-8-sig", errors="replace") as file:
        if kind := DOCUMENT_KINDS.get(PurePosixPath(path).suffix.lower()):
            remedy = "Ask for it to be attached as UTF-8 plain text, Markdown or CSV. Do not guess what it says."
            raise ToolError(f"{path} is {kind}, and only plain text can be read. {remedy}")
        if "\0" in file.read(SNIFFED_BYTES):
            raise ToolError(f"{path} is not UTF-8 text. It is binary, or UTF-16, which Windows calls Unicode. {RESAVE}")
        file.seek(0)
        numbered = enumerate(iter(partial(file.readline, MOST_OUTPUT_BYTES), ""), 1)
        for number, line in islice(numbered, offset - 1, None):
            if len(lines) == limit or size >= MOST_OUTPUT_BYTES:
                lines.append(f"[There is more. Continue with offset {number}.]")
                break
            lines.append(f"{number}\t" + line.removesuffix("\n"))
            size += len(lines[-1])
    if not lines and offset > 1:
        raise ToolError(f"{path} ends before line {offset}.")
    if any("\ufffd" in line for line in lines):
        lines.append(f"[Each \ufffd stands for bytes that are not UTF-8. {RESAVE}]")
    return "\n".join(lines) or "[The file is empty.]"


def _preview_write(context: ToolContext, path: str, content: str) -> dict[str, str]:
    replaced = context.workspace.files.get(inside(path), "")
    return _preview(path, context.read(path) if replaced else b"", content.encode()) | {REPLACES: replaced}


@tool(preset="readwrite", consequential=True, preview=_preview_write)
def file_write(context: ToolContext, path: FilePath, content: str) -> str:
    """Create or overwrite a file in the workspace. Missing folders are created."""
    context.write(path, content.encode())
    return f"Wrote {len(content.encode()):,} bytes to {inside(path)}."


def _preview_edit(
    context: ToolContext, path: str, old_string: str, new_string: str, replace_all: bool
) -> dict[str, str]:
    before = context.read(path)
    return _preview(path, before, _replaced(old_string, new_string, replace_all, before))


@tool(preset="readwrite", consequential=True, preview=_preview_edit)
def file_edit(
    context: ToolContext,
    path: FilePath,
    old_string: Annotated[str, Field(min_length=1, description="The exact text to replace, without line numbers.")],
    new_string: str,
    replace_all: Annotated[bool, Field(description="Replace every match instead of requiring exactly one.")] = False,
) -> str:
    """Replace text in a file in the workspace."""
    context.edit(path, partial(_replaced, old_string, new_string, replace_all))
    return f"Edited {inside(path)}."


def _replaced(old_string: str, new_string: str, replace_all: bool, content: bytes) -> bytes:
    """Works on bytes, so that the rest of the file stays as it was in any encoding."""
    old, new = old_string.encode(), new_string.encode()
    # file_read shows every line ending as \n.
    if 0 < content.count(b"\r\n") == content.count(b"\n"):
        old, new = (each.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for each in (old, new))
    matches = content.count(old)
    if not matches:
        raise ToolError("old_string is not in the file. Read the file, and copy the text exactly.")
    if matches > 1 and not replace_all:
        raise ToolError(f"old_string is in the file {matches} times. Include more text, or set replace_all.")
    if matches * (len(new) - len(old)) > MOST_OUTPUT_BYTES:
        raise ToolError(f"One edit can add at most {MOST_OUTPUT_BYTES:,} bytes.")
    return content.replace(old, new)


def _preview(path: str, old: bytes, new: bytes) -> dict[str, str]:
    before, after = old.decode(errors="replace"), new.decode(errors="replace")
    if max(len(before), len(after)) > LONGEST_WHOLE_PREVIEW:
        before, after = _around_the_change(before, after)
    return {"path": inside(path), "before": before, "after": after}


def _around_the_change(before: str, after: str) -> tuple[str, str]:
    start = max(_shared_start(before, after) - PREVIEW_CONTEXT, 0)
    before, after = before[start:], after[start:]
    end = max(_shared_start(before[::-1], after[::-1]) - PREVIEW_CONTEXT, 0)
    return _shortened(before[: len(before) - end]), _shortened(after[: len(after) - end])


def _shared_start(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 - these are texts, not paths


def _shortened(text: str) -> str:
    rest = len(text) - MOST_OUTPUT_BYTES
    return f"{text[:MOST_OUTPUT_BYTES]}\n[{rest:,} more characters]" if rest > 0 else text
