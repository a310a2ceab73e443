"""A run's files: a map from paths to blobs, which is all that the journal and the file tools know.

A real folder is laid out only when a program needs one, and what the program changed is read back.
"""

import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from teams.tools.blobs import BlobStore, chunks_of
from teams.tools.folder import Folder
from teams.tools.paths import MOUNT, file_above, is_safe
from teams.tools.settings import tool_settings
from teams.tools.threads import off_loop
from teams.tools.types import ToolError

LIMITS = "OMAWEB_MAX_WORKSPACE_FILES, OMAWEB_MAX_WORKSPACE_BYTES"
# File times are coarse, so a file changed this recently could change again without showing it.
SETTLING_NS = 10**9


@dataclass(eq=False)
class Changes:
    """What changed in the folder while a program ran."""

    writes: dict[str, str | None] = field(default_factory=dict)
    not_kept: int = 0

    @property
    def warning(self) -> str:
        reason = f"The workspace is full ({LIMITS}), or they have unusable names or cannot be read."
        return f"\n[Files not kept: {self.not_kept:,}. {reason}]" if self.not_kept else ""


class Workspace:
    """Methods that are not async block, so they belong off the loop. No sandbox shows the `private` folder."""

    def __init__(self, root: Path, blobs: BlobStore, private: Path | None = None) -> None:
        self.root = root
        self.blobs = blobs
        self.private = private
        self._files: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._folder: Folder | None = None
        self._seen: dict[str, tuple[tuple[int, ...], str]] = {}
        # The loop leaves it without the lock, so threads read a copy.
        self._watching: set[Changes] = set()
        self._lock = threading.RLock()

    async def restore(self, files: Mapping[str, str]) -> None:
        """Hold exactly these files. It is free until a program needs the disk.

        A new Workspace is empty whatever its folder holds, so call this every time that a run is picked up.
        """
        self._files = dict(files)
        if self._folder:
            self._folder = None
            await off_loop(self.lay_out)

    @property
    def files(self) -> dict[str, str]:
        return dict(self._files)

    def locate(self, path: str) -> Path:
        """Where a file's content can be read."""
        if digest := self._files.get(path):
            return self.blobs.path(digest)
        self._refuse_folder(path)
        raise ToolError(f"There is no file {path}. Links are not followed.")

    def write(self, path: str, content: Callable[[], bytes]) -> str:
        """No other write comes between making the content and storing it, so parallel edits all count."""
        with self._lock:
            self._refuse_folder(path)
            if blocker := file_above(path, self._files):
                raise ToolError(f"{blocker} is a file, so it cannot hold {path}.")
            data = content()
            if not fits(len(self._files) + (path not in self._files), self._bytes_besides(path) + len(data)):
                raise ToolError(f"The workspace is full ({LIMITS}).")
            digest = self.blobs.put([data])
            if self._folder:
                self._folder.copy_in(path, self.blobs.path(digest))
            self._files[path] = digest
            for changes in self._watching.copy():
                changes.writes.pop(path, None)
            return digest

    def lay_out(self) -> Folder:
        """A file that is right already is left alone, as are links and empty folders, so a resume keeps them."""
        with self._lock:
            if self._folder is None:
                self.root.mkdir(parents=True, exist_ok=True)
                folder = Folder(self.root)
                found = dict(folder.files())
                for path in found.keys() - self._files.keys():
                    folder.remove(path)
                for path, digest in self._files.items():
                    if path not in found or self._digest(folder, path, found[path]) != digest:
                        folder.copy_in(path, self.blobs.path(digest))
                self._folder = folder
            return self._folder

    @asynccontextmanager
    async def watch(self) -> AsyncIterator[Changes]:
        """Lend the folder to a program. Where two overlap, nobody can tell who wrote what, so both report it."""
        changes = Changes()
        try:
            await off_loop(self._begin, changes)
            yield changes
            await off_loop(self._read_back)
        except OSError as error:
            raise ToolError(f"The workspace cannot be used: {error.strerror}.") from error
        finally:
            self._watching.discard(changes)

    async def unrecorded(self) -> dict[str, str | None]:
        """What a program changed before it was cut short, which left it no time to report that."""
        if self._folder is None:
            return {}
        try:
            return await off_loop(self._read_back)
        except OSError:
            return {}

    def hide_root(self, text: str) -> str:
        return text.replace(str(self.root), MOUNT)

    def _begin(self, changes: Changes) -> None:
        with self._lock:
            self.lay_out()
            if self._watching:
                self._read_back()
            self._watching.add(changes)

    def _read_back(self) -> dict[str, str | None]:
        with self._lock:
            found, not_kept = self._scan(self.lay_out())
            changed = {path: found.get(path) for path, _ in sorted(found.items() ^ self._files.items())}
            self._files = found
            for changes in self._watching.copy():
                changes.writes.update(changed)
                changes.not_kept = not_kept
            return changed

    def _scan(self, folder: Folder) -> tuple[dict[str, str], int]:
        """Known and shallow files go first, so that what a limit drops is the likes of node_modules."""
        on_disk = sorted(folder.files(), key=lambda each: (each[0] not in self._files, each[0].count("/"), each[0]))
        found: dict[str, str] = {}
        size = 0
        for path, status in on_disk:
            keep = is_safe(path) and fits(len(found) + 1, size + status.st_size)
            if keep and (digest := self._digest(folder, path, status)):
                found[path] = digest
                size += status.st_size
        return found, len(on_disk) - len(found)

    def _digest(self, folder: Folder, path: str, status: os.stat_result) -> str | None:
        signature = (status.st_ino, status.st_size, status.st_ctime_ns)
        if path in self._seen and self._seen[path][0] == signature:
            return self._seen[path][1]
        settled = time.time_ns() - status.st_ctime_ns > SETTLING_NS
        try:
            file = folder.open(path)
        except OSError:
            return None
        with file:
            digest = self.blobs.put(chunks_of(file))
        if settled:
            self._seen[path] = signature, digest
        return digest

    def _bytes_besides(self, path: str) -> int:
        others = [digest for each, digest in self._files.items() if each != path]
        self._sizes.update({digest: self.blobs.size(digest) for digest in others if digest not in self._sizes})
        return sum(self._sizes[digest] for digest in others)

    def _refuse_folder(self, path: str) -> None:
        if not path or any(each.startswith(f"{path}/") for each in self.files):
            raise ToolError(f"{path or MOUNT} is a folder. `glob` lists what it holds.")


def fits(count: int, size: int) -> bool:
    return count <= tool_settings.max_workspace_files and size <= tool_settings.max_workspace_bytes
