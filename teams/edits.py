"""Changes that touch several parts of a team at once."""

from collections.abc import Iterator
from typing import Any

from common.errors import Refusal
from teams.spec import AgentSpec, TeamSpec


def with_agent(team: TeamSpec, agent: AgentSpec, replacing: str | None = None) -> TeamSpec:
    """Add an agent, or put it in another's place. The team's rules follow a new name."""
    document = team.model_dump(mode="json")
    if replacing is None:
        document["agents"].append(agent.to_json())
    else:
        document["agents"] = [agent.to_json() if each["name"] == replacing else each for each in document["agents"]]
        if agent.name != replacing:
            _rename(document["orchestrator"], replacing, agent.name)
    return TeamSpec.parse(document)


def without_agent(team: TeamSpec, name: str) -> TeamSpec:
    if len(team.agents) == 1:
        raise Refusal("A team needs at least one agent. Add another first, or delete the team.")
    return team.model_copy(update={"agents": [agent for agent in team.agents if agent.name != name]})


def moved_to(team: TeamSpec, provider: str, model: str) -> TeamSpec:
    """Everything in the team on one provider, on one model, or both. An empty one stays as it was."""
    document = team.model_dump(mode="json")
    settings = document["orchestrator"]
    for key, default, value in (("provider", "defaultProvider", provider), ("model", "defaultModel", model)):
        if value:
            settings[default] = value
            for follower in _followers(document):
                follower[key] = None
            for route in _routes(settings):
                route[key] = value
    for agent in document["agents"]:
        if model and "summaryModel" in (agent["contextStrategy"] or {}):
            agent["contextStrategy"]["summaryModel"] = None
    return TeamSpec.parse(document)


def _followers(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The parts that fall back to the team's default provider and model."""
    settings = document["orchestrator"]
    judges = [judge for judge in (settings["verify"] or {}).get("judges", []) if isinstance(judge, dict)]
    return [*document["agents"], document["coordinator"], settings["executionRouting"], *judges]


def _routes(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for rule in settings["modelRouting"]:
        yield rule["route"]
        yield from rule["route"]["fallback"]


def _rename(settings: dict[str, Any], old: str, new: str) -> None:
    def renamed(each: Any) -> Any:
        return new if isinstance(each, str) and each.casefold() == old.casefold() else each

    lists = [settings["requiredRoles"], settings["requiredOrder"]]
    if settings["verify"]:
        lists.append(settings["verify"]["judges"])
    if isinstance(task := settings["approvals"]["task"], dict):
        lists.append(task["agents"])
    for names in lists:
        names[:] = map(renamed, names)
    for rule in settings["modelRouting"]:
        rule["match"]["agent"] = renamed(rule["match"]["agent"])
