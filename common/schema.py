"""The base of every file format, API body and event: camelCase outside, snake_case inside."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from common.errors import Issue, Refusal
from common.text import clean

Text = Annotated[str, BeforeValidator(clean)]
Json = Annotated[Any, BeforeValidator(clean)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(clean)]

MOST_ISSUES = 200
# Names and ids appear in paths, URLs and the keys of steps.
PLAIN_NAME = r"^[^/\p{C}]+$"


class Spec(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate what a user sent, refusing it with every fault named."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Refusal(issues=issues_from(error.errors())) from None

    def to_json(self) -> dict[str, Any]:
        """The JSON form, without the fields that are at their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Failure(Spec):
    """Why a step, a task or a run did not succeed."""

    code: str
    message: Text


def issues_from(errors: Iterable[Mapping[str, Any]]) -> list[Issue]:
    issues = [
        Issue(
            _in_plain_words(error),
            ".".join(str(part) for part in error["loc"] if "[" not in str(part)),
            error["type"].upper(),
        )
        for error in errors
    ]
    return issues[:MOST_ISSUES]


def _in_plain_words(error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        return "Unknown field"
    if error["type"] == "string_type" and isinstance(error.get("input"), int | float):
        return "Input should be text. Put it in quotes"
    if error["type"] == "too_long" and isinstance(error.get("input"), str):
        return f"It can have at most {error['ctx']['max_length']:,} characters"
    if error.get("ctx", {}).get("pattern") == PLAIN_NAME:
        return "It cannot hold a slash, a line break or an invisible character"
    return str(error["msg"]).removeprefix("Value error, ")
