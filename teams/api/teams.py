from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from ninja import Path, Router
from pydantic import Field

from common.access import OPERATE, user_of
from common.api import Items, Limit, respond
from common.paging import page_of
from common.schema import Spec
from teams.catalog import delete_team, get_team, get_version, save_team
from teams.models import Team, TeamVersion
from teams.spec import TeamSpec

router = Router(tags=["Teams"])

TeamFile = Annotated[dict[str, Any], Field(description="A team file, which POST /teams takes as it is.")]


class SavedTeam(Spec):
    name: str
    description: str
    version: int
    updated_at: datetime
    agents: list[dict[str, Any]]
    definition: TeamFile


class SavedVersion(Spec):
    version: int
    author: str | None
    created_at: datetime
    definition: TeamFile


def _team(team: Team) -> SavedTeam:
    spec = team.spec
    file = spec.to_file()
    return SavedTeam(
        name=team.name,
        description=spec.description,
        version=team.version,
        updated_at=team.updated_at,
        agents=file["team"]["agents"],
        definition=file,
    )


def _version(version: TeamVersion) -> SavedVersion:
    author = version.author.username if version.author else None
    return SavedVersion(
        version=version.number, author=author, created_at=version.created_at, definition=version.spec.to_file()
    )


@router.post("/teams", response={201: SavedTeam})
def create_team(request: HttpRequest, team: TeamSpec) -> HttpResponse:
    """Save a team file, bare or as `{team, orchestrator, coordinator}`. An existing name gets a new version."""
    return respond(_team(save_team(team, user_of(request, OPERATE))), 201)


@router.get("/teams", response=Items[SavedTeam])
def list_teams(request: HttpRequest, cursor: str | None = None, limit: Limit = 50) -> HttpResponse:
    user_of(request)
    page = page_of(Team.objects.all(), cursor, limit)
    return respond(Items[SavedTeam](items=[_team(team) for team in page.items], next_cursor=page.next_cursor))


@router.get("/teams/{name}", response=SavedTeam)
def read_team(request: HttpRequest, name: str) -> HttpResponse:
    user_of(request)
    return respond(_team(get_team(name)))


@router.delete("/teams/{name}", response={204: None})
def remove_team(request: HttpRequest, name: str) -> HttpResponse:
    """Delete a team and its versions. Its runs stay."""
    delete_team(name, user_of(request, OPERATE))
    return HttpResponse(status=204)


@router.get("/teams/{name}/versions", response=Items[SavedVersion])
def list_team_versions(request: HttpRequest, name: str, cursor: str | None = None, limit: Limit = 50) -> HttpResponse:
    user_of(request)
    page = page_of(get_team(name).versions.select_related("author"), cursor, limit)
    return respond(Items[SavedVersion](items=[_version(each) for each in page.items], next_cursor=page.next_cursor))


@router.get("/teams/{name}/versions/{number}", response=SavedVersion)
def read_team_version(request: HttpRequest, name: str, number: Path[int]) -> HttpResponse:
    user_of(request)
    return respond(_version(get_version(get_team(name), number)))
