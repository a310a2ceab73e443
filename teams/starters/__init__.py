"""Teams to begin from. Each is a team file in this folder that names no provider."""

from functools import cache
from importlib.resources import files

from common.documents import read_document
from common.errors import NotFound
from teams.catalog import find_team, save_team
from teams.providers import DEMO, ensure_demo_provider
from teams.spec import TeamSpec

FIRST_STARTER = "research-report"
FIRST_TEAM = "starter"


@cache
def starters() -> dict[str, TeamSpec]:
    found = [
        TeamSpec.parse(read_document(file.read_bytes()))
        for file in files(__name__).iterdir()
        if file.name.endswith(".yaml")
    ]
    return {team.name: team for team in sorted(found, key=lambda team: (team.name != FIRST_STARTER, team.name))}


def get_starter(name: str) -> TeamSpec:
    if name not in starters():
        raise NotFound(f"There is no starter called {name}. Choose from {', '.join(starters())}.")
    return starters()[name]


def from_starter(starter: TeamSpec, name: str, provider: str, model: str) -> TeamSpec:
    team = starter.to_json()
    settings = {**team.get("orchestrator", {}), "defaultProvider": provider, "defaultModel": model}
    return TeamSpec.parse({**team, "name": name, "orchestrator": settings})


def install_starter_team() -> None:
    """Give a fresh database something to run with no key: the demo provider, and a team on it."""
    ensure_demo_provider()
    if not find_team(FIRST_TEAM):
        save_team(from_starter(get_starter(FIRST_STARTER), FIRST_TEAM, DEMO.name, DEMO.models[0]), None)
