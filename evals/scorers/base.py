"""What a scorer is given, and what it gives back."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from common.redaction import redact
from common.schema import JsonObject, Spec, Text
from common.text import clean
from evals.formats.report import TARGET, Result, ScorerRef
from evals.formats.sets import CaseSpec, Label
from runs.trace import Trace
from teams.llm.types import ModelRequest
from teams.policies import Judge, Milliseconds

LONGEST_REASON = 4000

# Takes the call's name within the sample, a provider's name and the request, and gives the reply's text.
AskModel = Callable[[str, str, ModelRequest], Awaitable[str]]


class ScorerError(Exception):
    """The scorer could not do its job, which is never a score."""


class Skip(Exception):
    """The sample is left out of the scorer's statistics, as when its case has no expected answer."""


@dataclass(frozen=True)
class Subject:
    """One case and the run that answered it. `trace` is there for the scorers that set `reads_trace`."""

    case: CaseSpec
    output: str
    structured: Any = None
    tokens: int = 0
    cost: float | None = None
    duration_ms: float = 0
    metadata: dict[str, Any] = field(default_factory=dict)
    load_trace: Callable[[], Trace] | None = None
    ask: AskModel | None = None

    @property
    def trace(self) -> Trace:
        if self.load_trace is None:
            raise ScorerError("The run's journal is gone, or this scorer does not set `reads_trace`.")
        return self.load_trace()


class Score(Spec):
    score: Annotated[float, Field(ge=0, le=1)]
    passed: bool | None = None
    reason: Text = ""
    details: JsonObject = {}

    @classmethod
    def of(cls, passed: bool, reason: str, **details: Any) -> Self:
        return cls(score=float(passed), passed=passed, reason=reason, details=details)

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(score=1, reason=reason, details={"applicable": False})


class Scorer(Spec):
    """A subclass's fields are its settings, and the first line of its docstring describes it in forms."""

    reads_trace: ClassVar[bool] = False
    default_timeout_ms: ClassVar[int] = 30_000

    type: str
    name: Label = Field("", description="Left empty, the type.")
    version: Label = Field("1", description="Only equal versions compare.")
    timeout_ms: Milliseconds | None = Field(None, title="Time limit", description="Such as 90 s.")

    @model_validator(mode="before")
    @classmethod
    def _named(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("name") == TARGET:
            raise ValueError(f"The name {TARGET} is reserved")
        return {**data, "name": data.get("name") or cls.model_fields["type"].default}

    @property
    def ref(self) -> ScorerRef:
        return ScorerRef(name=self.name, version=self.version, type=self.type)

    def model_judges(self) -> list[Judge]:
        """The models that it asks. An eval fills in their defaults, and checks them before it starts."""
        return []

    def score(self, subject: Subject) -> Score:
        """May block: it runs in a thread of its own."""
        raise NotImplementedError

    async def evaluate(self, subject: Subject) -> Score:
        """Override this instead of `score` for work that awaits."""
        return await _in_own_thread(lambda: self.score(subject))

    async def result(self, subject: Subject) -> Result:
        timeout_ms = self.timeout_ms or self.default_timeout_ms
        try:
            async with asyncio.timeout(timeout_ms / 1000):
                given = Score.model_validate(await self.evaluate(subject))
            details = given.model_dump(mode="json")["details"]
        except Skip as lack:
            return Result(status="skipped", reason=clean(str(lack)))
        except TimeoutError:
            return scorer_error(f"No score within {timeout_ms:,} ms.", "timeout")
        except ScorerError as error:
            return scorer_error(str(error))
        except Exception as error:
            return scorer_error(f"{type(error).__name__}: {error}", "unknown")
        reason = given.reason[:LONGEST_REASON] or None
        return Result(status="scored", score=given.score, passed=given.passed, reason=reason, details=details or None)


def scorer_error(message: str, kind: str = "validation") -> Result:
    error = {"kind": kind, "message": redact(clean(message))[:LONGEST_REASON], "retryable": False}
    return Result(status="scorer_error", error=error)


async def _in_own_thread(work: Callable[[], Score]) -> Score:
    """Not a pool: a plug-in that never returns would use up its threads, and keep the process from ending."""
    outcome: Future[Score] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except (SystemExit, StopIteration) as stop:
            outcome.set_exception(ScorerError(f"The scorer raised {stop!r}."))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="scorer", daemon=True).start()
    return await asyncio.wrap_future(outcome)
