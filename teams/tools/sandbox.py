"""The command line that runs a shell command under bubblewrap."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from teams.tools.children import base_environment
from teams.tools.paths import MOUNT
from teams.tools.settings import tool_settings

SYSTEM_PATHS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
SCRATCH_BYTES = str(256 * 2**20)


def sandboxed(command: list[str], root: Path, private: Path | None = None) -> list[str]:
    """Sees the system's programs and the workspace, and no network, no other process and no other file."""
    covered = private and any(private.is_relative_to(each) for each in SYSTEM_PATHS)
    return [
        *("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--clearenv", "--setenv", "PATH", "/usr/local/bin:/usr/bin:/bin"),
        *("--setenv", "HOME", "/tmp", "--setenv", "LANG", "C.UTF-8"),
        *("--proc", "/proc", "--dev", "/dev"),
        *("--size", SCRATCH_BYTES, "--tmpfs", "/tmp", "--size", SCRATCH_BYTES, "--tmpfs", "/dev/shm"),
        *(part for each in SYSTEM_PATHS for part in ("--ro-bind-try", each, each)),
        *(("--tmpfs", str(private), "--remount-ro", str(private)) if covered else ()),
        *("--bind", str(root), MOUNT, "--chdir", MOUNT, "--remount-ro", "/dev", "--remount-ro", "/"),
        *command,
    ]


def shell(command: str, folder: str) -> list[str]:
    """Runs in a folder of the workspace, within limits, with errors in their place among the output."""
    memory, file_size = tool_settings.bash_memory_bytes // 1024, tool_settings.max_workspace_bytes // 1024
    script = f'exec 2>&1; ulimit -c 0 -d {memory} -f {file_size}; cd "./$1" && exec bash -c "$2"'
    return ["bash", "-c", script, "bash", folder, command]


@cache
def sandbox_problem() -> str | None:
    """Why bubblewrap cannot run here, if it cannot."""
    with tempfile.TemporaryDirectory() as empty:
        try:
            command = sandboxed(["bash", "-c", ":"], Path(empty))
            trial = subprocess.run(command, env=base_environment(), capture_output=True, text=True)
        except FileNotFoundError:
            return "bubblewrap is not installed"
    return f"bubblewrap cannot run here ({trial.stderr.strip()})" if trial.returncode else None
