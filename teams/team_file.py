"""A team as the text of a file."""

from typing import Any

from common.documents import write_json, write_yaml
from teams.spec import TeamSpec


def as_json(team: TeamSpec) -> str:
    return write_json(_name_first(team))


def as_yaml(team: TeamSpec) -> str:
    return write_yaml(_name_first(team))


def _name_first(team: TeamSpec) -> dict[str, Any]:
    file = team.to_file()
    file["team"]["agents"] = [{"name": agent["name"], **agent} for agent in file["team"]["agents"]]
    return file
