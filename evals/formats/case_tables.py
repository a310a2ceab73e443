"""Cases as CSV, the way spreadsheets save and open it."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from common.documents import read_json
from common.errors import Refusal
from evals.formats.sets import CaseSpec

DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 20
NO_HEADER = "No column is called `input`. Add a header row, such as: id,input,expected,tags"
# A field's own name wins; a synonym counts only where that column is absent.
SYNONYMS = {
    "id": ("case_id",),
    "input": ("input_json", "question", "prompt", "goal"),
    "expected": ("expected_json", "expected_output", "expected_answer", "answer", "ideal"),
    "tags": ("tag",),
    "metadata": (),
}
TAG_SEPARATORS = re.compile(r"[,;|\n]")
# Spreadsheets run a cell that starts like this. Apostrophes count, so that adding one can be undone.
FORMULA = re.compile(r"'*\s*[=+\-@]")

Row = tuple[int, list[str]]

# The default of 128 KiB would refuse a long expected answer, even in a file that was exported here.
csv.field_size_limit(2**31 - 1)


def read_table(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each case's line and fields. Columns that are no field of a case become its metadata."""
    delimiter, header_line, header = _header(text)
    fields = _fields(header)
    for line, cells in _rows(text, delimiter):
        if line > header_line and any(cells) and cells != header:
            try:
                yield f"line {line}", _case(header, fields, cells)
            except Refusal as refusal:
                raise Refusal(f"line {line}: {refusal.message}") from None


def write_table(cases: Sequence[CaseSpec]) -> str:
    json_input = not all(_fits_a_cell(case.input) for case in cases)
    json_expected = not all(case.expected is None or _fits_a_cell(case.expected) for case in cases)
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    writer.writerow(["id", "input" + "_json" * json_input, "expected" + "_json" * json_expected, "tags", "metadata"])
    for case in cases:
        cells = [
            case.id,
            _json(case.input) if json_input else case.input,
            "" if case.expected is None else _json(case.expected) if json_expected else case.expected,
            write_tags(case.tags),
            _json(case.metadata) if case.metadata else "",
        ]
        writer.writerow("'" + cell if FORMULA.match(cell) else cell for cell in cells)
    return "\ufeff" + table.getvalue()  # Without the mark, Excel does not read UTF-8.


def read_tags(text: str) -> Any:
    if text.startswith("["):
        return read_json(text)
    return [tag.strip() for tag in TAG_SEPARATORS.split(text) if tag.strip()]


def write_tags(tags: list[str]) -> str:
    return _json(tags) if any(TAG_SEPARATORS.search(tag) or tag[0] == "[" for tag in tags) else ", ".join(tags)


def _rows(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(f"line {line}: This is not valid CSV ({error}). Check the quotes in that row.") from None


def _header(text: str) -> tuple[str, int, list[str]]:
    """The row that names the most fields, by whichever delimiter gives it the most columns."""
    rows = []
    for delimiter in DELIMITERS:
        with suppress(Refusal):
            for line, cells in islice(_rows(text, delimiter, strict=False), HEADER_WITHIN_ROWS):
                rows.append((delimiter, line, cells))
    found = [row for row in rows if "input" in _fields(row[2])]
    if not found:
        raise Refusal(NO_HEADER)
    delimiter, line, cells = min(found, key=lambda row: (-len(_fields(row[2])), row[1], -len(row[2])))
    _refuse_doubtful_header(line, cells, [(at, above) for by, at, above in rows if by == delimiter and at < line])
    if repeated := [name for name, count in Counter(map(_key, cells)).items() if name and count > 1]:
        raise Refusal(f"line {line}: Two columns are called {repeated[0]}.")
    # Lines of a one-column file hold commas unquoted, so they are split by a character that text lacks.
    return delimiter if len(cells) > 1 else "\x1f", line, cells


def _refuse_doubtful_header(line: int, cells: list[str], above: list[Row]) -> None:
    """A title or a case can hold a word such as "question" too."""
    plain = "input" in map(_key, cells)
    for other_line, other in above:
        if "input" in _fields(other) and (not plain or "input" in map(_key, other)):
            raise Refusal(f"Both line {other_line} and line {line} could be the header. Remove the rows above it.")
        if not plain and len(_fields(cells)) == 1 and sum(map(bool, other)) >= sum(map(bool, cells)) > 1:
            raise Refusal(NO_HEADER)


def _key(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", heading)).casefold()


def _fields(header: list[str]) -> dict[str, int]:
    """The column of each field that the header has."""
    keys = [_key(heading) for heading in header]
    named = {field: [name for name in (field, *others) if name in keys] for field, others in SYNONYMS.items()}
    return {field: keys.index(names[0]) for field, names in named.items() if names}


def _case(header: list[str], fields: dict[str, int], cells: list[str]) -> dict[str, Any]:
    if any(cells[len(header) :]):
        raise Refusal(f"This row has more cells than the header's {len(header)}. Quote text that holds the delimiter.")
    values = {at: cell[1:] if cell[0] == "'" and FORMULA.match(cell) else cell for at, cell in enumerate(cells) if cell}
    case: dict[str, Any] = {"input": ""}
    for field, at in fields.items():
        if value := values.pop(at, ""):
            is_json = field == "metadata" or _key(header[at]).endswith("_json")
            case[field] = read_json(value) if is_json else read_tags(value) if field == "tags" else value
    others = {header[at] or f"column {at + 1}": value for at, value in values.items()}
    if others and isinstance(case.setdefault("metadata", {}), dict):
        case["metadata"] |= others
    return case


def _fits_a_cell(value: Any) -> bool:
    """Whether a plain cell would be read back as this very value."""
    return isinstance(value, str) and value == value.strip() != "" and "\r" not in value


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
