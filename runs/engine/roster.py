"""What each agent of a team can do, and so which tasks it may take."""

from collections.abc import Mapping
from functools import cached_property

from runs.engine.approvals import AgentSummary
from runs.engine.fit import Fit
from runs.engine.plan import Requires
from teams.spec import AgentSpec, TeamSpec
from teams.tools.connector import ConnectorSpec
from teams.tools.grants import Grant, granted_tools


class Roster:
    def __init__(self, team: TeamSpec, connectors: Mapping[str, ConnectorSpec]) -> None:
        self.team = team
        self.agents = {agent.name: agent for agent in team.agents}
        self.names = tuple(self.agents)
        self._connectors = connectors
        self._eligible: dict[str, tuple[str, ...]] = {}

    @cached_property
    def grants(self) -> dict[str, list[Grant]]:
        return {name: granted_tools(agent, self.team, self._connectors) for name, agent in self.agents.items()}

    @cached_property
    def fit(self) -> Fit:
        return Fit(self.team.agents)

    @cached_property
    def coordinator(self) -> AgentSpec:
        """The coordinator in an agent's shape, so that it holds a conversation like any other."""
        spec = self.team.coordinator
        provider, model = self.team.model_of(spec)
        tools = [grant.name for grant in granted_tools(spec, self.team, self._connectors)]
        own = {"name": "coordinator", "provider": provider, "model": model, "tools": tools, "tool_preset": None}
        return AgentSpec(**{**{name: value for name, value in spec if name != "instructions"}, **own})

    @cached_property
    def can_send_messages(self) -> bool:
        return any(grant.name == "send_message" for grants in self.grants.values() for grant in grants)

    @property
    def can_act(self) -> bool:
        """Whether any agent can change something outside the run."""
        consequential = any(grant.consequential for grants in self.grants.values() for grant in grants)
        return consequential or any(agent.backend for agent in self.team.agents)

    def eligible(self, requires: Requires | None) -> tuple[str, ...]:
        if requires is None:
            return self.names
        key = requires.model_dump_json()
        if key not in self._eligible:
            self._eligible[key] = tuple(name for name in self.names if not self.lacks(name, requires))
        return self._eligible[key]

    def lacks(self, name: str, requires: Requires) -> list[str]:
        agent, granted = self.agents[name], {grant.name for grant in self.grants[name]}
        missing = [f"the tool {tool}" for tool in requires.required_tools if tool not in granted]
        missing += [f"the capability {tag}" for tag in requires.required_capabilities if tag not in agent.capabilities]
        if requires.required_backend not in (None, self._backend_kind(agent)):
            missing.append(f"the backend {requires.required_backend}")
        if requires.required_provider not in (None, self.summary(name).provider):
            missing.append(f"the provider {requires.required_provider}")
        return missing

    def summary(self, name: str) -> AgentSummary:
        agent = self.agents[name]
        if agent.backend:
            return AgentSummary(name=name, connector=agent.backend.connector)
        provider, model = self.team.model_of(agent)
        return AgentSummary(name=name, provider=provider, model=model, tools=[g.name for g in self.grants[name]])

    def _backend_kind(self, agent: AgentSpec) -> str | None:
        if agent.backend is None:
            return "llm"
        connector = self._connectors.get(agent.backend.connector)
        return connector.kind if connector else None
