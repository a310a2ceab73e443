"""Whether a team can run on this server: every fault, and how to fix it."""

from collections.abc import Iterator, Mapping

from common.errors import Issue, Refusal
from teams.llm.prices import price_of
from teams.llm.provider import ProviderSpec
from teams.model_uses import ModelUse, judge_uses, model_uses
from teams.policies import TaskMatch, Verify
from teams.spec import AgentSpec, Speaker, TeamSpec
from teams.tools.connector import ConnectorSpec
from teams.tools.grants import unknown_tools

Providers = Mapping[str, ProviderSpec]
Connectors = Mapping[str, ConnectorSpec]


def check_team(spec: TeamSpec, providers: Providers, connectors: Connectors) -> None:
    if issues := team_issues(spec, providers, connectors):
        raise Refusal(issues=issues)


def team_issues(team: TeamSpec, providers: Providers, connectors: Connectors) -> list[Issue]:
    issues = [issue for use in model_uses(team) for issue in _model_issues(team, use, providers)]
    for agent in team.agents:
        issues += _backend_issues(agent, connectors)
        issues += _tool_issues(f"agents.{agent.name}", agent, connectors)
    issues += _tool_issues("coordinator", team.coordinator, connectors)
    issues += _unknown_agents(team, _agent_references(team))
    issues += _governance_issues(team)
    if verify := team.orchestrator.verify:
        issues += _external_judges(team, _named_judges(verify, "orchestrator.verify"))
    return list(dict.fromkeys(issues))


def verify_issues(team: TeamSpec, verify: Verify, providers: Providers) -> list[Issue]:
    """The faults of a task's own `verify`, with paths that start at `verify`."""
    issues = [issue for use in judge_uses(team, verify, "verify") for issue in _model_issues(team, use, providers)]
    named = _named_judges(verify, "verify")
    return [*issues, *_unknown_agents(team, named), *_external_judges(team, named)]


def price_issues(provider: ProviderSpec, model: str, budget_path: str) -> Iterator[Issue]:
    """For a model that a dollar budget covers."""
    if price_of(provider, model) is None:
        advice = "An admin can set one on the provider, or use a token budget"
        message = f"A dollar budget needs a price for {model} on {provider.name}. {advice}"
        yield Issue(message, budget_path, "PRICE_UNKNOWN")


def _model_issues(team: TeamSpec, use: ModelUse, providers: Providers) -> Iterator[Issue]:
    choices = f"Choose from {', '.join(providers)}, or ask an admin to add one" if providers else "An admin can add one"
    if not use.provider:
        message = f"Name a provider here or in orchestrator.defaultProvider. {choices} in Settings"
        yield Issue(message, f"{use.path}.provider", "PROVIDER_MISSING")
    elif use.provider not in providers:
        message = f"There is no provider called {use.provider}. {choices} in Settings"
        yield Issue(message, use.provider_path, "UNKNOWN_PROVIDER")
    if not use.model:
        yield Issue("Name a model here or in orchestrator.defaultModel", f"{use.path}.model", "MODEL_MISSING")
    elif use.provider and use.provider in providers:
        budgets = {"orchestrator": team.orchestrator.max_cost_budget}
        if use.agent:
            budgets[f"agents.{use.agent.name}"] = use.agent.max_cost_budget
        for owner, budget in budgets.items():
            if budget:
                yield from price_issues(providers[use.provider], use.model, f"{owner}.maxCostBudget")


def _backend_issues(agent: AgentSpec, connectors: Connectors) -> Iterator[Issue]:
    if not agent.backend:
        return
    path, name = f"agents.{agent.name}.backend", agent.backend.connector
    usable = [each for each, connector in connectors.items() if connector.is_agent]
    if name not in usable:
        choices = f"Choose from {', '.join(usable)}, or ask an admin to add one" if usable else "An admin can add one"
        message = f"There is no process or ACP connector called {name}. {choices} in Settings"
        yield Issue(message, f"{path}.connector", "UNKNOWN_CONNECTOR")
    elif agent.backend.kind not in (None, kind := connectors[name].kind):
        yield Issue(f"The connector {name} is of kind {kind}. Say so, or leave it out", f"{path}.kind", "WRONG_KIND")


def _tool_issues(path: str, speaker: Speaker, connectors: Connectors) -> Iterator[Issue]:
    for tool in unknown_tools(speaker, connectors):
        field = "tools" if tool in (speaker.tools or []) else "disallowedTools"
        message = f"There is no tool called {tool}. Remove it, or ask an admin to add its connector"
        yield Issue(message, f"{path}.{field}", "UNKNOWN_TOOL")


def _named_judges(verify: Verify, path: str) -> list[tuple[str, str]]:
    return [(f"{path}.judges.{i}", judge) for i, judge in enumerate(verify.judges) if isinstance(judge, str)]


def _agent_references(team: TeamSpec) -> list[tuple[str, str]]:
    settings = team.orchestrator
    named = [("orchestrator.requiredRoles", name) for name in settings.required_roles]
    named += [("orchestrator.requiredOrder", name) for name in settings.required_order]
    for i, rule in enumerate(settings.model_routing):
        if rule.match.agent and rule.match.agent.casefold() != "coordinator":
            named.append((f"orchestrator.modelRouting.{i}.match.agent", rule.match.agent))
    if isinstance(settings.approvals.task, TaskMatch):
        named += [("orchestrator.approvals.task.agents", name) for name in settings.approvals.task.agents]
    return named + (_named_judges(settings.verify, "orchestrator.verify") if settings.verify else [])


def _unknown_agents(team: TeamSpec, references: list[tuple[str, str]]) -> Iterator[Issue]:
    for path, name in references:
        if not team.agent(name):
            message = f"The team has no agent called {name}. Name one of its agents here, or remove the name"
            yield Issue(message, path, "UNKNOWN_AGENT")


def _external_judges(team: TeamSpec, judges: list[tuple[str, str]]) -> Iterator[Issue]:
    for path, name in judges:
        if (agent := team.agent(name)) and agent.backend:
            yield Issue(f"{name} is an external agent, which could act while it judges. Name a model's agent", path)


def _governance_issues(team: TeamSpec) -> Iterator[Issue]:
    settings = team.orchestrator
    roles, order = (sorted(map(str.casefold, names)) for names in (settings.required_roles, settings.required_order))
    if settings.governance_intent != "none" and not roles:
        yield Issue("Governance needs at least one required role", "orchestrator.requiredRoles", "INVALID_GOVERNANCE")
    if len(set(roles)) < len(roles):
        yield Issue("List each role once", "orchestrator.requiredRoles", "INVALID_GOVERNANCE")
    if order and order != roles:
        yield Issue("List each of requiredRoles once, and no other", "orchestrator.requiredOrder", "INVALID_GOVERNANCE")
