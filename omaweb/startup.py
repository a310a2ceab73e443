"""What a command does before it touches the database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from common.errors import Refusal

MIGRATION_LOCK = 0x6F6D61


def connect() -> None:
    """Load Django and reach the database, or say why that cannot be done."""
    # The data directory may have been made by someone else, and open to every user of the machine.
    os.umask(0o077)
    try:
        django.setup()
        connection.ensure_connection()
    except ImproperlyConfigured as error:
        raise Refusal(str(error)) from None
    except OperationalError as error:
        raise Refusal(f"Cannot reach the database: {error}") from None


def set_up() -> None:
    """Connect, and bring the database up to date."""
    connect()
    with _one_migrator():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def _one_migrator() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
