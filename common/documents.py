"""The JSON and YAML that users send and get. What is read is within the limits, and cleaned."""

import json
from collections import Counter
from typing import Any

import yaml

from common import plain_yaml
from common.errors import Refusal, TooLarge
from common.limits import enforce_limit, limits
from common.text import clean


def write_json(document: Any) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def write_yaml(document: Any, width: int = 120) -> str:
    return yaml.dump(document, Dumper=plain_yaml.Dumper, sort_keys=False, allow_unicode=True, width=width)


def read_json(source: bytes | str) -> Any:
    try:
        return _checked(json.loads(source, object_pairs_hook=_without_repeats))
    except RecursionError:
        return _refuse_nesting()
    except ValueError as error:
        raise Refusal(f"This is not valid JSON: {error}.", code="INVALID_JSON") from None


def read_document(source: bytes | str) -> Any:
    """A file in either JSON or YAML."""
    try:
        return read_json(source)
    except Refusal as refusal:
        if refusal.code != "INVALID_JSON":
            raise
    try:
        return _checked(plain_yaml.load(source))
    except RecursionError:
        return _refuse_nesting()
    except (yaml.YAMLError, ValueError, LookupError) as error:  # LookupError is for `!!bool maybe`.
        raise Refusal(f"This is neither JSON nor YAML: {error}", code="INVALID_FILE") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise plain_yaml.repeated_key(key, "in one object")
    return fields


def _checked(document: Any) -> Any:
    level, depth, size = [document], 0, 0
    while level:
        # Sizes are counted as expanded, because a few YAML aliases can stand for billions of values.
        size += sum(len(each) for each in level if isinstance(each, str | dict | list | tuple))
        enforce_limit("max_upload_bytes", size, "bytes once aliases are expanded", TooLarge)
        containers = [each for each in level if isinstance(each, dict | list | tuple)]
        depth += bool(containers)
        enforce_limit("max_nesting", depth, "levels of nesting")
        level = [child for each in containers for child in (each.values() if isinstance(each, dict) else each)]
    return clean(document)


def _refuse_nesting() -> None:
    enforce_limit("max_nesting", limits.max_nesting + 1, "levels of nesting")
