"""Remove stored files that no run names. Runs share them, so a deleted run's files cannot simply go with it."""

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from pathlib import Path

from django.conf import settings
from django.db.migrations.recorder import MigrationRecorder
from filelock import BaseFileLock, FileLock

from runs.files import blob_store, remove_workspace, workspaces_root, writing_events
from runs.models import UNFINISHED, Run, Snapshot

HASH = re.compile('"([0-9a-f]{64})"')


def files_lock() -> BaseFileLock:
    """Held while files are removed, and while a backup copies them."""
    return FileLock(settings.DATA_DIR / "files.lock")


def owner_file() -> Path:
    return Path(settings.DATA_DIR, "files-owner")


def files_are_ours() -> bool:
    """To another database, such as one named by mistake, every file in the data directory would look unused."""
    born: str = MigrationRecorder.Migration.objects.earliest("pk").applied.isoformat()
    with files_lock():
        if not owner_file().exists() or not owner_file().read_text():
            owner_file().write_text(born)
        return owner_file().read_text() == born


def hashes_named(**which_runs: str) -> set[str]:
    """At least the hash of every file that these runs were given or wrote."""
    given = Snapshot.objects.filter(definition__contains='"attachments":{"', **which_runs)
    written = writing_events().filter(**which_runs)
    texts = chain(
        given.values_list("definition", flat=True).iterator(20), written.values_list("data", flat=True).iterator(20)
    )
    return {digest for text in texts for digest in HASH.findall(text)}


def remove_unused(paths: Iterable[Path], untouched_since: datetime) -> int:
    """A file stored later is spared: whoever stored it may be about to name it."""

    def is_old(path: Path) -> bool:
        try:
            return path.stat().st_mtime <= untouched_since.timestamp()
        except FileNotFoundError:
            return False

    if not (old := [path for path in paths if is_old(path)]):
        return 0
    with files_lock():
        used = hashes_named()
        unused = [path for path in old if path.name not in used and is_old(path)]
        for path in unused:
            path.unlink(missing_ok=True)
    return len(unused)


def stored_files() -> list[Path]:
    return [path for path in blob_store().root.rglob("*") if path.is_file()]


def remove_abandoned_workspaces() -> None:
    """A worker that dies as its run ends leaves the folder behind."""
    folders = {folder.name for folder in workspaces_root().glob("*")}
    for run_id in folders - set(Run.objects.filter(status__in=UNFINISHED).values_list("id", flat=True)):
        remove_workspace(run_id)
