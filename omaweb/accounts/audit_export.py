"""The audit log as CSV or JSON, a batch at a time."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from common.text import canonical_json
from evals.formats.case_tables import FORMULA
from omaweb.accounts.audit_log import AuditEntry, entry_of, newest

COLUMNS = ("id", "at", "actor", "address", "action", "kind", "subject")


def as_csv(rows: QuerySet[Any]) -> Iterator[str]:
    yield "\ufeff" + _csv_lines([[*COLUMNS, "changes"]])  # Without the mark, Excel does not read UTF-8.
    for batch in _batches(rows):
        entries = (entry.model_dump(mode="json") for entry in batch)
        yield _csv_lines(
            [*(str(entry[column] or "") for column in COLUMNS), canonical_json(entry["changes"])] for entry in entries
        )


def as_json(rows: QuerySet[Any]) -> Iterator[str]:
    yield '{"items": ['
    for number, batch in enumerate(_batches(rows)):
        yield ("," if number else "") + ",".join(f"\n{entry.model_dump_json()}" for entry in batch)
    yield "\n]}\n"


def _batches(rows: QuerySet[Any]) -> Iterator[list[AuditEntry]]:
    cursor = None
    while True:
        items, cursor = newest(rows, cursor, 200)
        yield [entry_of(row) for row in items]
        if cursor is None:
            return


def _csv_lines(rows: Iterable[list[str]]) -> str:
    lines = io.StringIO()
    csv.writer(lines).writerows(["'" + cell if FORMULA.match(cell) else cell for cell in row] for row in rows)
    return lines.getvalue()
