"""The shapes that hold other shapes: a spec, a choice between kinds of value, and a list."""

from dataclasses import dataclass
from typing import Any

from django import forms

from common.errors import Refusal
from common.schema import Spec
from teams.forms.sheet import Entries, Node, Shape, Sheet

ACTION = "list-action"


@dataclass
class Constant(Shape):
    value: Any

    def write(self, name: str, value: Any) -> Entries:
        return {}

    def read(self, name: str, sheet: Sheet) -> Any:
        return self.value

    def show(self, name: str, sheet: Sheet) -> None:
        return None


@dataclass
class Group(Shape):
    spec: type[Spec]
    parts: dict[str, Shape]
    defaults: dict[str, Any]

    def write(self, name: str, value: Any) -> Entries:
        values = {**self.defaults, **(value or {})}
        written = (part.write(f"{name}.{key}", values.get(key)) for key, part in self.parts.items())
        return {input_name: texts for entries in written for input_name, texts in entries.items()}

    def read(self, name: str, sheet: Sheet) -> Any:
        known = len(sheet.faults)
        values = {key: part.read(f"{name}.{key}", sheet) for key, part in self.parts.items()}
        # Validated here, where the variant is known. Its parent would report a fault for every variant.
        if len(sheet.faults) == known:
            try:
                self.spec.parse(values)
            except Refusal as refusal:
                for issue in refusal.issues:
                    sheet.fail(f"{name}.{issue.path}".rstrip("."), issue.message)
        return values

    def show(self, name: str, sheet: Sheet) -> Node:
        nodes = [node for key, part in self.parts.items() if (node := part.show(f"{name}.{key}", sheet))]
        return Node("group", name, self.wording.label, self.wording.help, children=nodes)


@dataclass
class Choice(Shape):
    """Every variant is on the page, so that switching between them loses nothing. Only the chosen one is read."""

    variants: dict[str, Shape]

    def write(self, name: str, value: Any) -> Entries:
        chosen = next((key for key, shape in self.variants.items() if _holds(shape, value)), next(iter(self.variants)))
        entries = {name: [chosen]}
        for key, shape in self.variants.items():
            entries |= shape.write(f"{name}:{key}", value if key == chosen else None)
        return entries

    def read(self, name: str, sheet: Sheet) -> Any:
        if (chosen := sheet.text(name)) in self.variants:
            return self.variants[chosen].read(f"{name}:{chosen}", sheet)
        sheet.fail(name, "Choose one of these")
        return None

    def show(self, name: str, sheet: Sheet) -> Node:
        menu = forms.Select({"data-variants": ""}, [(key, self.wording.choice(key)) for key in self.variants])
        choice = Node("choice", name, control=sheet.add(name, self.wording, menu))
        for key, shape in self.variants.items():
            if node := shape.show(f"{name}:{key}", sheet):
                hidden = key != sheet.entries.get(name)
                choice.children.append(Node("variant", key, children=_inside(node), hidden=hidden))
        return choice


@dataclass
class Repeat(Shape):
    """Each item sends one hidden input under the list's own name, which gives the length."""

    item: Shape

    def write(self, name: str, value: Any) -> Entries:
        entries = {name: ["item"] * len(value or [])}
        for i, each in enumerate(value or []):
            entries |= self.item.write(f"{name}.{i}", each)
        return entries

    def read(self, name: str, sheet: Sheet) -> Any:
        return [self.item.read(f"{name}.{i}", sheet) for i in range(len(sheet.entries.getlist(name)))]

    def show(self, name: str, sheet: Sheet) -> Node:
        self._rearrange(name, sheet)
        shown = (self.item.show(f"{name}.{i}", sheet) for i in range(len(sheet.entries.getlist(name))))
        items = [Node("item", node.name, children=_inside(node)) for node in shown if node]
        noun = self.wording.choice("item")
        return Node("list", name, self.wording.label, self.wording.help, children=items, noun=noun)

    def _rearrange(self, name: str, sheet: Sheet) -> None:
        """Carry out `add LIST`, `remove ITEM` or `raise ITEM` on what was typed, valid or not."""
        verb, _, target = str(sheet.entries.get(ACTION, "")).partition(" ")
        items = [f"{name}.{i}" for i in range(len(sheet.entries.getlist(name)))]
        if verb == "add" and target == name:
            for input_name, texts in self.item.write(f"{name}.{len(items)}", None).items():
                sheet.entries.setlist(input_name, texts)
            sheet.entries.appendlist(name, "item")
        elif target in items:
            order, at = [item for item in items if item != target], items.index(target)
            if verb == "raise":
                order.insert(max(0, at - 1), target)
            typed = {item: _pop_under(item, sheet) for item in items}
            for new, old in zip(items, order, strict=False):
                for rest, texts in typed[old].items():
                    sheet.entries.setlist(new + rest, texts)
            sheet.entries.setlist(name, ["item"] * len(order))


def _pop_under(item: str, sheet: Sheet) -> Entries:
    names = [name for name in sheet.entries if name == item or name.startswith((f"{item}.", f"{item}:"))]
    entries = {name.removeprefix(item): sheet.entries.getlist(name) for name in names}
    for name in names:
        del sheet.entries[name]
    return entries


def _inside(node: Node) -> list[Node]:
    return node.children if node.kind == "group" else [node]


def _holds(shape: Shape, value: Any) -> bool:
    if isinstance(shape, Constant):
        return value is shape.value
    if isinstance(shape, Group):
        tags = {key: part.value for key, part in shape.parts.items() if isinstance(part, Constant)}
        return isinstance(value, dict) and all(value.get(key) == tag for key, tag in tags.items())
    return isinstance(value, str | list)
