"""A value that fits a simple JSON Schema, for the demo provider. Patterns and formats are not followed."""

import math
from functools import reduce
from typing import Any

DEEPEST = 8
MOST_ITEMS = 20
LONGEST_TEXT = 2000
TEXT = "Scripted by the demo provider"


def example_of(schema: Any, root: Any = None, depth: int = 0) -> Any:
    root = root or schema
    if not isinstance(schema, dict) or depth > DEEPEST:
        return None
    if "const" in schema:
        return schema["const"]
    if values := schema.get("enum") or schema.get("examples"):
        return values[0]
    if "$ref" in schema:
        return example_of(reduce(_member, schema["$ref"].split("/")[1:], root), root, depth + 1)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example_of(options[0], root, depth + 1)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties", {})
            names = schema.get("required", []) if depth else [*fields, *schema.get("required", [])]
            return {name: example_of(fields.get(name, {}), root, depth + 1) for name in names}
        case "array":
            wanted = min(max(schema.get("minItems", 0), int(depth < 2)), schema.get("maxItems", 1000), MOST_ITEMS)
            return [example_of(schema.get("items", {}), root, depth + 1)] * int(wanted)
        case "string":
            text = TEXT.ljust(int(min(schema.get("minLength", 0), LONGEST_TEXT)), ".")
            return text[: int(schema.get("maxLength", LONGEST_TEXT))]
        case "integer":
            return math.ceil(_number(schema))
        case "number":
            return _number(schema)
        case "boolean":
            return False
        case _:
            return None


def _member(schema: Any, name: str) -> Any:
    return schema.get(name) if isinstance(schema, dict) else None


def _number(schema: dict[str, Any]) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if low is None:
        return float(1 if high is None else min(1, high - 1))
    return float(low + 1 if high is None else low / 2 + high / 2)
