"""The eval set file."""

from collections import Counter
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator

from common.errors import Issue, summarise
from common.limits import enforce_limit, limits
from common.schema import Json, JsonObject, Spec, Text
from common.text import canonical_json
from teams.policies import Name


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else canonical_json(value)


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _runnable(value: Any) -> Any:
    goal = as_text(value)
    if value is None or not goal.strip():
        raise ValueError("A case needs an input")
    if len(goal) > limits.max_goal_chars:
        raise ValueError(f"Longer than a goal may be: {limits.max_goal_chars:,} characters (OMAWEB_MAX_GOAL_CHARS)")
    return value


Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^\P{Cc}+$"),
    BeforeValidator(_number_as_text),
]
Repeats = Annotated[int, Field(ge=1, le=100)]
Concurrency = Annotated[int, Field(ge=1, le=200)]


class CaseSpec(Spec):
    id: Label
    input: Annotated[Json, AfterValidator(_runnable)]
    expected: Json = None
    tags: Annotated[list[Label], AfterValidator(lambda tags: list(dict.fromkeys(tags)))] = []
    metadata: JsonObject = {}

    @property
    def goal(self) -> str:
        return as_text(self.input)

    @property
    def expected_text(self) -> str:
        return as_text(self.expected)


class Defaults(Spec):
    repeats: Repeats = 1
    concurrency: Concurrency = 2


class SetHeader(Spec):
    name: Name
    version: Label
    description: Text = ""
    defaults: Defaults = Defaults()


class EvalSetSpec(SetHeader):
    cases: Annotated[list[CaseSpec], Field(min_length=1)]

    @field_validator("cases", mode="before")
    @classmethod
    def _within_the_limit(cls, cases: Any) -> Any:
        if isinstance(cases, list):
            enforce_limit("max_cases", len(cases), "cases in a set")
        return cases

    @field_validator("cases")
    @classmethod
    def _ids_differ(cls, cases: list[CaseSpec]) -> list[CaseSpec]:
        counts = Counter(case.id for case in cases)
        if repeated := [Issue(f"{count} cases have the id {each}") for each, count in counts.items() if count > 1]:
            raise ValueError(summarise(repeated))
        return cases
