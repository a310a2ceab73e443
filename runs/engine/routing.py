"""Decide whether one agent takes a goal, or the team does."""

from typing import Annotated

from pydantic import ConfigDict, Field, ValidationError

from common.schema import Spec
from runs.engine import events as e
from runs.engine import prompts
from runs.engine.conversation import Conversation
from runs.engine.outcomes import Failed
from runs.engine.run import ActiveRun
from runs.engine.seat import Seat
from runs.engine.simple_goal import complexity_signs
from runs.engine.structured import UnreadableReply, read_json_reply
from teams.spec import DEFAULT_TOKEN_BUDGET, AgentSpec


class Profile(Spec):
    model_config = ConfigDict(title="profile", extra="ignore")

    independent_sources: bool
    review: bool
    conflicting_aims: bool
    parallel_work: bool
    confidence: Annotated[float, Field(ge=0, le=1)]


NEEDS_A_TEAM = {
    "independent_sources": "It needs independent sources",
    "review": "It needs an independent review",
    "conflicting_aims": "It has conflicting aims",
    "parallel_work": "It has parts to work on in parallel",
}


async def route(run: ActiveRun) -> None:
    if run.state.route:
        return
    inherited = (event for event in run.resources.source if isinstance(event, e.RunRouted))
    decision = next(inherited, None) if run.spec.fork else None
    decision = decision.model_copy(update={"at": 0}) if decision else _declared(run) or await _judged(run)
    if decision.source != "governance" and not run.spec.tasks and run.roster.can_act:
        decision.flags = [*decision.flags, "consequential-no-independence"]
    run.journal.append(decision)


def _declared(run: ActiveRun) -> e.RunRouted | None:
    spec, settings = run.spec, run.settings
    governed = settings.governance_intent != "none"
    if spec.tasks:
        return e.RunRouted(mode="team", source="request", reasons=["The tasks came with the request."])
    flags = ["governance-overridden"] if governed else []
    if spec.agent:
        return e.RunRouted(mode="single", source="request", reasons=[f"The request names {spec.agent}."], flags=flags)
    if settings.mode:
        reasons = [f"The mode is set to {settings.mode}."]
        return e.RunRouted(mode=settings.mode, source="override", reasons=reasons, flags=flags)
    if governed:
        return _governed(run)
    if spec.plan_only or settings.approvals.plan:
        reason = "Only a plan was asked for." if spec.plan_only else "The plan needs approval."
        return e.RunRouted(mode="team", source="policy", reasons=[reason])
    return None


def _governed(run: ActiveRun) -> e.RunRouted:
    settings = run.settings
    has_a_ceiling = settings.max_cost_budget or settings.max_token_budget not in (None, DEFAULT_TOKEN_BUDGET)
    if settings.governance_intent == "preferred" and settings.preferred_under_budget == "degrade" and has_a_ceiling:
        reasons = ["The team prefers its roles, but gives them up under a budget."]
        return e.RunRouted(mode="single", source="policy", reasons=reasons, flags=["review-skipped-due-to-budget"])
    reasons = [f"Governance is {settings.governance_intent}: {', '.join(settings.required_roles)}."]
    return e.RunRouted(mode="team", source="governance", reasons=reasons)


async def _judged(run: ActiveRun) -> e.RunRouted:
    if signs := complexity_signs(run.spec.goal or ""):
        return e.RunRouted(mode="team", source="router", reasons=signs)
    reasons = ["The goal is short, with no sign of sequence, collaboration, parallel work or several deliverables."]
    routing = run.settings.execution_routing
    if routing.strategy != "hybrid":
        return e.RunRouted(mode="single", source="router", reasons=reasons)
    try:
        profile = await _profile(run)
    except (Failed, UnreadableReply, ValidationError) as error:
        reasons.append(f"The profile failed, so that decision stands: {str(error)[:300]}")
        return e.RunRouted(mode="single", source="router", reasons=reasons)
    needs = [f"{reason}, by the model's profile." for name, reason in NEEDS_A_TEAM.items() if getattr(profile, name)]
    if needs and profile.confidence >= routing.confidence_threshold:
        return e.RunRouted(mode="team", source="profile", reasons=needs, profile=profile.model_dump())
    reasons.append(f"The profile's confidence is only {profile.confidence:g}." if needs else "The profile agrees.")
    return e.RunRouted(mode="single", source="router", reasons=reasons, profile=profile.model_dump())


async def _profile(run: ActiveRun) -> Profile:
    routing, coordinator = run.settings.execution_routing, run.roster.coordinator
    provider, model = routing.provider or coordinator.provider, routing.model or coordinator.model
    seat = Seat(run, "profile", AgentSpec(name="router", provider=provider, model=model, tools=[]), "profile")
    async with Conversation(seat, prompts.PROFILE) as conversation:
        text = await conversation.say(prompts.sections(("Goal", run.spec.goal)), Profile.model_json_schema())
    return Profile.model_validate(read_json_reply(text, wanted=lambda value: isinstance(value, dict)))
