"""Runs a command, and ends it and all its descendants when it exits or the worker lets go.

    python keeper.py LIFELINE COMMAND...

LIFELINE is the reading end of a pipe. The kernel closes the other end however the worker dies.
This is a script: it starts for every child, so it imports as little as it can.
"""

# ruff: noqa: PTH119, PTH123, PTH208
import _thread
import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
NOT_STARTED = 127


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def start(command: list[str]) -> int:
    if child := os.fork():
        return child
    os.setsid()
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"Cannot start {os.path.basename(command[0])}: {error.strerror}", file=sys.stderr, flush=True)
    os._exit(NOT_STARTED)


def kill(target: int) -> None:
    try:
        os.kill(target, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return


def kill_when_cut(lifeline: int, child: int) -> None:
    os.read(lifeline, 1)
    kill(child)


def parent_of(process: str) -> int | None:
    try:
        with open(f"/proc/{process}/stat", "rb") as status:
            return int(status.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def kill_orphans() -> None:
    """As the subreaper, this process inherits even the descendants that left the child's session."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for process in filter(str.isdigit, os.listdir("/proc")):
                    if parent_of(process) == os.getpid():
                        kill(int(process))
                os.wait()
    except ChildProcessError:
        return


def main(lifeline: int, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    child = start(command)
    signal.signal(signal.SIGTERM, lambda *_: kill(child))
    _thread.start_new_thread(kill_when_cut, (lifeline, child))
    while (ended := os.wait())[0] != child:
        pass
    kill(-child)
    kill_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2:]))
