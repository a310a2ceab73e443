"""How threads and the event loop reach the database.

Connections belong to threads and stay open, so their number is the number of threads. Code on the
event loop must not block on one: it hands a function to `in_database`.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

from django.db import Error, connection, transaction

T = TypeVar("T")

_sqlite_turn = threading.RLock()
_threads = ThreadPoolExecutor(4, "database")


@contextmanager
def write_transaction() -> Iterator[None]:
    """A transaction that writes. SQLite's own waiting sleeps and polls, so its writers queue here instead."""
    queue = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _sqlite_turn if queue else nullcontext(), transaction.atomic():
        yield


def rows_of(sql: str, *params: str) -> list[tuple[Any, ...]]:
    """For the few queries that every run makes. The ORM takes ten times longer to build one than to run it."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


async def in_database(work: Callable[[], T], threads: Executor = _threads) -> T:
    return await asyncio.get_running_loop().run_in_executor(threads, _reconnecting, work)


def _reconnecting(work: Callable[[], T]) -> T:
    try:
        return work()
    except Error:
        connection.close_if_unusable_or_obsolete()
        raise
