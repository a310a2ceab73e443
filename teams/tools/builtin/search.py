"""Finding files by name and by content."""

import asyncio
import json
import math
import re
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Annotated

from pydantic import Field

from common.text import excerpt
from teams.tools.children import BARE_PYTHON, run_to_end
from teams.tools.definition import ToolContext, tool
from teams.tools.paths import MOUNT, inside
from teams.tools.threads import off_loop
from teams.tools.types import ToolError

MATCHER = str(Path(__file__).parent.with_name("matcher.py"))
SKIPPED_FOLDERS = {".git", ".svn", ".hg", "node_modules", ".next", "dist", "build"}
SEARCH_TIMEOUT_S = 20
MOST_ALTERNATIVES = 200

Where = Annotated[str, Field(description="A folder or a file in the workspace.")]
Wildcard = Annotated[
    str, Field(max_length=200, description="A name such as *.py or *.{js,ts}, or a path such as src/**/*.py.")
]


@tool(preset="readonly")
def glob(
    context: ToolContext,
    path: Where = ".",
    pattern: Wildcard = "*",
    most: Annotated[int, Field(alias="maxFiles", ge=1, le=10_000)] = 500,
) -> str:
    """List the workspace's files, in all folders, whose names match a pattern. Case is ignored."""
    return _listing(_files(context, path, pattern), most, "maxFiles") or "No files match."


@tool(preset="readonly")
async def grep(
    context: ToolContext,
    pattern: Annotated[str, Field(description="A Python regular expression. Start with (?i) to ignore case.")],
    path: Where = ".",
    glob: Wildcard = "*",
    most: Annotated[int, Field(alias="maxResults", ge=1, le=1000)] = 100,
) -> str:
    """Search the workspace's text files. Each matching line comes back as file:line:text."""
    files = await off_loop(lambda: {each: str(context.workspace.locate(each)) for each in _files(context, path, glob)})
    job = json.dumps({"pattern": pattern, "files": files, "most": most + 1})
    try:
        async with asyncio.timeout(SEARCH_TIMEOUT_S):
            code, output, errors = await run_to_end([*BARE_PYTHON, MATCHER], job.encode())
    except TimeoutError:
        raise ToolError(f"The search took over {SEARCH_TIMEOUT_S} s. Use a simpler pattern or fewer files.") from None
    if code:
        raise ToolError(errors.strip())
    lines, skipped = json.loads(output)
    note = f"\n[Not searched, because they are not UTF-8 text: {excerpt(', '.join(skipped), 500)}]" if skipped else ""
    return (_listing(lines, most, "maxResults") or "No matches.") + note


def _listing(lines: list[str], most: int, parameter: str) -> str:
    more = [f"[There are more. Narrow the search, or raise {parameter}.]"] if len(lines) > most else []
    return "\n".join(lines[:most] + more)


def _files(context: ToolContext, under: str, wildcard: str) -> list[str]:
    paths, start = context.paths(under), inside(under)
    if start and not paths:
        raise ToolError(f"There are no files at {under}.")
    patterns = [_steps(each) for each in _alternatives(wildcard.lower().removeprefix(f"{MOUNT}/").removeprefix("./"))]
    below = {path: path.removeprefix(f"{start}/").lower().split("/") for path in paths}
    return [
        path
        for path, names in below.items()
        if (path == start or SKIPPED_FOLDERS.isdisjoint(names[:-1])) and any(_matches(names, each) for each in patterns)
    ]


def _alternatives(wildcard: str) -> list[str]:
    choices = [part.split(",") if at % 2 else [part] for at, part in enumerate(re.split(r"\{([^{}]*)\}", wildcard))]
    if math.prod(map(len, choices)) > MOST_ALTERNATIVES:
        raise ToolError(f"The braces stand for more than {MOST_ALTERNATIVES} patterns. Use fewer.")
    return ["".join(parts) for parts in product(*choices)]


def _steps(wildcard: str) -> list[str]:
    return wildcard.split("/") if "/" in wildcard else ["**", wildcard or "*"]


def _matches(names: list[str], steps: list[str]) -> bool:
    """`reached` holds how many names the steps so far can have used, which keeps repeated `**` cheap."""
    reached = {0}
    for step in steps:
        if step == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {used + 1 for used in reached if used < len(names) and fnmatchcase(names[used], step)}
    return len(names) in reached
