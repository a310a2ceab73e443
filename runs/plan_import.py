"""Turn a plan artifact or a tasks file into a plan for a saved team."""

from typing import Annotated, NamedTuple, Self

from django.contrib.auth.models import User
from pydantic import Field, model_validator

from common.errors import Refusal
from common.schema import Spec
from runs.engine.plan import WITHIN_TASK_LIMIT, Plan, TaskSpec
from runs.engine.request import Goal, TeamOrName
from runs.options import overridden
from runs.plan_file import read_plan_file
from runs.start import checked_tasks
from teams.catalog import find_team, get_team, save_team
from teams.restrictions import intersection
from teams.spec import OrchestratorSpec, TeamSpec


class PlanOrTasks(Spec):
    """In `tasks`, `dependsOn` holds titles. In `plan`, it holds ids."""

    goal: Goal | None = None
    tasks: Annotated[list[TaskSpec], Field(min_length=1), WITHIN_TASK_LIMIT] | None = None
    plan: Plan | None = None

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if bool(self.tasks) == bool(self.plan):
            raise ValueError("Give either `tasks` or `plan`")
        return self

    def plan_for(self, team: TeamSpec) -> Plan:
        if self.plan:
            return self.plan.model_copy(update={"goal": self.goal or self.plan.goal})
        return Plan(version=1, goal=self.goal, tasks=checked_tasks(team, self.tasks or []))


class PlanFile(PlanOrTasks):
    team: TeamOrName | None = None
    orchestrator: OrchestratorSpec | None = None

    def own_team(self) -> TeamSpec | None:
        if not isinstance(self.team, TeamSpec):
            return None
        team = overridden(self.team, self.orchestrator)
        # A run of the file would obey both policies, and a saved team holds one.
        both = intersection(*(each.egress_policy for each in (team.orchestrator, self.orchestrator) if each))
        return team.model_copy(update={"orchestrator": team.orchestrator.model_copy(update={"egress_policy": both})})


class Imported(NamedTuple):
    """`notes` say what became of the parts of the file that a plan does not hold."""

    plan: Plan
    team_name: str
    notes: list[str]


def import_plan(source: bytes, chosen_team: str, user: User) -> Imported:
    """The team in a tasks file is saved if none was chosen and its name is free. A saved team is never changed."""
    file = PlanFile.parse(read_plan_file(source))
    own = file.own_team()
    if own and not chosen_team and not find_team(own.name):
        plan = file.plan_for(own)
        save_team(own, user, based_on=0)
        return Imported(plan, own.name, [f"The file's team was saved as {own.name}."])
    name = chosen_team or (file.team.name if isinstance(file.team, TeamSpec) else file.team)
    if not name:
        raise Refusal("The file names no team. Choose the one that will run its tasks.")
    team = get_team(name).spec
    unused = [f"`{part}`" for part, value in (("team", own), ("orchestrator", file.orchestrator)) if value]
    note = f"The saved team {name} is used as it is, in place of the file's {' and '.join(unused)}."
    return Imported(file.plan_for(team), name, [note] if unused and own != team else [])
