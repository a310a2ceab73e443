"""The JSON and YAML that users send and get. What is read is within the limits, and cleaned."""

import json
from typing import Any

import yaml

from common.errors import Refusal, TooLarge
from common.limits import enforce_limit, limits
from common.text import clean


class PlainYaml(yaml.SafeLoader):
    """YAML that yields only what JSON can hold, so a date stays the text it was typed as."""


PlainYaml.add_constructor("tag:yaml.org,2002:timestamp", PlainYaml.construct_yaml_str)  # type: ignore[type-var]
for _tag in ("binary", "set"):
    PlainYaml.add_constructor(f"tag:yaml.org,2002:{_tag}", PlainYaml.construct_undefined)  # type: ignore[type-var]


class ReadableYaml(yaml.CSafeDumper):
    """Text of several lines is written as a block."""


def _represent_text(dumper: Any, text: str) -> Any:
    # YAML reads these three as line breaks unless they are escaped.
    style = '"' if set(text) & set("\x85\u2028\u2029") else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


ReadableYaml.add_representer(str, _represent_text)


def write_yaml(document: Any, width: int = 120) -> str:
    return yaml.dump(document, Dumper=ReadableYaml, sort_keys=False, allow_unicode=True, width=width)


def read_json(source: bytes | str) -> Any:
    try:
        return _checked(json.loads(source))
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
        return _checked(yaml.load(source, PlainYaml))
    except RecursionError:
        return _refuse_nesting()
    except (yaml.YAMLError, ValueError) as error:
        raise Refusal(f"This is neither JSON nor YAML: {error}", code="INVALID_FILE") from None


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
