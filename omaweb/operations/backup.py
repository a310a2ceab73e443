"""A backup is a zip of a manifest, every table as JSON lines, and the stored files."""

import os
import tempfile
from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.crypto import salted_hmac

from common.errors import Conflict, Refusal
from common.schema import Spec
from omaweb.operations.tables import dump_rows, one_moment, stored_models
from omaweb.operations.unused_files import files_lock, stored_files
from runs.files import blob_store

MANIFEST = "manifest.json"
BLOBS = "blobs/"


class Manifest(Spec):
    made_at: datetime
    migrations: list[tuple[str, str]]
    rows: dict[str, int]
    key_fingerprint: str
    secret_key: str | None = None

    @property
    def summary(self) -> str:
        return f"{self.rows['runs_run']:,} runs, {self.rows['teams_team']:,} teams and {self.rows['auth_user']:,} users"


def table_entry(table: str) -> str:
    return f"tables/{table}.jsonl"


def key_fingerprint() -> str:
    return salted_hmac("omaweb.backup", "", algorithm="sha256").hexdigest()


def back_up(target: Path, with_secret_key: bool) -> Manifest:
    """Safe beside a running server. The file appears only once it is whole, and only its owner can read it."""
    if target.exists():
        raise Conflict(f"{target} exists already. Choose a new name.")
    try:
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".omaweb-backup-", delete=False) as partial:
            try:
                with ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                    manifest = _write(archive, with_secret_key)
                os.fsync(partial.fileno())
                Path(partial.name).replace(target)
            finally:
                Path(partial.name).unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot write {target}: {error.strerror}.") from None
    return manifest


def _write(archive: ZipFile, with_secret_key: bool) -> Manifest:
    # A file is stored before a row names it, so copying files last, while none can be removed, misses none.
    with files_lock():
        with one_moment():
            manifest = Manifest(
                made_at=timezone.now(),
                migrations=list(MigrationRecorder(connection).applied_migrations()),
                rows=_write_tables(archive),
                key_fingerprint=key_fingerprint(),
                secret_key=settings.SECRET_KEY if with_secret_key else None,
            )
        for path in stored_files():
            if path.name in blob_store():
                archive.write(path, BLOBS + path.name)
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return manifest


def _write_tables(archive: ZipFile) -> dict[str, int]:
    rows = {}
    for model in stored_models(apps):
        with archive.open(table_entry(model._meta.db_table), "w", force_zip64=True) as file:
            rows[model._meta.db_table] = dump_rows(model, file)
    return rows
