"""The rules that a team sets for its runs: approvals, egress, model routing and verification."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AnyHttpUrl, Field, StringConstraints, model_validator

from common.schema import PLAIN_NAME, Spec, Text

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=PLAIN_NAME)]
Count = Annotated[int, Field(ge=1, le=10**12)]
Milliseconds = Annotated[int, Field(ge=1, le=366 * 86_400_000)]
Priority = Literal["low", "normal", "high", "critical"]
Phase = Literal["coordinator", "synthesis", "short-circuit", "worker", "delegated"]


def origin_of(url: str) -> str:
    """`scheme://host:port`, spelled one way so that origins can be compared."""
    parsed = AnyHttpUrl(url)
    return f"{parsed.scheme}://{parsed.host}:{parsed.port}"


Origin = Annotated[str, AfterValidator(origin_of)]


class EgressPolicy(Spec):
    """`offline` allows loopback only."""

    mode: Literal["offline", "allowlist"]
    allowed_origins: list[Origin] = []

    @model_validator(mode="after")
    def _offline_lists_nothing(self) -> Self:
        if self.mode == "offline" and self.allowed_origins:
            raise ValueError("allowedOrigins needs the mode allowlist")
        return self


class TaskMatch(Spec):
    """A task matches if it has any of these."""

    priorities: list[Priority] = []
    roles: list[Text] = []
    agents: list[Name] = []

    def names(self, agent: str) -> bool:
        return agent.casefold() in map(str.casefold, self.agents)


class Approvals(Spec):
    plan: bool = False
    task: bool | TaskMatch = False
    round: bool = False
    quorum: Annotated[int, Field(ge=1, le=100)] = 1
    reviewers: list[Text] = []
    bar_starter: bool = False
    expires_after_ms: Milliseconds | None = None
    waive_tools: list[Name] = []

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.task and self.round:
            raise ValueError("Choose task approvals or round approvals, not both")
        if self.reviewers and self.quorum > len(set(self.reviewers)):
            raise ValueError(f"A quorum of {self.quorum} needs at least that many reviewers")
        return self


class Route(Spec):
    """Without a provider, the agent's own is used."""

    provider: Name | None = None
    model: Annotated[Text, Field(min_length=1)]


class RouteWithFallback(Route):
    fallback: list[Route] = []


class RouteMatch(Spec):
    phase: Phase | None = None
    agent: Name | None = None
    task_role: Text | None = None
    task_priority: Priority | None = None
    leaf: bool | None = None
    has_dependencies: bool | None = None


class ModelRule(Spec):
    match: RouteMatch = RouteMatch()
    route: RouteWithFallback


class Judge(Spec):
    """Without a provider or model, the coordinator's are used."""

    name: Name | None = None
    provider: Name | None = None
    model: Text | None = None
    system_prompt: Text = ""


def votes_needed(quorum: int | None, judges: int) -> int:
    """Without a quorum, half of the judges, rounded up."""
    if (quorum or 0) > judges:
        raise ValueError(f"A quorum of {quorum} needs at least that many judges")
    return quorum or (judges + 1) // 2


class Verify(Spec):
    """Judges are agents of the team, by name, or given here."""

    judges: Annotated[list[Name | Judge], Field(min_length=1, max_length=20)]
    mode: Literal["refute", "lens"] = "refute"
    quorum: Count | None = None
    max_rounds: Annotated[int, Field(ge=1, le=10)] = 2
    on_dissent: Literal["revise", "reject", "keep"] = "revise"
    judge_prompt: Text = ""

    @model_validator(mode="after")
    def _quorum_can_be_met(self) -> Self:
        votes_needed(self.quorum, len(self.judges))
        return self

    @property
    def needed(self) -> int:
        return votes_needed(self.quorum, len(self.judges))
