"""A team as the text of a file."""

import json
from typing import Any

import yaml

from teams.spec import TeamSpec


class _Readable(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML reads these three as line breaks unless they are escaped.
        style = '"' if set(data) & set("\x85\u2028\u2029") else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Readable.add_representer(str, _Readable.represent_str)


def as_json(team: TeamSpec) -> str:
    return json.dumps(_name_first(team), indent=2, ensure_ascii=False) + "\n"


def as_yaml(team: TeamSpec) -> str:
    return yaml.dump(_name_first(team), Dumper=_Readable, sort_keys=False, allow_unicode=True, width=120)


def _name_first(team: TeamSpec) -> dict[str, Any]:
    file = team.to_file()
    file["team"]["agents"] = [{"name": agent["name"], **agent} for agent in file["team"]["agents"]]
    return file
