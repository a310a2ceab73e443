"""Child processes that inherit nothing, say only so much, and never outlive their caller."""

import asyncio
import codecs
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from teams.tools.connector import ConnectorSpec
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.threads import off_loop
from teams.tools.types import ToolError

BARE_PYTHON = (sys.executable, "-I", "-S")
KEEPER = str(Path(__file__).with_name("keeper.py"))
LONGEST_MESSAGE_BYTES = 32 * 2**20
MOST_ERROR_BYTES = 4000
LEAVE_WAIT_S = 0.5
KILL_WAIT_S = 10


class Capture:
    """The start and the end of a stream."""

    def __init__(self, most: int) -> None:
        self._half = most // 2
        self._kept = bytearray()
        self._dropped = 0

    async def fill(self, stream: asyncio.StreamReader, on_text: Callable[[str], None] | None = None) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while chunk := await stream.read(2**16):
            if on_text and not self._dropped:
                on_text(decoder.decode(chunk))
            self._kept += chunk
            if (excess := len(self._kept) - 2 * self._half) > 0:
                del self._kept[self._half : self._half + excess]
                self._dropped += excess

    @property
    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[: self._half] + gap + self._kept[self._half :]).decode(errors="replace")


@dataclass
class Child:
    process: subprocess.Popen[bytes]
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    errors: Capture
    # The keeper holds stderr open until every descendant is gone.
    ended: asyncio.Task[None]

    async def exit_code(self) -> int:
        await asyncio.wait([self.ended])
        return await off_loop(self.process.wait)

    async def let_finish(self) -> None:
        """Close its input, which asks it to leave."""
        self.stdin.close()
        await asyncio.wait([self.ended], timeout=LEAVE_WAIT_S)

    async def communicate(self, given: bytes, output: Capture, on_text: Callable[[str], None] | None = None) -> int:
        self.stdin.write(given)
        self.stdin.close()
        await output.fill(self.stdout, on_text)
        return await self.exit_code()


def base_environment() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), "HOME": os.environ.get("HOME", "/"), "LANG": "C.UTF-8"}


@asynccontextmanager
async def child_process(
    command: Sequence[str], cwd: Path | str = "/", env: Mapping[str, str] | None = None
) -> AsyncIterator[Child]:
    """Leaving the block, in any way, kills the command and everything it started."""
    async with AsyncExitStack() as stack:
        process, lifeline = _spawn(command, cwd, {**base_environment(), **(env or {})})
        stack.push_async_callback(_kill, process, lifeline)
        assert process.stdin and process.stdout and process.stderr
        stdin = await _writer(process.stdin, stack)
        stdout, stderr = await _reader(process.stdout, stack), await _reader(process.stderr, stack)
        errors = Capture(MOST_ERROR_BYTES)
        yield Child(process, stdin, stdout, errors, asyncio.create_task(errors.fill(stderr)))


def connector_process(connector: ConnectorSpec, workspace: Path) -> AbstractAsyncContextManager[Child]:
    """It starts outside the workspace, where `npx` or `python -m` would run whatever an operator attached."""
    folder = connector.cwd or base_environment()["HOME"]
    return child_process(connector.command_line(workspace), folder, connector.secrets)


async def run_to_end(command: Sequence[str], given: bytes = b"") -> tuple[int, str, str]:
    """The exit code, the output and the errors."""
    output = Capture(MOST_OUTPUT_BYTES)
    async with child_process(command) as child:
        return await child.communicate(given, output), output.text, child.errors.text


def _spawn(command: Sequence[str], cwd: Path | str, env: Mapping[str, str]) -> tuple[subprocess.Popen[bytes], int]:
    # Not the loop's own subprocesses: uvloop copies the whole worker, and its sockets break `> /dev/stderr`.
    watched, lifeline = os.pipe()
    pipe = subprocess.PIPE
    try:
        kept = [*BARE_PYTHON, KEEPER, str(watched), *command]
        return subprocess.Popen(
            kept, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, pass_fds=[watched], start_new_session=True
        ), lifeline
    except (OSError, ValueError) as error:
        os.close(lifeline)
        raise ToolError(f"The command could not start: {getattr(error, 'strerror', error)}.") from None
    finally:
        os.close(watched)


async def _kill(process: subprocess.Popen[bytes], lifeline: int) -> None:
    os.close(lifeline)
    with suppress(subprocess.TimeoutExpired):
        await off_loop(process.wait, KILL_WAIT_S)


async def _reader(pipe: IO[bytes], stack: AsyncExitStack) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(LONGEST_MESSAGE_BYTES)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), pipe
    )
    stack.callback(transport.close)
    return reader


async def _writer(pipe: IO[bytes], stack: AsyncExitStack) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), pipe
    )
    stack.callback(transport.close)
    return asyncio.StreamWriter(transport, protocol, None, loop)
