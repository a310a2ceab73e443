"""A Django form whose fields are added as shapes are shown, and the contract of a shape."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.utils.datastructures import MultiValueDict
from django.utils.text import normalize_newlines

from teams.forms.wording import Wording

Entries = dict[str, list[str]]


@dataclass
class Node:
    """What templates/teams/_node.html draws: a field, or a group, choice, variant, list or item of nodes."""

    kind: str
    name: str
    label: str = ""
    help: str = ""
    control: forms.BoundField | None = None
    children: list["Node"] = field(default_factory=list)
    hidden: bool = False
    noun: str = ""

    @property
    def id(self) -> str:
        return "node-" + re.sub(r"\W", "-", self.name)

    @property
    def has_errors(self) -> bool:
        return bool(self.control is not None and self.control.errors) or any(n.has_errors for n in self.children)


class Sheet(forms.Form):
    """Inputs are named by their path in the spec. One inside a variant has `:variant` after the choice's name."""

    def __init__(self, entries: Entries, options: Mapping[str, Sequence[str]]) -> None:
        self.entries = MultiValueDict(entries)
        super().__init__(self.entries)
        self.options = options
        self.faults: list[tuple[str, str]] = []
        self.inputs: dict[str, str] = {}

    def add(self, name: str, wording: Wording, widget: forms.Widget) -> forms.BoundField:
        # The specs validate, so Django's fields only draw.
        self.fields[name] = forms.Field(required=False, label=wording.label, help_text=wording.help, widget=widget)
        return self[name]

    def take(self, name: str) -> list[str]:
        """What was entered, noting that this input is in use, so that a fault at its path can be shown beside it."""
        self.inputs[path_of(name)] = name
        return self.entries.getlist(name)

    def text(self, name: str) -> str:
        return normalize_newlines("".join(self.take(name)[-1:]))

    def fail(self, name: str, message: str) -> None:
        self.faults.append((path_of(name), message))


def path_of(name: str) -> str:
    return re.sub(r":\w+", "", name)


@dataclass
class Shape(ABC):
    """How one value of a spec's JSON becomes inputs, and comes back from them."""

    wording: Wording

    @abstractmethod
    def write(self, name: str, value: Any) -> Entries: ...

    @abstractmethod
    def read(self, name: str, sheet: Sheet) -> Any: ...

    @abstractmethod
    def show(self, name: str, sheet: Sheet) -> Node | None: ...
