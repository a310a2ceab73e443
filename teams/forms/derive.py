"""From a spec's type annotations to shapes."""

from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeGuard, Union, get_args, get_origin

from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

from common.schema import Spec
from teams.forms.containers import Choice, Constant, Group, Repeat
from teams.forms.inputs import Duration, JsonText, Line, Lines, Menu, Number, Prose, Switch, Ticks, WholeNumber
from teams.forms.sheet import Shape
from teams.forms.wording import Wording, wording_of


def shape_at(spec: type[Spec], path: str) -> Shape:
    """`path` is in camelCase, such as `orchestrator.maxConcurrency`."""
    shape: Shape = group_of(spec, Wording("", ""))
    for key in path.split("."):
        assert isinstance(shape, Group)
        shape = shape.parts[key]
    return shape


@cache
def group_of(spec: type[Spec], wording: Wording) -> Group:
    parts, defaults = {}, {}
    for name, field in spec.model_fields.items():
        default = None if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))
        defaults[to_camel(name)] = default
        parts[to_camel(name)] = _shape(field.annotation, wording_of(spec, name), default, field.is_required())
    return Group(wording, spec, parts, defaults)


def _shape(annotation: Any, wording: Wording, default: Any, required: bool) -> Shape:
    members = _members(annotation)
    kinds = [member for member in members if member is not NoneType]
    optional = len(kinds) < len(members)
    if wording.input == "prose":
        return Prose(wording, None if optional else "")
    if len(kinds) > 1 or (optional and (_is_spec(kinds[0]) or get_origin(kinds[0]) is list)):
        return _choice(kinds, optional, wording)
    if _is_spec(kinds[0]):
        return group_of(kinds[0], wording)
    if get_origin(kinds[0]) is list:
        return _list(get_args(kinds[0])[0], wording)
    return _input(kinds[0], wording, None if optional else default, required)


def _choice(kinds: list[Any], optional: bool, wording: Wording) -> Choice:
    variants: dict[str, Shape] = {"unset": Constant(wording, None)} if optional else {}
    for kind in kinds:
        if kind is bool:
            variants |= {"false": Constant(wording, False), "true": Constant(wording, True)}
        elif _is_spec(kind):
            variants[kind.__name__] = group_of(kind, wording)
        else:
            variants["given"] = _shape(kind, wording._replace(label=wording.choice("given"), help=""), None, True)
    return Choice(wording, variants)


def _list(item: Any, wording: Wording) -> Shape:
    members = _members(item)
    if any(map(_is_spec, members)):
        return Repeat(wording, _shape(item, wording._replace(label="Kind", help=""), None, True))
    if get_origin(members[0]) is Literal:
        return Ticks(wording, values=get_args(members[0]))
    return Ticks(wording) if wording.input else Lines(wording, [])


def _input(kind: Any, wording: Wording, blank: Any, required: bool) -> Shape:
    if get_origin(kind) is Literal:
        values = get_args(kind)
        return Menu(wording, blank, required, values) if len(values) > 1 else Constant(wording, values[0])
    if kind is bool:
        return Menu(wording, values=("true", "false")) if blank is None else Switch(wording)
    if wording.key.endswith("Ms"):
        return Duration(wording, blank, required)
    text = Line if wording.input in ("", "model") else Menu
    return {int: WholeNumber, float: Number, str: text}.get(kind, JsonText)(wording, blank, required)


def _members(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _members(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for each in get_args(annotation) for member in _members(each)]
    return [annotation]


def _is_spec(kind: Any) -> TypeGuard[type[Spec]]:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Spec)
