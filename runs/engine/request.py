"""What a user asks for, and the snapshot of it that a run keeps."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from common.limits import enforce_limit
from common.schema import Failure, Spec, Text
from runs.engine.metadata import checked_run_metadata
from runs.engine.plan import WITHIN_TASK_LIMIT, Plan, PlannedTask, TaskSpec
from teams.policies import EgressPolicy, Name, Route
from teams.spec import OrchestratorSpec, TeamSpec


def _usable_goal(goal: Any) -> Any:
    if isinstance(goal, str):
        enforce_limit("max_goal_chars", len(goal), "characters in a goal")
        if not goal.strip():
            raise ValueError("Describe the goal")
    return goal


Goal = Annotated[Text, BeforeValidator(_usable_goal)]
TeamOrName = Annotated[
    Annotated[Name, Tag("[name]")] | Annotated[TeamSpec, Tag("[inline]")],
    Discriminator(lambda team: "[name]" if isinstance(team, str) else "[inline]"),
]


class RunOptions(OrchestratorSpec):
    """The fields that are set override the team's for one run."""

    plan_only: bool = False


class RunRequest(Spec):
    """`attachments` maps workspace paths to the hashes that uploading gave."""

    team: TeamOrName
    goal: Goal | None = None
    agent: Name | None = None
    tasks: Annotated[list[TaskSpec], Field(min_length=1), WITHIN_TASK_LIMIT] | None = None
    plan: Plan | None = None
    orchestrator: OrchestratorSpec | None = None
    options: RunOptions | None = None
    metadata: Annotated[dict[str, Any], AfterValidator(checked_run_metadata)] = {}
    attachments: dict[Text, Text] = {}

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.tasks and self.plan:
            raise ValueError("Give `tasks` or `plan`, not both")
        if not (self.goal or self.tasks or self.plan):
            raise ValueError("Give a `goal`, a `goal` and an `agent`, `tasks` or a `plan`")
        if self.agent and (self.tasks or self.plan):
            raise ValueError("`agent` goes with a goal; give each task an `assignee` instead")
        return self


class Earlier(Spec):
    """The run that a follow-up continues."""

    goal: Text
    answer: Text


class Fork(Spec):
    """`reuse` lists the tasks taken over from the source run. `outputs` and `routes` are a person's changes."""

    source: str
    reuse: list[str]
    outputs: dict[str, Text] = {}
    routes: dict[str, Route] = {}


class RunSpec(Spec):
    """All that the engine is told. `team` has the run's `overrides` applied, and never changes afterwards.

    Nobody reviews an `unattended` run. `approve` passes its plans, tasks and rounds and rejects its
    tool calls; `fail` ends it at the first request.
    """

    team: TeamSpec
    team_version: int | None = None
    overrides: list[dict[str, Any]] = []
    goal: Text | None = None
    agent: str | None = None
    tasks: list[PlannedTask] | None = None
    warnings: list[Failure] = []
    plan_only: bool = False
    egress: list[EgressPolicy] = []
    attachments: dict[str, str] = {}
    earlier: Earlier | None = None
    fork: Fork | None = None
    replay_of: str | None = None
    unattended: Literal["approve", "fail"] | None = None
