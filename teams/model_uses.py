"""Every provider and model that a team's runs could call, and the setting that chose each."""

from collections.abc import Iterator
from typing import NamedTuple

from teams.policies import Judge, ModelRule, Verify
from teams.spec import AgentSpec, Speaker, Summarize, TeamSpec


class ModelUse(NamedTuple):
    """`provider_path` is where the provider is named: at `path`, or in what that falls back to."""

    path: str
    provider: str | None
    provider_path: str
    model: str | None
    agent: AgentSpec | None = None

    def replaced(self, path: str, provider: str | None, model: str | None) -> "ModelUse":
        provider_path = f"{path}.provider" if provider else self.provider_path
        return ModelUse(path, provider or self.provider, provider_path, model or self.model, self.agent)


def model_uses(team: TeamSpec) -> Iterator[ModelUse]:
    settings = team.orchestrator
    speakers = [_own_use(team, agent, f"agents.{agent.name}") for agent in team.agents if not agent.backend]
    coordinator = _coordinator_use(team)
    # A team of external agents can run task lists with no model at all.
    if speakers or coordinator.provider or coordinator.model:
        speakers.append(coordinator)
    for use in speakers:
        yield use
        yield from _routed_uses(settings.model_routing, use)
        if use.agent and isinstance(strategy := use.agent.context_strategy, Summarize):
            yield use._replace(model=strategy.summary_model or use.model)
    routing = settings.execution_routing
    if routing.strategy == "hybrid":
        yield coordinator.replaced("orchestrator.executionRouting", routing.provider, routing.model)
    if settings.verify:
        yield from judge_uses(team, settings.verify, "orchestrator.verify")


def judge_uses(team: TeamSpec, verify: Verify, path: str) -> Iterator[ModelUse]:
    for i, judge in enumerate(verify.judges):
        if isinstance(judge, Judge):
            yield _coordinator_use(team).replaced(f"{path}.judges.{i}", judge.provider, judge.model)


def _own_use(team: TeamSpec, speaker: Speaker, path: str) -> ModelUse:
    provider, model = team.model_of(speaker)
    provider_path = f"{path}.provider" if speaker.provider else "orchestrator.defaultProvider"
    return ModelUse(path, provider, provider_path, model, speaker if isinstance(speaker, AgentSpec) else None)


def _coordinator_use(team: TeamSpec) -> ModelUse:
    use = _own_use(team, team.coordinator, "coordinator")
    first = next((agent for agent in team.agents if not agent.backend), None)
    if first and not (team.coordinator.provider or team.orchestrator.default_provider):
        return use._replace(provider_path=f"agents.{first.name}.provider")
    return use


def _routed_uses(rules: list[ModelRule], use: ModelUse) -> Iterator[ModelUse]:
    name = use.agent.name if use.agent else "coordinator"
    phases = ("short-circuit", "worker", "delegated") if use.agent else ("coordinator", "synthesis")
    for i, rule in enumerate(rules):
        if rule.match.phase in (None, *phases) and (rule.match.agent or name).casefold() == name.casefold():
            path = f"orchestrator.modelRouting.{i}.route"
            yield use.replaced(path, rule.route.provider, rule.route.model)
            for j, fallback in enumerate(rule.route.fallback):
                yield use.replaced(f"{path}.fallback.{j}", fallback.provider, fallback.model)
