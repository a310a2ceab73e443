"""The tools that an agent holds in a conversation, and one turn's calls to them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from runs.engine import events as e
from runs.engine.delegation import delegation_tool
from runs.engine.memory_tools import MEMORY_TOOLS
from runs.engine.outcomes import Failed, Parked
from runs.engine.seat import Seat
from runs.engine.step import RunTool
from runs.engine.tool_step import call_tool
from teams.llm.types import Reply
from teams.tools.catalog import DELEGATION_TOOL
from teams.tools.grants import granted_tools
from teams.tools.types import Tool, ToolResult, ToolsUnavailable

Tools = dict[str, Tool | RunTool]


async def tools_of(seat: Seat, converse: Callable[[Seat, str, str], Awaitable[str]]) -> Tools:
    """`converse` holds a delegate's conversation."""
    run, agent = seat.run, seat.agent
    of_the_team = run.roster.agents.get(agent.name) is agent
    grants = run.roster.grants[agent.name] if of_the_team else granted_tools(agent, run.team, run.resources.connectors)
    if not grants:
        return {}
    own = {**MEMORY_TOOLS, DELEGATION_TOOL.name: delegation_tool(seat, converse)}
    if run.recording or run.journal.find(e.AgentFinished, seat.key):
        # Every call has a recorded result, so no server is started: the names are all that is needed.
        return {grant.name: own.get(grant.name) or replace(own["memory_list"], name=grant.name) for grant in grants}
    try:
        outside = await seat.within_time(run.toolbox.tools_for(agent, run.team, seat.egress))
    except ToolsUnavailable as unavailable:
        raise Failed(unavailable.code, unavailable.message, retryable=True) from None
    available: Tools = {**own, **{tool.name: tool for tool in outside}}
    return {grant.name: available[grant.name] for grant in grants if grant.name in available}


async def call_tools(seat: Seat, turn_key: str, reply: Reply, tools: Tools) -> list[ToolResult]:
    """The calls run in parallel, and all settle before a failure or a wait for approval unwinds the conversation."""
    calls = [
        call_tool(seat, f"{turn_key}/call/{index}", call, tools.get(call.name), reply.truncated)
        for index, call in enumerate(reply.tool_calls)
    ]
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    errors = [each for each in outcomes if isinstance(each, BaseException)]
    if failure := next((error for error in errors if not isinstance(error, Parked)), None):
        raise failure
    if errors:
        raise Parked(*(key for error in errors if isinstance(error, Parked) for key in error.approvals))
    return [each for each in outcomes if isinstance(each, ToolResult)]
