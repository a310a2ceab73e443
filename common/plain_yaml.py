"""YAML that holds just what JSON can, and keeps what was typed.

PyYAML follows YAML 1.1, where `no` is false, `007` is 7 and `12:30` is 750. Here they are text, which a setting that
takes a number or a switch still reads as one.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from common.errors import Refusal
from common.text import clean, excerpt

TAG = "tag:yaml.org,2002:"
SPELLINGS = {
    "null": r"null|~|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"0|-?[1-9][0-9]*",
    "float": r"-?(?:0|[1-9][0-9]*|(?=\.))(?=[.eE])(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
# These fields take text and numbers alike, so nothing would notice that `1.10` had become 1.1.
KEPT_AS_TYPED = {"id", "name", "version", "scorer", "tag", "tags", "input", "expected", "metadata"}


def load(source: bytes | str) -> Any:
    try:
        return yaml.load(source, Loader)
    except (yaml.scanner.ScannerError, yaml.parser.ParserError):
        # PyYAML's own parser quotes the line and names the character, such as a tab, where libyaml does neither.
        deque(yaml.parse(source, yaml.SafeLoader), maxlen=0)
        raise


class Loader(yaml.composer.Composer, yaml.CSafeLoader):
    """libyaml parses, which is most of the work. Its composer has no hooks, and deep nesting would crash it."""

    yaml_implicit_resolvers = {}

    def __init__(self, stream: Any) -> None:
        yaml.CSafeLoader.__init__(self, stream)
        yaml.composer.Composer.__init__(self)

    def compose_mapping_node(self, anchor: Any) -> MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=key.start_mark)
            if key.value in seen:
                raise repeated_key(key.value, f"on line {key.start_mark.line + 1}")
            seen.add(key.value)
            for text in [key, *filter(_would_be_respelled, _labels(key.value, value))]:
                if text.tag != f"{TAG}merge":
                    text.tag = f"{TAG}str"
        return node

    def flatten_mapping(self, node: MappingNode) -> None:
        super().flatten_mapping(node)
        # PyYAML keeps the keys that a merge overrides, so merges of merges would double at each level.
        node.value = list({key.value: (key, value) for key, value in node.value}.values())


class Dumper(yaml.CSafeDumper):
    """Quotes what either `Loader` or YAML 1.1 would not take for text, and writes several lines as a block."""


def repeated_key(key: str, where: str) -> Refusal:
    message = f"The key `{excerpt(clean(key), 100)}` is repeated {where}. Merge the two, or remove one."
    return Refusal(message, code="REPEATED_KEY")


def _labels(key: str, value: Node) -> Iterator[Node]:
    if key in KEPT_AS_TYPED:
        yield value
    if key == "tags" and isinstance(value, SequenceNode):
        yield from value.value
    if key == "metadata" and isinstance(value, MappingNode):
        yield from (each for _, each in value.value)


def _would_be_respelled(node: Node) -> bool:
    if not isinstance(node, ScalarNode):
        return False
    if node.tag == f"{TAG}float":
        # PyYAML writes 1e-05 as 1.0e-05.
        return bool(repr(float(node.value)) != node.value.replace(".0e", "e"))
    return node.tag == f"{TAG}bool" and not node.value.islower()


def _represent_text(dumper: Any, text: str) -> Any:
    # YAML reads these three as line breaks unless they are escaped.
    style = '"' if set(text) & set("\x85\u2028\u2029") else "|" if "\n" in text else None
    return dumper.represent_scalar(f"{TAG}str", text, style)


for _kind, _spelling in SPELLINGS.items():
    yaml.add_implicit_resolver(TAG + _kind, re.compile(rf"(?:{_spelling})\Z"), None, Loader, Dumper)
for _kind in ("binary", "set", "timestamp"):
    Loader.add_constructor(TAG + _kind, Loader.construct_undefined)  # type: ignore[type-var]
Dumper.add_representer(str, _represent_text)
