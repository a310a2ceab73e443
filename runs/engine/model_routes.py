"""Which provider and model answer a conversation, and which stand in for them."""

from typing import NamedTuple

from runs.engine.events import Purpose
from runs.engine.plan import PlannedTask
from runs.engine.request import RunSpec
from teams.policies import RouteMatch
from teams.spec import AgentSpec


class ModelRoute(NamedTuple):
    provider: str
    model: str
    why: str


def routes_for(
    spec: RunSpec, agent: AgentSpec, purpose: Purpose, task: PlannedTask | None, *, leaf: bool
) -> list[ModelRoute]:
    provider, model = spec.team.model_of(agent)
    own = ModelRoute(provider or "", model or "", f"The model of {agent.name}")
    does_the_task = task is not None and purpose in ("worker", "short-circuit")
    if task and does_the_task and spec.fork and (chosen := spec.fork.routes.get(task.id)):
        return [ModelRoute(chosen.provider or own.provider, chosen.model, "Chosen for this fork")]
    if purpose in ("judge", "profile"):
        return [own]
    required = task.requires.required_provider if task and task.requires else None
    phase = "coordinator" if purpose == "replan" else purpose
    for number, rule in enumerate(spec.team.orchestrator.model_routing, 1):
        if _matches(rule.match, phase, agent, task, leaf):
            routes = [
                ModelRoute(each.provider or own.provider, each.model, f"{label} of routing rule {number}")
                for label, each in [("The route", rule.route), *(("A fallback", f) for f in rule.route.fallback)]
            ]
            return [route for route in routes if required in (None, route.provider)] or [own]
    return [own]


def _matches(match: RouteMatch, phase: str, agent: AgentSpec, task: PlannedTask | None, leaf: bool) -> bool:
    facts: dict[str, object] = {"phase": phase}
    if task:
        facts |= {
            "task_role": task.role,
            "task_priority": task.priority,
            "leaf": leaf,
            "has_dependencies": bool(task.depends_on),
        }
    if match.agent and match.agent.casefold() != agent.name.casefold():
        return False
    return all(wanted is None or facts.get(name) == wanted for name, wanted in match if name != "agent")
