"""File contents, stored once under their SHA-256."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, 2**20), b"")


class BlobStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, digest: str) -> Path:
        return self.root / digest[:2] / digest

    def __contains__(self, digest: str) -> bool:
        return bool(re.fullmatch("[0-9a-f]{64}", digest)) and self.path(digest).is_file()

    def size(self, digest: str) -> int:
        return self.path(digest).stat().st_size

    def renew(self, digest: str) -> None:
        """Keep it from a clean-up, which spares recent blobs, until a row names it."""
        os.utime(self.path(digest))

    def put(self, chunks: Iterable[bytes]) -> str:
        """Returns once the content would survive a power cut, because the journal is about to name it."""
        self.root.mkdir(parents=True, exist_ok=True)
        hasher = hashlib.sha256()
        descriptor, name = tempfile.mkstemp(dir=self.root, prefix="incoming-")
        try:
            with os.fdopen(descriptor, "wb") as file:
                for chunk in chunks:
                    hasher.update(chunk)
                    file.write(chunk)
                self._keep(file, Path(name), self.path(hasher.hexdigest()))
        finally:
            Path(name).unlink(missing_ok=True)
        return hasher.hexdigest()

    def _keep(self, file: IO[bytes], incoming: Path, target: Path) -> None:
        if target.exists():
            self.renew(target.name)
            return
        file.flush()
        os.fsync(file.fileno())
        if not target.parent.exists():
            target.parent.mkdir(exist_ok=True)
            _sync_folder(self.root)
        incoming.replace(target)
        _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
