"""Eval sets as JSON, JSON Lines, YAML and CSV files."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from common.documents import read_document, read_json, write_json, write_yaml
from common.errors import Issue, Refusal, TooLarge
from common.limits import enforce_limit
from common.schema import MOST_ISSUES
from common.text import clean
from evals.formats.case_tables import read_table, read_tags, write_table
from evals.formats.sets import CaseSpec, EvalSetSpec, SetHeader

SetFormat = Literal["json", "jsonl", "yaml", "csv"]

CONTENT_TYPES: dict[SetFormat, str] = {
    "json": "application/json",
    "jsonl": "application/jsonl",
    "yaml": "application/yaml",
    "csv": "text/csv; charset=utf-8",
}
READERS: dict[tuple[str, ...], Callable[[str], dict[str, Any]]] = {
    (".json",): lambda text: _document(read_json(text)),
    (".jsonl", ".ndjson"): lambda text: {"cases": _cases(_json_lines(text))},
    (".yaml", ".yml"): lambda text: _document(read_document(text)),
    (".csv", ".tsv", ".txt"): lambda text: {"cases": _cases(read_table(clean(text)))},
}
FILE_ENDINGS = tuple(ending for endings in READERS for ending in endings)


def text_of(filename: str, data: bytes) -> str:
    enforce_limit("max_upload_bytes", len(data), "bytes in a file", TooLarge)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(f"{filename} is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”.") from None


def read_set_file(filename: str, data: bytes) -> dict[str, Any]:
    """The fields of an eval set that the file holds: all of them, or only `cases`."""
    for endings, read in READERS.items():
        if filename.lower().endswith(endings):
            return read(text_of(filename, data))
    raise Refusal(f"{filename} must end in .json, .jsonl, .yaml or .csv. Save a spreadsheet as “CSV UTF-8”.")


def write_set_file(header: SetHeader, cases: list[CaseSpec], file_format: SetFormat) -> str:
    if file_format == "csv":
        return write_table(cases)
    if file_format == "jsonl":
        return "".join(json.dumps(case.to_json(), ensure_ascii=False) + "\n" for case in cases)
    document = EvalSetSpec.model_construct(**dict(header), cases=cases).to_json()
    return write_yaml(document) if file_format == "yaml" else write_json(document)


def _document(document: Any) -> dict[str, Any]:
    fields = {"cases": document} if isinstance(document, list) else document
    if not isinstance(fields, dict) or not isinstance(fields.get("cases"), list):
        raise Refusal("The file must hold a list of cases, or an eval set with `cases`.")
    return {**fields, "cases": _cases((f"case {number}", case) for number, case in enumerate(fields["cases"], 1))}


def _json_lines(text: str) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield f"line {number}", read_json(line.rstrip())
            except Refusal as refusal:
                raise Refusal(f"line {number}: {refusal.message}") from None


def _cases(entries: Iterable[tuple[str, Any]]) -> list[CaseSpec]:
    """Faults are named by their place in the file. A case without an id is called by its number."""
    cases, issues = [], list[Issue]()
    for number, (place, fields) in enumerate(entries, 1):
        enforce_limit("max_cases", number, "cases in a set")
        try:
            cases.append(_case(number, fields))
        except Refusal as refusal:
            issues += [Issue(str(issue), place, issue.code) for issue in refusal.issues or [Issue(refusal.message)]]
    if issues:
        raise Refusal(issues=issues[:MOST_ISSUES])
    if not cases:
        raise Refusal("The file holds no case.")
    return cases


def _case(number: int, fields: Any) -> CaseSpec:
    if not isinstance(fields, dict):
        raise Refusal("A case is an object with an `input`")
    given = {name: value for name, value in fields.items() if value is not None}
    fields = {"id": f"case-{number}", **given}
    if isinstance(fields.get("tags"), str):
        fields["tags"] = read_tags(fields["tags"])
    return CaseSpec.parse(fields)
