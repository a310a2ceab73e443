"""Searches files for the `grep` tool: reads a job as JSON, and prints the matching lines and skipped files.

This is a script with its own process, because only a process can be stopped in the middle of a pattern.
"""

import json
import re
import resource
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

MOST_MEMORY_BYTES = 2**29
SNIFFED_BYTES = 8192
SHOWN_CHARS = 400
DOCUMENT_KINDS = {
    ".pdf": "a PDF",
    **dict.fromkeys([".doc", ".docx"], "a Word document"),
    **dict.fromkeys([".xls", ".xlsx"], "an Excel workbook"),
    **dict.fromkeys([".ppt", ".pptx"], "a PowerPoint presentation"),
    **dict.fromkeys([".odt", ".ods", ".odp"], "an OpenDocument file"),
}


def matches(pattern: re.Pattern[str], files: dict[str, str], skipped: list[str]) -> Iterator[str]:
    for name, source in files.items():
        with Path(source).open(encoding="utf-8-sig", errors="replace") as file:
            if Path(name).suffix.lower() in DOCUMENT_KINDS or "\0" in file.read(SNIFFED_BYTES):
                skipped.append(name)
                continue
            file.seek(0)
            for number, line in enumerate(file, 1):
                if found := pattern.search(line.removesuffix("\n")):
                    yield f"{name}:{number}:{around(line.rstrip(), found.start())}"


def around(line: str, position: int) -> str:
    if len(line) <= SHOWN_CHARS:
        return line
    start = max(position - SHOWN_CHARS // 4, 0)
    return ("…" if start else "") + line[start : start + SHOWN_CHARS] + ("…" if line[start + SHOWN_CHARS :] else "")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
    job = json.load(sys.stdin)
    skipped: list[str] = []
    try:
        lines = list(islice(matches(re.compile(job["pattern"]), job["files"], skipped), job["most"]))
        json.dump([lines, skipped], sys.stdout, ensure_ascii=False)
    except (re.error, OverflowError, RecursionError) as error:
        sys.exit(f"The pattern is not a valid regular expression: {error}")
    except (MemoryError, OSError) as error:
        sys.exit(f"The search could not finish: {type(error).__name__}")
