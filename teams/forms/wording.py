"""Labels and help, from wording.yaml. A field that is not there is named after itself."""

from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from common.documents import read_document
from common.schema import Spec


class Wording(NamedTuple):
    key: str
    label: str
    help: str = ""
    input: str = ""

    def choice(self, value: str) -> str:
        choices: dict[str, str] = _table()["choices"]
        return choices.get(f"{self.key}.{value}") or choices.get(value) or value.replace("-", " ").capitalize()


def wording_of(spec: type[Spec], field: str) -> Wording:
    key = to_camel(field)
    for owner in spec.__mro__:
        if entry := _table()["fields"].get(owner.__name__, {}).get(key):
            return Wording(key, *entry.split(" | "))
    return Wording(key, field.replace("_", " ").capitalize(), spec.model_fields[field].description or "")


@cache
def _table() -> Any:
    return read_document((files(__package__) / "wording.yaml").read_bytes())
