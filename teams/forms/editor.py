"""One page of the editor: some settings of a spec, and what a person changed in them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from common.errors import Conflict, Forbidden, Issue, Refusal, summarise
from common.schema import Spec
from teams.forms.containers import Group
from teams.forms.derive import shape_at
from teams.forms.layout import Panel
from teams.forms.sheet import Entries, Node, Shape, Sheet

S = TypeVar("S", bound=Spec)


class ShownPanel(NamedTuple):
    title: str
    nodes: list[Node]
    folded: bool

    @property
    def has_errors(self) -> bool:
        return any(node.has_errors for node in self.nodes)


class Editor:
    """`opened` is the spec as it was when the page was first shown. `entries` is what the page sent, if anything."""

    def __init__(
        self, opened: Spec, panels: list[Panel], options: Mapping[str, Sequence[str]], entries: Entries | None = None
    ) -> None:
        self._spec = type(opened)
        self.opened = opened.model_dump(mode="json")
        self.shapes = {path: shape_at(type(opened), path) for panel in panels for path in panel.paths}
        if entries is None:
            written = (shape.write(path, _at(self.opened, path)) for path, shape in self.shapes.items())
            entries = {name: texts for each in written for name, texts in each.items()}
        self.sheet = Sheet(entries, options)
        self.panels = [self._show(panel) for panel in panels if panel.paths]
        self.problems: list[str] = []
        self.prefix = ""  # Where this spec is in its team, which is how the team's checks name its faults.

    def applied_to(self, latest: S, seen: S) -> S:
        """`latest` with this person's changes alone. One that someone else has made since `seen` is a Conflict."""
        groups = {path: shape.read(path, self.sheet) for path, shape in self.shapes.items()}
        if self.sheet.faults:
            raise Refusal(issues=[Issue(message, path) for path, message in self.sheet.faults])
        values = {
            leaf: _at(value, leaf.removeprefix(path))
            for path, value in groups.items()
            for leaf in _leaves(path, self.shapes[path])
        }
        now, before = latest.model_dump(mode="json"), seen.model_dump(mode="json")
        changes = {path: value for path, value in values.items() if value != self._as_shown(self.opened, path)}
        clashes = [
            Issue("Someone else changed this while you were editing", path)
            for path, value in changes.items()
            if _at(now, path) != _at(before, path) and value != self._as_shown(now, path)
        ]
        if clashes:
            raise Conflict(issues=clashes)
        return _changed(latest, changes)

    def draft(self, spec: S, paths: Sequence[str]) -> S:
        """`spec` with those of `paths` that are filled in well enough, for a preview."""
        sheet = Sheet(dict(self.sheet.entries.lists()), self.sheet.options)
        for path in paths:
            with suppress(Refusal):
                spec = _changed(spec, {path: self.shapes[path].read(path, sheet)})
        return spec

    def report(self, refusal: Refusal) -> None:
        """List each fault, and put it beside its input."""
        if not refusal.issues or isinstance(refusal, Forbidden):
            self.problems.append(refusal.message.removesuffix(summarise(refusal.issues)))
        for issue in refusal.issues:
            path = issue.path.removeprefix(self.prefix)
            label: object = self.shapes[path].wording.label if path in self.shapes else issue.path
            if name := self.sheet.inputs.get(path) or self.sheet.inputs.get(path.rstrip("0123456789").rstrip(".")):
                self.sheet.add_error(name, issue.message)
                label = self.sheet.fields[name].label
            self.problems.append(f"{label}: {issue.message}" if label else issue.message)

    def _show(self, panel: Panel) -> ShownPanel:
        nodes = [node for path in panel.paths if (node := self.shapes[path].show(path, self.sheet))]
        return ShownPanel(panel.title, nodes, panel.folded)

    def _as_shown(self, document: Any, path: str) -> Any:
        """What an untouched form would send, which is not always spelled as the stored value is."""
        shape = shape_at(self._spec, path)
        return shape.read(path, Sheet(shape.write(path, _at(document, path)), self.sheet.options))


def _leaves(path: str, shape: Shape) -> list[str]:
    """The settings in a group are changed one by one, so that two people can each change their own."""
    if not isinstance(shape, Group):
        return [path]
    return [leaf for key, part in shape.parts.items() for leaf in _leaves(f"{path}.{key}", part)]


def _changed(spec: S, changes: Mapping[str, Any]) -> S:
    document = spec.model_dump(mode="json")
    for path, value in changes.items():
        parent, _, key = path.rpartition(".")
        _at(document, parent)[key] = value
    return type(spec).parse(document)


def _at(document: Any, path: str) -> Any:
    for key in filter(None, path.split(".")):
        document = document[key]
    return document
