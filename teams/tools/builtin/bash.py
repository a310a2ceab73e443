import asyncio
from typing import Annotated

from pydantic import Field

from common.redaction import redact
from teams.tools.children import Capture, child_process
from teams.tools.definition import ToolContext, tool
from teams.tools.paths import inside
from teams.tools.sandbox import sandbox_problem, sandboxed, shell
from teams.tools.settings import MOST_OUTPUT_BYTES, tool_settings
from teams.tools.threads import off_loop
from teams.tools.types import EVERYTHING, ToolError, ToolsUnavailable
from teams.tools.workspace import Workspace

TIMED_OUT = 124


def _prepare(context: ToolContext) -> str:
    problem = sandbox_problem()
    if problem and not tool_settings.unsandboxed_bash:
        remedy = "An admin can fix that, or set OMAWEB_UNSANDBOXED_BASH=true to run commands with no sandbox."
        raise ToolsUnavailable("BASH_UNAVAILABLE", f"bash is unavailable, because {problem}. {remedy}")
    return "Use relative paths." if problem else "There is no network, and only /workspace is kept."


def _preview(command: str, **others: object) -> dict[str, str]:
    return {"command": command}


@tool(preset="full", consequential=True, timeout_s=None, preview=_preview, prepare=_prepare)
async def bash(
    context: ToolContext,
    command: Annotated[str, Field(min_length=1)],
    timeout_ms: Annotated[int, Field(alias="timeout", ge=1, le=600_000, description="In milliseconds.")] = 30_000,
    cwd: Annotated[str, Field(description="The workspace folder to start in.")] = ".",
) -> str:
    """Run a shell command in the workspace. Processes that it leaves running are ended."""
    command_line = shell(command, inside(cwd))
    context.reads.append(EVERYTHING)
    async with context.workspace.watch() as changes:
        code, output = await _run(command_line, context.workspace, timeout_ms)
    context.writes.update(changes.writes)
    output = await off_loop(redact, output) + changes.warning
    if code:
        raise ToolError(f"{output.rstrip()}\n[Exit code {code}]".lstrip("\n"))
    return output or "[No output]"


async def _run(command: list[str], workspace: Workspace, timeout_ms: int) -> tuple[int, str]:
    if not sandbox_problem():
        command = sandboxed(command, workspace.root, workspace.private)
    output = Capture(MOST_OUTPUT_BYTES)
    try:
        async with child_process(command, workspace.root) as child, asyncio.timeout(timeout_ms / 1000):
            code = await child.communicate(b"", output)
            return code, output.text + child.errors.text
    except TimeoutError:
        return TIMED_OUT, f"{output.text.rstrip()}\n[Stopped after {timeout_ms:,} ms]"
