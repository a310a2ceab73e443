"""Scorers that look at the answer."""

import unicodedata
from typing import Annotated, Any, Literal

import regex
from pydantic import AfterValidator, AliasChoices, Field

from common.schema import Text
from common.text import canonical_json, excerpt
from evals.formats.sets import as_text
from evals.scorers.base import Score, Scorer, Skip, Subject
from runs.engine.schemas import schema_faults
from runs.engine.structured import UnreadableReply, read_json_reply
from teams.spec import JsonSchema

QUOTED = 200
SCHEMA = AliasChoices("schema", "jsonSchema")


def _compilable(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"Not a regular expression: {error}") from None
    return pattern


class Comparing(Scorer):
    value: Annotated[Text, Field(min_length=1)] | None = Field(None, description="Replaces the expected answer.")
    ignore_case: bool = False

    def wanted(self, subject: Subject) -> Any:
        wanted = self.value or subject.case.expected
        if wanted is None:
            raise Skip("The case has no expected answer.")
        return wanted

    def folded(self, value: Any) -> str:
        text = unicodedata.normalize("NFC", as_text(value)).strip()
        return text.casefold() if self.ignore_case else text


class Exact(Comparing):
    """The answer equals the expected one, apart from space around it."""

    type: Literal["exact"] = "exact"

    def score(self, subject: Subject) -> Score:
        wanted = self.wanted(subject)
        if isinstance(wanted, str):
            same = self.folded(subject.output) == self.folded(wanted)
        else:
            same = self._same_json(subject, wanted)
        differs = f"Expected “{excerpt(as_text(wanted), QUOTED)}”, got “{excerpt(subject.output, QUOTED)}”."
        return Score.of(same, "The answer is the expected one." if same else differs)

    def _same_json(self, subject: Subject, wanted: Any) -> bool:
        try:
            return self.folded(canonical_json(_answer_as_json(subject))) == self.folded(wanted)
        except UnreadableReply:
            return False


class Contains(Comparing):
    """The answer contains the expected text, or each one of a list."""

    type: Literal["contains"] = "contains"

    def score(self, subject: Subject) -> Score:
        wanted = self.wanted(subject)
        parts = [part for part in (wanted if isinstance(wanted, list) else [wanted]) if self.folded(part)]
        if not parts:
            raise Skip("The case's expected answer is empty, and every answer contains that.")
        answer = self.folded(subject.output)
        missing = ", ".join(f"“{excerpt(as_text(part), QUOTED)}”" for part in parts if self.folded(part) not in answer)
        return Score.of(not missing, f"The answer lacks {missing}." if missing else "The answer has what was expected.")


class Regex(Scorer):
    """A regular expression matches somewhere in the answer."""

    default_timeout_ms = 5000

    type: Literal["regex"] = "regex"
    pattern: Annotated[Text, Field(min_length=1, max_length=2000), AfterValidator(_compilable)]
    ignore_case: bool = False
    negate: bool = Field(False, description="Pass when it does not match.")

    def score(self, subject: Subject) -> Score:
        timeout_s = (self.timeout_ms or self.default_timeout_ms) / 1000
        flags = regex.IGNORECASE if self.ignore_case else 0
        found = regex.search(self.pattern, subject.output, flags, timeout=timeout_s, concurrent=True)
        reason = f"Matched “{excerpt(found[0], QUOTED)}”." if found else f"Nothing matches {self.pattern}"
        return Score.of(bool(found) != self.negate, reason)


class FitsJsonSchema(Scorer):
    """The answer holds JSON that fits a JSON Schema."""

    type: Literal["json_schema"] = "json_schema"
    json_schema: JsonSchema = Field(validation_alias=SCHEMA, title="JSON Schema")

    def score(self, subject: Subject) -> Score:
        try:
            return _fit(self.json_schema, _answer_as_json(subject))
        except UnreadableReply as fault:
            return Score.of(False, str(fault))


class StructuredOutputCompliance(Scorer):
    """The run gave a structured answer, which fits the schema if there is one."""

    type: Literal["structured_output_compliance"] = "structured_output_compliance"
    json_schema: JsonSchema | None = Field(None, validation_alias=SCHEMA, title="JSON Schema")

    def score(self, subject: Subject) -> Score:
        if subject.structured is None:
            return Score.of(False, "The run gave no structured answer. That takes an agent with an outputSchema.")
        return _fit(self.json_schema or {}, subject.structured)


def _answer_as_json(subject: Subject) -> Any:
    return read_json_reply(subject.output) if subject.structured is None else subject.structured


def _fit(schema: dict[str, Any], value: Any) -> Score:
    faults = schema_faults(schema, value)
    return Score.of(not faults, "; ".join(faults) or "The answer fits.")
