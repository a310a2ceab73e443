"""A PostgreSQL connection that the event loop drives itself, for a statement too urgent to hand to a thread."""

from collections.abc import Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from psycopg import AsyncConnection, AsyncCursor


class LoopConnection:
    """For one caller at a time. Each statement is its own transaction, and fails with Django's errors."""

    def __init__(self) -> None:
        self._database = connections.create_connection(DEFAULT_DB_ALIAS)
        self._cursor: AsyncCursor[Any] | None = None

    async def rows_of(self, sql: str, params: Sequence[str]) -> list[tuple[Any, ...]]:
        with self._database.wrap_database_errors:
            if self._cursor is None or self._cursor.connection.closed:
                self._cursor = (await self._connect()).cursor()
            await self._cursor.execute(sql, params)
            return await self._cursor.fetchall()

    async def _connect(self) -> AsyncConnection[Any]:
        address = self._database.get_connection_params()
        # Django turns prepared statements off, and its cursors put parameters into the text.
        address.update(cursor_factory=AsyncCursor, prepare_threshold=0)
        return await AsyncConnection.connect(**address, autocommit=True)
