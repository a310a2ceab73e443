"""Saved teams and their versions. Pages, the API and starters all change them here."""

from functools import lru_cache

from django.contrib.auth.models import User

from common.access import ADMINISTER, OPERATE, require
from common.db import rows_of, write_transaction
from common.errors import Conflict, Forbidden, NotFound, Refusal, summarise
from common.text import clean
from teams.checks import team_issues
from teams.connectors import connector_specs
from teams.models import Team, TeamVersion
from teams.providers import provider_specs
from teams.restrictions import CODE, dropped_agents, is_restricted, loosened
from teams.spec import TeamSpec


def find_team(name: str) -> Team | None:
    return Team.objects.filter(name=clean(name)).first()


def team_names(*unsaved: str) -> list[str]:
    return sorted({*Team.objects.values_list("name", flat=True), *unsaved} - {""})


def get_team(name: str) -> Team:
    if team := find_team(name):
        return team
    raise _unknown(name)


def latest_version(name: str) -> tuple[TeamSpec, int]:
    """For starting runs. The spec is shared, so do not change it."""
    for definition, version in rows_of("SELECT definition, version FROM teams_team WHERE name = %s", name):
        return _shared_spec(definition), version
    raise _unknown(name)


def _unknown(name: str) -> NotFound:
    return NotFound(f"There is no team called {name}. The Teams page and GET /api/v1/teams list them.")


@lru_cache(256)
def _shared_spec(definition: str) -> TeamSpec:
    return TeamSpec.model_validate_json(definition)


def get_version(team: Team, number: int) -> TeamVersion:
    if version := team.versions.filter(number=number).first():
        return version
    raise NotFound(f"{team.name} has no version {number}. Its latest is {team.version}.")


def save_team(spec: TeamSpec, user: User | None, *, based_on: int | None = None) -> Team:
    """Create the team, or add a version to the one of that name.

    `based_on` is the version that this one must follow, or 0 for a team that must be new.
    `user` is None only for what the server installs itself.
    """
    if user:
        require(user, OPERATE, "change teams")
    if spec.name in (".", ".."):
        raise Refusal("name: A team's name is part of its address, so it cannot be only dots.")
    definition = spec.model_dump_json(exclude_defaults=True)
    with write_transaction():
        team, created = Team.objects.select_for_update().get_or_create(
            name=spec.name, defaults={"definition": definition}
        )
        _refuse_stale(team, 0 if created else team.version, based_on)
        before = None if created else team.spec
        if user and not user.has_perm(ADMINISTER):
            _refuse_loosening(spec, before)
        _refuse_new_faults(spec, before)
        if not created:
            team.version += 1
            team.definition = definition
            team.save()
        team.versions.create(number=team.version, definition=definition, author=user)
    return team


def delete_team(name: str, user: User) -> None:
    """Its runs stay, each with its own copy of the team."""
    require(user, OPERATE, "delete teams")
    with write_transaction():
        team = Team.objects.select_for_update().filter(name=name).first() or get_team(name)
        if is_restricted(team.spec):
            # Otherwise deleting it and creating it again would shed them.
            require(user, ADMINISTER, "delete a team that has approvals or an egress policy")
        team.delete()


def _refuse_stale(team: Team, current: int, based_on: int | None) -> None:
    if based_on == 0 and current:
        raise Conflict(f"There is already a team called {team.name}. Choose another name.")
    if based_on is not None and based_on != current:
        raise Conflict(f"Someone changed {team.name} just now. Look at its latest version, then try again.")


def _refuse_loosening(spec: TeamSpec, before: TeamSpec | None) -> None:
    if issues := loosened(spec, before) + (dropped_agents(spec, before) if before else []):
        message = f"Only an admin can loosen a team's approvals or egress. {summarise(issues)}"
        raise Forbidden(message, code=CODE, issues=issues)


def _refuse_new_faults(spec: TeamSpec, before: TeamSpec | None) -> None:
    """A team that lost its provider has several faults, and can be mended one at a time."""
    providers, connectors = provider_specs(), connector_specs()
    known = team_issues(before, providers, connectors) if before else []
    if issues := [issue for issue in team_issues(spec, providers, connectors) if issue not in known]:
        raise Refusal(issues=issues)
