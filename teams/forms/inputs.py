"""The shapes that are one input each."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django import forms

from common.documents import read_json
from common.errors import Refusal
from common.forms import MONO
from teams.forms.sheet import Entries, Node, Shape, Sheet

UNITS = {"d": 86_400_000, "h": 3_600_000, "min": 60_000, "s": 1000, "ms": 1}
UNIT_WORDS = {"day": "d", "hour": "h", "hr": "h", "minute": "min", "m": "min", "second": "s", "sec": "s"}


@dataclass
class Line(Shape):
    """`blank` is what an empty input means."""

    blank: Any = None
    required: bool = False

    def write(self, name: str, value: Any) -> Entries:
        return {name: ["" if value is None else self.format(value)]}

    def read(self, name: str, sheet: Sheet) -> Any:
        text = sheet.text(name)
        try:
            if text.strip():
                return self.parse(text)
            if self.required:
                raise Refusal("Fill this in")
        except Refusal as refusal:
            sheet.fail(name, refusal.message)
        return self.blank

    def show(self, name: str, sheet: Sheet) -> Node:
        return Node("field", name, control=sheet.add(name, self.wording, self.widget(name, sheet)))

    def format(self, value: Any) -> str:
        return str(value)

    def parse(self, text: str) -> Any:
        return text.strip()

    def widget(self, name: str, sheet: Sheet) -> forms.Widget:
        return forms.TextInput({"list": "models"} if self.wording.input == "model" else {})


class Prose(Line):
    def format(self, value: Any) -> str:
        return value if isinstance(value, str) else "\n".join(block["text"] for block in value)

    def parse(self, text: str) -> Any:
        return text

    def widget(self, name: str, sheet: Sheet) -> forms.Widget:
        return forms.Textarea({"rows": 2})


class Number(Line):
    """A text input, because browsers send a number input that they cannot read as empty, which means no limit."""

    def format(self, value: Any) -> str:
        return f"{value:,}" if isinstance(value, int) else str(value).removesuffix(".0")

    def widget(self, name: str, sheet: Sheet) -> forms.Widget:
        return forms.TextInput({"inputmode": "decimal"})


class WholeNumber(Number):
    def parse(self, text: str) -> Any:
        return re.sub(r"(?<=\d)[,. ](?=\d{3}\b)", "", text.strip())


class Duration(Line):
    def format(self, value: Any) -> str:
        return next(f"{value // size} {unit}" for unit, size in UNITS.items() if value % size == 0)

    def parse(self, text: str) -> Any:
        found = re.fullmatch(r"(\d{1,12}(?:\.\d{1,6})?) *(ms|[a-z]+?)s?", text.strip().lower())
        if not (found and (size := UNITS.get(UNIT_WORDS.get(found[2], found[2])))):
            raise Refusal("Give a number and a unit, such as 500 ms, 90 s, 10 min, 2 h or 3 d")
        return round(Decimal(found[1]) * size)


class Lines(Prose):
    def format(self, value: Any) -> str:
        return "\n".join(map(str, value))

    def parse(self, text: str) -> Any:
        return [line.strip() for line in text.split("\n") if line.strip()]


class JsonText(Line):
    def format(self, value: Any) -> str:
        return "" if value == self.blank else json.dumps(value, indent=2, ensure_ascii=False)

    def parse(self, text: str) -> Any:
        return read_json(text)

    def widget(self, name: str, sheet: Sheet) -> forms.Widget:
        return forms.Textarea({"rows": 3, **MONO})


class Switch(Line):
    def write(self, name: str, value: Any) -> Entries:
        return {name: ["on"]} if value else {}

    def read(self, name: str, sheet: Sheet) -> Any:
        return bool(sheet.text(name))

    def widget(self, name: str, sheet: Sheet) -> forms.Widget:
        return forms.CheckboxInput()


@dataclass
class Menu(Line):
    """One of `values`, or else of the options that the wording names."""

    values: Sequence[str] = ()

    def format(self, value: Any) -> str:
        return json.dumps(value) if isinstance(value, bool) else str(value)

    def widget(self, name: str, sheet: Sheet) -> forms.Widget:
        unset = [("", "Choose…" if self.required else self.wording.choice("unset"))] if self.blank is None else []
        return forms.Select(choices=[*unset, *self.choices(name, sheet)])

    def choices(self, name: str, sheet: Sheet) -> list[tuple[str, str]]:
        if self.values:
            return [(value, self.wording.choice(value)) for value in self.values]
        # A value that is no longer on offer stays, so that saving never drops it unnoticed.
        offered = [*sheet.options[self.wording.input], *sorted(filter(None, sheet.entries.getlist(name)))]
        return [(value, value) for value in dict.fromkeys(offered)]


class Ticks(Menu):
    def write(self, name: str, value: Any) -> Entries:
        return {name: list(value or [])}

    def read(self, name: str, sheet: Sheet) -> Any:
        ticked = sheet.take(name)
        return [value for value, _ in self.choices(name, sheet) if value in ticked]

    def widget(self, name: str, sheet: Sheet) -> forms.Widget:
        return forms.CheckboxSelectMultiple(choices=self.choices(name, sheet))
