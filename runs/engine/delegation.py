"""One agent hands work to another, in a fresh conversation."""

import asyncio
from collections.abc import Awaitable, Callable

from runs.engine import events as e
from runs.engine.outcomes import Failed
from runs.engine.review import rejection, review
from runs.engine.schemas import object_of
from runs.engine.seat import Seat
from runs.engine.step import RunTool, Step
from teams.spec import AgentSpec
from teams.tools.catalog import DELEGATION_TOOL
from teams.tools.types import Arguments, ToolResult


def delegation_tool(caller: Seat, converse: Callable[[Seat, str, str], Awaitable[str]]) -> RunTool:
    """A delegate works in its caller's slot, one at a time, so the run's limit holds and nothing waits for a slot."""
    run, slot = caller.run, asyncio.Lock()

    async def delegate(step: Step, arguments: Arguments) -> e.ToolFinished:
        target = run.team.agent(arguments["target_agent"])
        if target is None:
            return step.failed(f"There is no agent {arguments['target_agent']}. The team is: {', '.join(others)}.")
        if reason := _refusal(caller, target):
            return step.failed(reason)
        if _is_gated(caller, target):
            decided = review(run, step.question("tool", "approval"), step.content(arguments))[1]
            if decided.decision != "approve":
                return step.failed(f"This call did not run. {rejection(decided, 'it')}")
        try:
            async with slot:
                seat = Seat(run, f"{step.key}/agent", target, "delegated", caller.task, caller)
                output = await converse(seat, step.key, arguments["prompt"])
        except Failed as failed:
            stopped = run.state.stop is not None and failed.failure == run.state.stop.error
            return step.failed(f"{target.name} failed: {failed.failure.message}", failed.failure if stopped else None)
        suffix = step.key.replace("/", ".")
        saved = {f"{caller.agent.name}/delegation:{target.name}:{suffix}": output}
        return step.finished(ToolResult(output=output), memory=saved)

    others = [name for name in run.roster.names if name != caller.agent.name]
    parameters = object_of(
        target_agent={"type": "string", "description": f"One of: {', '.join(others)}."},
        prompt={"type": "string", "minLength": 1, "description": "All that the agent needs: it sees nothing else."},
    )
    return RunTool(DELEGATION_TOOL.name, DELEGATION_TOOL.description, parameters, delegate, converses=True)


def _is_gated(caller: Seat, target: AgentSpec) -> bool:
    """Where an agent's tasks need approval, so does work that reaches it by delegation."""
    wanted = caller.run.settings.approvals.task
    return wanted if isinstance(wanted, bool) else wanted.names(target.name)


def _refusal(caller: Seat, target: AgentSpec) -> str:
    chain = [seat.agent.name for seat in reversed(caller.chain)]
    if caller.task is None:
        return "Delegation works only inside a task."
    if target.name in chain:
        return f"Delegating to {target.name} would make a cycle: {' → '.join([*chain, target.name])}."
    if len(chain) > (deepest := caller.run.settings.max_delegation_depth):
        return f"Delegation is limited to a depth of {deepest} (maxDelegationDepth). Do this work yourself."
    return ""
