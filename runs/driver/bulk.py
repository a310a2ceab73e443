"""Write any number of rows with one constant statement, on SQLite and PostgreSQL.

The rows travel as one JSON parameter. The ORM would spend longer building such a statement than the
database spends running it.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import orjson
from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

Row = Sequence[Any]
Columns = tuple[str, ...]


def insert(cursor: CursorWrapper, model: type[Model], columns: Columns, rows: list[Row], key: Columns = ()) -> None:
    """With a `key`, a row that exists is overwritten."""
    if rows:
        cursor.execute(_insert_sql(model, columns, key), [orjson.dumps(rows).decode()])


def update(cursor: CursorWrapper, model: type[Model], where: Columns, columns: Columns, rows: list[Row]) -> set[str]:
    """Each row holds the values to match, then those to set. Returns the ids of the rows that matched."""
    if not rows:
        return set()
    cursor.execute(_update_sql(model, where, columns), [orjson.dumps(rows).decode()])
    return {row[0] for row in cursor.fetchall()}


@cache
def _insert_sql(model: type[Model], columns: Columns, key: Columns) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    statement = f"INSERT INTO {model._meta.db_table} ({names}) {_select(model, columns)} WHERE true"
    overwritten = ", ".join(f'"{column}" = excluded."{column}"' for column in columns if column not in key)
    return f"{statement} ON CONFLICT ({', '.join(key)}) DO UPDATE SET {overwritten}" if key else statement


@cache
def _update_sql(model: type[Model], where: Columns, columns: Columns) -> str:
    table = model._meta.db_table
    matches = " AND ".join(f'{table}."{column}" = given.c{index}' for index, column in enumerate(where))
    sets = ", ".join(f'"{column}" = given.c{index}' for index, column in enumerate(columns, len(where)))
    return f"UPDATE {table} SET {sets} FROM ({_select(model, where + columns)}) AS given WHERE {matches} RETURNING id"


def _select(model: type[Model], columns: Columns) -> str:
    if connection.vendor == "sqlite":
        values = [f"json_extract(value, '$[{index}]') AS c{index}" for index in range(len(columns))]
        return f"SELECT {', '.join(values)} FROM json_each(%s)"
    types = [model._meta.get_field(column).db_type(connection) for column in columns]
    values = [f"(value->>{index})::{kind} AS c{index}" for index, kind in enumerate(types)]
    return f"SELECT {', '.join(values)} FROM jsonb_array_elements(%s::jsonb)"
