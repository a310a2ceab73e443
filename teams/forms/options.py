"""What the editor's menus offer, under the names that wording.yaml uses."""

from teams.connectors import connector_specs
from teams.providers import provider_specs
from teams.spec import TeamSpec
from teams.tools.grants import known_tools


def options_for(team: TeamSpec) -> dict[str, list[str]]:
    connectors = connector_specs()
    tools = known_tools(connectors)
    by_connector = [
        name
        for connector in connectors.values()
        if connector.tools
        for name in (f"{connector.name}_*", *(tool.name for tool in connector.tools))
    ]
    return {
        "providers": list(provider_specs()),
        "models": known_models(),
        "connectors": [name for name, connector in connectors.items() if connector.is_agent],
        "agents": [agent.name for agent in team.agents],
        "tools": [*(tool.name for tool in tools if tool.name not in by_connector), *by_connector],
        "consequential": [tool.name for tool in tools if tool.consequential],
    }


def known_models() -> list[str]:
    return list(dict.fromkeys(model for provider in provider_specs().values() for model in provider.models))
