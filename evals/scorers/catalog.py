"""Finds the kinds of scorer: those in this package, and the plug-ins that an admin installed."""

import logging
import pkgutil
from collections import Counter
from functools import cache
from importlib.metadata import entry_points
from inspect import isclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, WithJsonSchema

from common.limits import EnvironmentSettings
from evals.scorers.base import Scorer

logger = logging.getLogger(__name__)

BUILT_IN = ["evals.scorers.answers", "evals.scorers.judges", "evals.scorers.conduct"]
ENTRY_POINT_GROUP = "omaweb.scorers"
MOST_SCORERS = 50


class ScorerSettings(EnvironmentSettings):
    custom_scorers: str = ""


@cache
def scorer_types() -> dict[str, type[Scorer]]:
    found = {name: kind for module in BUILT_IN for name, kind in _defined_in(module).items()}
    listed = ScorerSettings().custom_scorers.replace(",", " ").split()
    for source in [*(each.value for each in entry_points(group=ENTRY_POINT_GROUP)), *listed]:
        try:
            plugged = _defined_in(source)
            if taken := [name for name, kind in plugged.items() if found.get(name, kind) is not kind]:
                raise ValueError(f"There is already a scorer of the type {taken[0]}")
            found |= plugged
        except Exception:
            logger.exception("The scorers in %s could not be loaded", source)
    return found


def describe(kind: type[Scorer]) -> str:
    return (kind.__doc__ or "").strip().partition("\n")[0]


def _defined_in(source: str) -> dict[str, type[Scorer]]:
    """`source` is `module` or `module:Class`."""
    loaded = pkgutil.resolve_name(source)
    classes = [each for each in ([loaded] if isclass(loaded) else vars(loaded).values()) if isclass(each)]
    kinds = [each for each in classes if issubclass(each, Scorer) and not each.model_fields["type"].is_required()]
    return {kind.model_fields["type"].default: kind for kind in kinds}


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
