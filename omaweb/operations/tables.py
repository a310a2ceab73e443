"""Every table as JSON lines, a form that SQLite and PostgreSQL share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection
from django.db.models import CharField, IntegerField, Model, TextField

ROWS_AT_ONCE = 20
BYTES_AT_ONCE = 2**20
# Converting these changes nothing, and would take most of a restore's time.
AS_IN_JSON = (CharField, TextField, IntegerField)
BEGIN_READING = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
# A session's key would let whoever reads a backup sign in, and a lease dies with its process.
LEFT_OUT = ("django_session", "runs_worker")

_ENCODER = json.JSONEncoder(default=str)


def stored_models(apps: Apps) -> list[type[Model]]:
    """Runs come first, because their triggers write to tables that `load_rows` must then overwrite."""
    models = [model for model in apps.get_models(include_auto_created=True) if model._meta.managed]
    kept = [model for model in models if not model._meta.proxy and model._meta.db_table not in LEFT_OUT]
    return sorted(kept, key=lambda model: model._meta.label != "runs.Run")


@contextmanager
def one_moment() -> Iterator[None]:
    """Read the database as it is now, while others write. Django's own transaction would stop SQLite's writers."""
    with connection.cursor() as cursor:
        cursor.execute(BEGIN_READING[connection.vendor])
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump_rows(model: type[Model], file: IO[bytes]) -> int:
    names = [field.attname for field in model._meta.concrete_fields]
    file.write(_line(names))
    count = 0
    for row in model._base_manager.order_by().values_list(*names).iterator(ROWS_AT_ONCE):
        file.write(_line(row))
        count += 1
    return count


def load_rows(model: type[Model], file: IO[bytes]) -> None:
    """Replace the table's rows. This is SQL because the ORM would stamp them with today's date and audit them."""
    fields: list[Any] = [model._meta.get_field(name) for name in json.loads(file.readline())]
    quote = connection.ops.quote_name
    table, columns = quote(model._meta.db_table), ", ".join(quote(field.column) for field in fields)
    with connection.cursor() as cursor:
        db = cursor.db

        def stored(line: bytes) -> list[Any]:
            pairs = zip(fields, json.loads(line), strict=True)
            return [value if isinstance(field, AS_IN_JSON) else _converted(field, value, db) for field, value in pairs]

        cursor.execute(f"DELETE FROM {table}")
        while lines := file.readlines(BYTES_AT_ONCE):
            values = ", ".join(["%s"] * len(fields))
            cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({values})", [stored(line) for line in lines])
        for statement in connection.ops.sequence_reset_sql(no_style(), [model]):
            cursor.execute(statement)


def _converted(field: Any, value: Any, db: Any) -> Any:
    return field.get_db_prep_save(field.to_python(value), db)


def _line(values: Any) -> bytes:
    return _ENCODER.encode(values).encode() + b"\n"
