"""Whether one team is looser than another, and how to make it at least as strict."""

from collections.abc import Iterator

from common.errors import Issue
from teams.llm.egress import is_loopback
from teams.policies import Approvals, EgressPolicy, TaskMatch
from teams.spec import AgentSpec, TeamSpec

CODE = "RESTRICTION_LOOSENED"


def loosened(team: TeamSpec, floor: TeamSpec | None, *, budgets: bool = False) -> list[Issue]:
    """Each way in which `team` is looser than `floor`. With no floor, only waivers count."""
    waived = floor.orchestrator.approvals.waive_tools if floor else []
    found = [
        ("orchestrator.approvals.waiveTools", f"Only an admin can waive approval for {tool}")
        for tool in team.orchestrator.approvals.waive_tools
        if tool not in waived
    ]
    if floor:
        found += [(f"orchestrator.approvals.{field}", why) for field, why in _looser_approvals(team, floor)]
        found += _looser_egress(team, floor)
        if _confirms(floor) and not _confirms(team):
            found.append(("orchestrator.requireConsequentialConfirmation", "It must stay on"))
        if budgets:
            found += _looser_budgets(team, floor)
    return [Issue(message, path, CODE) for path, message in found]


def dropped_agents(team: TeamSpec, floor: TeamSpec) -> list[Issue]:
    """Restricted agents that no new agent takes over from. A later version could bring one back unrestricted."""
    if any(not floor.agent(agent.name) for agent in team.agents):
        return []
    task = floor.orchestrator.approvals.task
    return [
        Issue("It has its own egress policy or task approvals, so it must stay", f"agents.{agent.name}", CODE)
        for agent in floor.agents
        if not team.agent(agent.name) and (agent.egress_policy or _names(task, agent))
    ]


def is_restricted(team: TeamSpec) -> bool:
    """Whether a new team of the same name could be looser."""
    return bool(loosened(TeamSpec(name=team.name, agents=[AgentSpec(name=a.name) for a in team.agents]), team))


def restricted(team: TeamSpec, floor: TeamSpec) -> TeamSpec:
    """`team` with at least the approvals and egress of `floor`. Refuses approvals that cannot be combined."""
    agents = []
    for agent in team.agents:
        policies = [earlier.egress_policy for earlier in _predecessors(agent, team, floor)]
        agents.append(agent.model_copy(update={"egress_policy": intersection(agent.egress_policy, *policies)}))
    settings = {
        "approvals": _stricter_approvals(team, floor),
        "egress_policy": intersection(team.orchestrator.egress_policy, floor.orchestrator.egress_policy),
        "require_consequential_confirmation": _confirms(team) or _confirms(floor),
    }
    return team.model_copy(update={"agents": agents, "orchestrator": team.orchestrator.model_copy(update=settings)})


def _confirms(team: TeamSpec) -> bool:
    return team.orchestrator.require_consequential_confirmation


def _predecessors(agent: AgentSpec, team: TeamSpec, floor: TeamSpec) -> list[AgentSpec]:
    """The agents whose restrictions this one keeps. A new agent may be any missing one under another name."""
    same = floor.agent(agent.name)
    return [same] if same else [earlier for earlier in floor.agents if not team.agent(earlier.name)]


def _names(task: bool | TaskMatch, agent: AgentSpec) -> bool:
    return isinstance(task, TaskMatch) and task.names(agent.name)


def _stricter_task(team: TeamSpec, floor: TeamSpec) -> bool | TaskMatch:
    own, least = team.orchestrator.approvals.task, floor.orchestrator.approvals.task
    if own is True or not isinstance(least, TaskMatch):
        return least is True or own
    match = own or TaskMatch()
    unmatched = [
        agent.name
        for agent in team.agents
        if not _names(match, agent) and any(_names(least, earlier) for earlier in _predecessors(agent, team, floor))
    ]
    stricter = TaskMatch(
        priorities=[*match.priorities, *(each for each in least.priorities if each not in match.priorities)],
        roles=[*match.roles, *(each for each in least.roles if each not in match.roles)],
        agents=[*match.agents, *unmatched],
    )
    return own if stricter == match else stricter


def _stricter_approvals(team: TeamSpec, floor: TeamSpec) -> Approvals:
    own, least = team.orchestrator.approvals, floor.orchestrator.approvals
    quorum = max(own.quorum, least.quorum)
    reviewers = [name for name in own.reviewers if name in least.reviewers or not least.reviewers]
    return Approvals.parse(
        {
            "plan": own.plan or least.plan,
            "task": _stricter_task(team, floor),
            "round": own.round or least.round,
            "quorum": quorum,
            "reviewers": reviewers if len(set(reviewers)) >= quorum else least.reviewers or reviewers,
            "barStarter": own.bar_starter or least.bar_starter,
            "expiresAfterMs": min(filter(None, [own.expires_after_ms, least.expires_after_ms]), default=None),
            "waiveTools": [tool for tool in own.waive_tools if tool in least.waive_tools],
        }
    )


def _looser_approvals(team: TeamSpec, floor: TeamSpec) -> Iterator[tuple[str, str]]:
    own, least = team.orchestrator.approvals, floor.orchestrator.approvals
    if least.plan and not own.plan:
        yield "plan", "Plans must still need approval"
    if _stricter_task(team, floor) != own.task:
        yield "task", "Every task that needs approval now must still need it, also under an agent's new name"
    if least.round and not own.round:
        yield "round", "Rounds must still need approval"
    if own.quorum < least.quorum:
        yield "quorum", f"At least {least.quorum} reviewers must approve"
    if least.reviewers and not (own.reviewers and set(own.reviewers) <= set(least.reviewers)):
        yield "reviewers", f"Reviewers must be among {', '.join(least.reviewers)}"
    if least.bar_starter and not own.bar_starter:
        yield "barStarter", "Whoever started a run must stay barred from approving it"
    if _exceeds(own.expires_after_ms, least.expires_after_ms):
        yield "expiresAfterMs", f"Requests must expire within {least.expires_after_ms:,} ms"


def _looser_budgets(team: TeamSpec, floor: TeamSpec) -> Iterator[tuple[str, str]]:
    own, most = team.orchestrator, floor.orchestrator
    if _exceeds(own.max_token_budget, most.max_token_budget):
        yield "orchestrator.maxTokenBudget", f"It cannot be more than the team's {most.max_token_budget:,} tokens"
    if _exceeds(own.max_cost_budget, most.max_cost_budget):
        yield "orchestrator.maxCostBudget", f"It cannot be more than the team's ${most.max_cost_budget:g}"


def _exceeds(own: float | None, most: float | None) -> bool:
    return most is not None and (own is None or own > most)


def _looser_egress(team: TeamSpec, floor: TeamSpec) -> Iterator[tuple[str, str]]:
    own = team.orchestrator.egress_policy
    if (least := floor.orchestrator.egress_policy) and not _within(own, least):
        yield "orchestrator.egressPolicy", f"It must allow no more than {_reach(least)}"
    for agent in team.agents:
        for earlier in _predecessors(agent, team, floor):
            if (least := earlier.egress_policy) and not _within(agent.egress_policy, least):
                yield f"agents.{agent.name}.egressPolicy", f"Like {earlier.name}'s, it must allow only {_reach(least)}"


def _reach(policy: EgressPolicy) -> str:
    return "loopback" if policy.mode == "offline" else ", ".join(policy.allowed_origins) or "an empty list"


def _within(own: EgressPolicy | None, least: EgressPolicy) -> bool:
    return own is not None and intersection(own, least) == own


def intersection(*policies: EgressPolicy | None) -> EgressPolicy | None:
    given = [policy for policy in policies if policy]
    listed = next((policy for policy in given if policy.mode == "allowlist"), None)
    if not listed:
        return given[0] if given else None
    origins = [origin for origin in listed.allowed_origins if all(_allows(policy, origin) for policy in given)]
    return EgressPolicy(mode="allowlist", allowed_origins=origins)


def _allows(policy: EgressPolicy, origin: str) -> bool:
    return is_loopback(origin) if policy.mode == "offline" else origin in policy.allowed_origins
