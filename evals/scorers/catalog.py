"""Finds the kinds of scorer: those in this package, and the plug-ins that an admin installed."""

from collections import Counter
from functools import cache
from inspect import isclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, WithJsonSchema

import evals.scorers
from common import plugins
from common.limits import EnvironmentSettings
from evals.scorers.base import Scorer

MOST_SCORERS = 50


class ScorerSettings(EnvironmentSettings):
    custom_scorers: str = ""


@cache
def scorer_types() -> dict[str, type[Scorer]]:
    own = plugins.built_in("scorer", evals.scorers, _type_of)
    return own | plugins.installed("scorer", ScorerSettings().custom_scorers, _type_of, own)


def describe(kind: type[Scorer]) -> str:
    return (kind.__doc__ or "").strip().partition("\n")[0]


def _type_of(value: object) -> str | None:
    if isclass(value) and issubclass(value, Scorer) and not (field := value.model_fields["type"]).is_required():
        return str(field.default)
    return None


def _of_its_type(scorer: Any) -> Any:
    if not isinstance(scorer, dict):
        return scorer
    if not (kind := scorer_types().get(str(scorer.get("type")))):
        raise ValueError(f"`type` must be one of {', '.join(scorer_types())}; not {scorer.get('type')!r}")
    return kind.model_validate(scorer)


def _names_differ(scorers: list[Scorer]) -> list[Scorer]:
    if repeated := [name for name, count in Counter(each.name for each in scorers).items() if count > 1]:
        raise ValueError(f"Two scorers are called {repeated[0]}. Give each a `name` of its own")
    return scorers


AnyScorer = Annotated[
    SerializeAsAny[Scorer],
    BeforeValidator(_of_its_type),
    WithJsonSchema(
        {
            "type": "object",
            "description": "The other fields depend on the type; GET /scorers gives each type's schema.",
            "properties": {"type": {"type": "string"}, "name": {"type": "string"}},
            "required": ["type"],
        }
    ),
]
Scorers = Annotated[list[AnyScorer], Field(max_length=MOST_SCORERS), AfterValidator(_names_differ)]
