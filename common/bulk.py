"""Write any number of rows with one constant statement, on SQLite and PostgreSQL.

The rows travel as one JSON parameter. The ORM would spend longer building such a statement than the
database spends running it.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import orjson
from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

from common.loop_connection import LoopConnection

# PostgreSQL's JSON values hold at most 256 MB.
MOST_ROWS = 500
ELEMENTS = "jsonb_array_elements(%s::jsonb)"

Row = Sequence[Any]
Columns = tuple[str, ...]


class Insert(NamedTuple):
    """With a `key`, a row that exists is overwritten."""

    model: type[Model]
    columns: Columns
    key: Columns = ()

    def run(self, cursor: CursorWrapper, rows: list[Row]) -> None:
        for start in range(0, len(rows), MOST_ROWS):
            cursor.execute(_insert_sql(self, "true"), [_parameter(rows[start : start + MOST_ROWS])])


class Update(NamedTuple):
    """Each row holds the values to match, the first being the id, and then those to set."""

    model: type[Model]
    where: Columns
    columns: Columns

    def run(self, cursor: CursorWrapper, rows: list[Row]) -> set[str]:
        """The ids of the rows that matched."""
        if not rows:
            return set()
        cursor.execute(_update_sql(self), [_parameter(rows)])
        return {row[0] for row in cursor.fetchall()}

    async def run_with(self, on: LoopConnection, rows: list[Row], dependents: dict[Insert, list[Row]]) -> set[str]:
        """In the same statement, also insert the rows that begin with an id that matched."""
        parameters = [_parameter(each) for each in (rows, *dependents.values())]
        return {row[0] for row in await on.rows_of(_chained_sql(self, *dependents), parameters)}


def _parameter(rows: list[Row]) -> str:
    return orjson.dumps(rows).decode()


@cache
def _insert_sql(insert: Insert, condition: str) -> str:
    model, columns, key = insert
    names = ", ".join(f'"{column}"' for column in columns)
    statement = f"INSERT INTO {model._meta.db_table} ({names}) {_select(model, columns)} WHERE {condition}"
    overwritten = ", ".join(f'"{column}" = excluded."{column}"' for column in columns if column not in key)
    return f"{statement} ON CONFLICT ({', '.join(key)}) DO UPDATE SET {overwritten}" if key else statement


@cache
def _update_sql(update: Update) -> str:
    model, where, columns = update
    table = model._meta.db_table
    matches = " AND ".join(f'{table}."{column}" = given.c{index}' for index, column in enumerate(where))
    sets = ", ".join(f'"{column}" = given.c{index}' for index, column in enumerate(columns, len(where)))
    # PostgreSQL expects 100 rows from JSON, and reads a table of thousands for them. From an array it expects 10.
    given = _select(model, where + columns, f"unnest(ARRAY(SELECT {ELEMENTS})) AS value")
    return f"UPDATE {table} SET {sets} FROM ({given}) AS given WHERE {matches} RETURNING id"


@cache
def _chained_sql(update: Update, *inserts: Insert) -> str:
    parts = [
        f"i{n} AS ({_insert_sql(each, 'value->>0 IN (SELECT id FROM matched)')})" for n, each in enumerate(inserts)
    ]
    return f"WITH matched AS ({_update_sql(update)}), {', '.join(parts)} SELECT id FROM matched"


def _select(model: type[Model], columns: Columns, postgresql_rows: str = ELEMENTS) -> str:
    if connection.vendor == "sqlite":
        values = [f"json_extract(value, '$[{index}]') AS c{index}" for index in range(len(columns))]
        return f"SELECT {', '.join(values)} FROM json_each(%s)"
    types = [model._meta.get_field(column).db_type(connection) for column in columns]
    values = [f"(value->>{index})::{kind} AS c{index}" for index, kind in enumerate(types)]
    return f"SELECT {', '.join(values)} FROM {postgresql_rows}"
