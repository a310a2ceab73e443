"""A workspace on disk, for the programs that work in it.

Those programs may plant links at any moment, so every name is opened relative to its folder's
descriptor and no link is ever followed.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from teams.tools.paths import MOST_LEVELS


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def files(self) -> Iterator[tuple[str, os.stat_result]]:
        """Every regular file."""
        for folder, subfolders, names, descriptor in os.fwalk(self.root):
            above = Path(folder).relative_to(self.root).parts
            if len(above) >= MOST_LEVELS:
                subfolders.clear()
            for name in names:
                if (status := _status(name, descriptor)) and stat.S_ISREG(status.st_mode):
                    yield "/".join((*above, name)), status

    def open(self, path: str) -> IO[bytes]:
        with self._holder(path) as (folder, name):
            # Without O_NONBLOCK, a file swapped for a named pipe would hang the thread.
            return os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")

    def copy_in(self, path: str, source: Path) -> None:
        """Replace whatever is at `path`. A file that was executable stays so."""
        with self._holder(path, make=True) as (folder, name), source.open("rb") as content:
            old = _status(name, folder)
            executable = old and stat.S_ISREG(old.st_mode) and old.st_mode & stat.S_IXUSR
            if old and stat.S_ISDIR(old.st_mode):
                shutil.rmtree(name, dir_fd=folder)
            elif old:
                os.unlink(name, dir_fd=folder)
            created = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if executable else 0o644, dir_fd=folder)
            with os.fdopen(created, "wb") as file:
                shutil.copyfileobj(content, file)

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError), self._holder(path) as (folder, name):
            os.unlink(name, dir_fd=folder)

    def delete(self) -> None:
        """All of it, also the folders that a program made read-only, as `go` and `tar` do."""
        with suppress(OSError):
            self.root.chmod(stat.S_IRWXU)
            for _, subfolders, _, descriptor in os.fwalk(self.root):
                for name in subfolders:
                    if (status := _status(name, descriptor)) and stat.S_ISDIR(status.st_mode):
                        os.chmod(name, stat.S_IRWXU, dir_fd=descriptor)
        shutil.rmtree(self.root, ignore_errors=True)

    @contextmanager
    def _holder(self, path: str, make: bool = False) -> Iterator[tuple[int, str]]:
        *above, name = path.split("/")
        descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for each in above:
                if make:
                    _make_folder(each, descriptor)
                deeper = os.open(each, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = deeper
            yield descriptor, name
        finally:
            os.close(descriptor)


def _status(name: str, folder: int) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=folder, follow_symlinks=False)
    except (FileNotFoundError, PermissionError):
        return None


def _make_folder(name: str, folder: int) -> None:
    if (old := _status(name, folder)) and not stat.S_ISDIR(old.st_mode):
        os.unlink(name, dir_fd=folder)
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=folder)
