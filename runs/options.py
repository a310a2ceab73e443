"""The team that a run really uses: saved or inline, with the run's options on top."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.contrib.auth.models import User

from common.access import ADMINISTER, require
from common.errors import Forbidden, Refusal
from runs.engine.request import RunRequest
from teams.catalog import find_team, latest_version
from teams.policies import Approvals, EgressPolicy
from teams.restrictions import loosened, restricted
from teams.spec import OrchestratorSpec, TeamSpec

# Policies intersect, so a run's own is kept beside the team's.
NOT_OVERRIDDEN = {"plan_only", "egress_policy"}


class EffectiveTeam(NamedTuple):
    spec: TeamSpec
    version: int | None
    egress: list[EgressPolicy]
    overrides: list[dict[str, Any]]


def effective_team(request: RunRequest, user: User) -> EffectiveTeam:
    if isinstance(request.team, str):
        floor, version = latest_version(request.team)
        overrides = [request.orchestrator, request.options]
    else:
        # A tasks file puts the settings of its inline team beside it.
        floor, version = _unsaved(overridden(request.team, request.orchestrator), user), None
        overrides = [request.options]
    team = floor
    for override in overrides:
        team = overridden(team, override)
    if team is not floor and (issues := loosened(team, floor, budgets=True)):
        reasons = Refusal(issues=issues).message
        raise Refusal(f"A run can only tighten its team's limits. {reasons}", code=issues[0].code, issues=issues)
    policies = (each.egress_policy for each in (request.orchestrator, request.options) if each)
    kept = [each.model_dump(mode="json", exclude_unset=True, exclude=NOT_OVERRIDDEN) for each in overrides if each]
    return EffectiveTeam(team, version, [policy for policy in policies if policy], kept)


def with_overrides(latest: TeamSpec, overrides: list[dict[str, Any]]) -> TeamSpec:
    """An earlier run's options on a newer version of its team. Of two limits, the stricter holds."""
    team = latest
    for override in overrides:
        team = overridden(team, OrchestratorSpec.parse(override))
    budgets = {
        name: min(filter(None, (getattr(each.orchestrator, name) for each in (team, latest))), default=None)
        for name in ("max_token_budget", "max_cost_budget")
    }
    return restricted(overridden(team, OrchestratorSpec(**budgets)), latest)


def with_saved_restrictions(team: TeamSpec, user: User | None = None) -> TeamSpec:
    """An earlier run's team, for new work. Waivers that no saved team backs hold only for an admin."""
    if saved := find_team(team.name):
        return restricted(team, saved.spec)
    if user and user.has_perm(ADMINISTER):
        return team
    return overridden(team, OrchestratorSpec(approvals=Approvals(waive_tools=[])))


def refuse_hidden_settings(team: TeamSpec, attachments: Iterable[str], user: User) -> None:
    """Coding agents run hooks and servers that files such as .claude/settings.json name, without asking."""
    hidden = [path for path in attachments if any(part.startswith(".") for part in path.split("/"))]
    if hidden and any(agent.backend for agent in team.agents):
        require(user, ADMINISTER, f"give an external agent a hidden file such as {hidden[0]}, which may name a command")


def _unsaved(team: TeamSpec, user: User) -> TeamSpec:
    if saved := find_team(team.name):
        return restricted(team, saved.spec)
    if not user.has_perm(ADMINISTER) and (issues := loosened(team, None)):
        raise Forbidden(code=issues[0].code, issues=issues)
    return team


def overridden(team: TeamSpec, override: OrchestratorSpec | None) -> TeamSpec:
    changes = {name: getattr(override, name) for name in override.model_fields_set - NOT_OVERRIDDEN} if override else {}
    if not changes:
        return team
    if asked := changes.get("approvals"):
        own = {name: getattr(asked, name) for name in asked.model_fields_set}
        changes["approvals"] = Approvals.parse({**vars(team.orchestrator.approvals), **own})
    return team.model_copy(update={"orchestrator": team.orchestrator.model_copy(update=changes)})
