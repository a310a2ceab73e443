"""What pages say about a team at a glance."""

from collections.abc import Mapping
from typing import NamedTuple

from teams.llm.provider import ProviderSpec
from teams.model_uses import model_uses
from teams.spec import AgentSpec, Speaker, TeamSpec
from teams.tools.grants import Connectors, granted_tools, waived_tools


class EffectiveTool(NamedTuple):
    name: str
    needs_approval: bool
    waived: bool


class AgentCard(NamedTuple):
    spec: AgentSpec
    provider: str | None
    model: str | None
    tools: list[EffectiveTool]


def is_scripted(team: TeamSpec, providers: Mapping[str, ProviderSpec]) -> bool:
    """Whether any of its replies would come from the demo provider."""
    demos = {name for name, provider in providers.items() if provider.kind == "demo"}
    return any(use.provider in demos for use in model_uses(team))


def effective_tools(speaker: Speaker, team: TeamSpec, connectors: Connectors) -> list[EffectiveTool]:
    waivers = waived_tools(team, connectors)
    return [
        EffectiveTool(name, consequential and name not in waivers, consequential and name in waivers)
        for name, consequential in granted_tools(speaker, team, connectors)
    ]


def agent_cards(team: TeamSpec, connectors: Connectors) -> list[AgentCard]:
    return [AgentCard(agent, *team.model_of(agent), effective_tools(agent, team, connectors)) for agent in team.agents]
