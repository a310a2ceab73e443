"""Check a value against a JSON Schema. The registry is empty, so no `$ref` is ever fetched."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

MOST_FAULTS = 20
PATTERN_TIMEOUT_S = 0.2
UNCHECKED = "A pattern in the schema could not be checked"

Schema = dict[str, Any]


def schema_faults(schema: Schema, value: Any) -> list[str]:
    """What keeps `value` from fitting a 2020-12 schema."""
    try:
        return _faults(Draft202012Validator, schema, value)
    except Unresolvable as error:
        return [f"The schema refers to {error.ref}, which is not part of it"]
    except RecursionError:
        return ["The schema refers to itself without end"]
    except (TimeoutError, regex.error, re.error) as error:
        return [f"{UNCHECKED}: {error}"]


def argument_faults(schema: Schema, arguments: Any) -> list[str]:
    """An MCP server's schema may be of any draft, or of none. What cannot be checked here is left to the server."""
    try:
        return _faults(validators.validator_for(schema, default=Draft202012Validator), schema, arguments)
    except TimeoutError as error:  # The server would stall on the same pattern.
        return [f"{UNCHECKED}: {error}"]
    except Exception:  # jsonschema assumes a valid schema, and fails in many ways on another.
        return []


def object_of(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _faults(draft: Any, schema: Schema, value: Any) -> list[str]:
    errors = _with_timed_patterns(draft)(schema, registry=Registry()).iter_errors(value)
    return [f"{error.json_path}: {_shortened(error.message)}" for error in islice(errors, MOST_FAULTS)]


@cache
def _with_timed_patterns(draft: Any) -> Any:
    return validators.extend(draft, {"pattern": _timed_pattern})  # type: ignore[no-untyped-call]


def _timed_pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not regex.search(pattern, instance, timeout=PATTERN_TIMEOUT_S):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _shortened(message: str) -> str:
    """jsonschema starts with the whole value, and ends with what is wrong with it."""
    return message if len(message) <= 300 else f"{message[:100]}…{message[-199:]}"
