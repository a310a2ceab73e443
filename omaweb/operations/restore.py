"""Load a backup into an empty installation, on either database."""

import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from common.documents import read_json
from common.errors import Conflict, Refusal
from common.ids import new_id
from omaweb.operations.backup import BLOBS, MANIFEST, Manifest, key_fingerprint, table_entry
from omaweb.operations.health import live_workers
from omaweb.operations.tables import load_rows, stored_models
from omaweb.operations.unused_files import owner_file
from runs.files import blob_store
from runs.models import Run, Worker
from teams.tools.blobs import chunks_of


def restore(source: Path, new_secret_key: bool) -> Manifest:
    """Either every row is loaded or none is."""
    try:
        with ZipFile(source) as archive:
            manifest = Manifest.parse(read_json(archive.read(MANIFEST)))
            _refuse_unless_empty()
            if not new_secret_key:
                _require_the_key(manifest)
            _load(archive, manifest)
    except (BadZipFile, KeyError, EOFError, RuntimeError, ValueError, ValidationError, zlib.error) as error:
        raise Refusal(f"{source} is damaged, or `omaweb backup` did not make it: {error}") from None
    except (OSError, DatabaseError) as error:
        raise Refusal(f"Nothing was restored: {error}") from None
    owner_file().unlink(missing_ok=True)
    if manifest.secret_key and settings.SECRET_KEY_FILE and not new_secret_key:
        # Another database in this directory may still need the key that was there.
        settings.SECRET_KEY_FILE.rename(f"{settings.SECRET_KEY_FILE}.replaced-{new_id()}")
        settings.SECRET_KEY_FILE.write_text(manifest.secret_key)
    return manifest


def _refuse_unless_empty() -> None:
    tables = connection.introspection.table_names()
    if any(model._meta.db_table in tables and model._default_manager.exists() for model in (User, Run)):
        raise Conflict("This database has people or runs already. Restore into a new data directory or database.")
    if Worker._meta.db_table in tables and live_workers().exists():
        raise Conflict("omaweb is running on this database. Stop it first.")


def _require_the_key(manifest: Manifest) -> None:
    if manifest.key_fingerprint == key_fingerprint() or (manifest.secret_key and settings.SECRET_KEY_FILE):
        return
    where = f"secretKey in the backup's {MANIFEST}" if manifest.secret_key else "the old setting or secret-key file"
    raise Refusal(
        f"This backup was made under another secret key. Set OMAWEB_SECRET_KEY to that key ({where}), "
        "or pass --new-secret-key and enter the keys of providers, connectors and webhooks again."
    )


def _load(archive: ZipFile, manifest: Manifest) -> None:
    """The tables are built as they were at the backup. The next start brings them up to date."""
    executor = MigrationExecutor(connection)
    if set(manifest.migrations) - set(executor.loader.graph.nodes):
        raise Refusal("A newer omaweb made this backup. Upgrade first.")
    if set(executor.loader.applied_migrations) - set(manifest.migrations):
        raise Conflict("This database is newer than the backup. Restore into one on which omaweb has never started.")
    pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in pending if (step[0].app_label, step[0].name) in manifest.migrations]
    state = executor.migrate(None, plan)
    _load_files(archive)
    with transaction.atomic():
        for model in stored_models(state.apps):
            with archive.open(table_entry(model._meta.db_table)) as file:
                load_rows(model, file)


def _load_files(archive: ZipFile) -> None:
    for name in archive.namelist():
        if name.startswith(BLOBS):
            with archive.open(name) as file:
                blob_store().put(chunks_of(file))
