"""The agent loop: ask the model, run the tools it calls, and go on until it answers."""

import json
from functools import partial
from types import TracebackType
from typing import Any, NamedTuple, Self

from runs.engine import events as e
from runs.engine import prompts
from runs.engine.context import fit_context, shrink
from runs.engine.external_step import external_turn
from runs.engine.loops import LoopDetector
from runs.engine.model_routes import ModelRoute
from runs.engine.model_step import ask_model
from runs.engine.outcomes import Failed
from runs.engine.seat import Seat
from runs.engine.structured import read_structured
from runs.engine.turn_tools import Tools, call_tools, tools_of
from teams.llm.messages import Spoken
from teams.llm.types import Message, ModelRequest, Reply
from teams.spec import Summarize
from teams.tools.catalog import DELEGATION_TOOL

REPLY_TRUNCATED = "REPLY_TRUNCATED"
UNUSABLE_REPLY = (REPLY_TRUNCATED, "EMPTY_REPLY")
MOST_SHRINKS = 4


class Answer(NamedTuple):
    text: str
    structured: Any = None


class Conversation:
    """Use it as an async context manager, which records its start and its end."""

    def __init__(self, seat: Seat, system_prompt: str | None = None, parent: str | None = None) -> None:
        self.seat, self.run, self.agent = seat, seat.run, seat.agent
        self._parent = parent
        self._routes = seat.routes()
        self._system = prompts.system_prompt(self.agent) if system_prompt is None else system_prompt
        self._messages: list[Message] = [{"role": "system", "content": self._system}] if self._system else []
        self._messages += [{"role": said.role, "content": said.text} for said in self.agent.history]
        self._tools: Tools | None = None
        self._turn = 0
        self._spared_calls: set[str] = set()

    async def __aenter__(self) -> Self:
        seat, journal = self.seat, self.run.journal
        ended = journal.find(e.AgentFinished, seat.key)
        if ended and ended.error:
            raise Failed.again(ended.error, retryable=ended.retryable)
        budgets = [each.account for each in seat.budgeted]
        place = {"key": seat.key, "task": seat.task_id, "parent": self._parent}
        journal.once(e.AgentStarted(**place, agent=self.agent.name, purpose=seat.purpose, budgets=budgets))
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        ended = e.AgentFinished(key=self.seat.key, task=self.seat.task_id)
        if isinstance(error, Failed):
            ended.error, ended.retryable = error.failure, error.retryable
        if error is None or ended.error:
            self.run.journal.once(ended)
        if ended.error:
            self.run.withdraw_approvals(f"{self.seat.key}/turn/")

    async def answer(self, prompt: str) -> Answer:
        """As `say`, held to the agent's `outputSchema` with one corrective turn."""
        schema = self.agent.output_schema
        text = await self.say(prompt, schema)
        if schema is None:
            return Answer(text)
        structured, fault = read_structured(text, schema)
        if fault and not self.agent.backend:
            text = await self.say(prompts.correction(fault), schema)
            structured, fault = read_structured(text, schema)
        if fault:
            raise Failed("STRUCTURED_OUTPUT_VALIDATION_FAILED", f"The reply does not fit the output schema: {fault}")
        return Answer(text, structured)

    async def say(self, prompt: str, schema: dict[str, Any] | None = None) -> str:
        if self.agent.backend:
            self._turn += 1
            text = await external_turn(self.seat, self._turn_key, "\n\n".join(filter(None, [self._system, prompt])))
        else:
            self._messages.append({"role": "user", "content": prompt})
            text = await self._until_answered(schema)
        if self.seat.budgeted and not self.run.journal.find(e.AgentFinished, self.seat.key):
            self.seat.enforce_budget()
        return text

    @property
    def _turn_key(self) -> str:
        return f"{self.seat.key}/turn/{self._turn}"

    async def _until_answered(self, schema: dict[str, Any] | None) -> str:
        if self._tools is None:
            self._tools = await tools_of(self.seat, _delegated)
        loops, name = LoopDetector(self.agent.loop_detection), self.agent.name
        for turns_left in reversed(range(self.agent.max_turns)):
            self._turn += 1
            reply = await self._next_reply(schema)
            if not reply.tool_calls and reply.truncated:
                message = f"The reply of {name} was cut off at the token limit. Raise maxTokens, or ask for less."
                raise Failed(REPLY_TRUNCATED, message, retryable=True)
            if not reply.tool_calls:
                return reply.text
            if (looping := loops.observe(reply)) == "stop":
                raise Failed("LOOP_DETECTED", f"{name} kept repeating the same calls.", retryable=True)
            if turns_left:
                await self._call_tools(reply, self._tools)
            if looping == "warn":
                self.run.warn(self._turn_key, "LOOP_SUSPECTED", f"{name} is repeating itself.", self.seat.task_id)
                self._messages.append({"role": "user", "content": prompts.LOOP_WARNING})
        message = f"{name} had no answer after {self.agent.max_turns} turns (maxTurns)."
        raise Failed("MAX_TURNS_EXCEEDED", message, retryable=True)

    async def _next_reply(self, schema: dict[str, Any] | None) -> Reply:
        self._messages = await fit_context(self._messages, self.agent, self._summarise, self._spared_calls)
        key, shrinks = self._turn_key, 0
        while True:
            try:
                reply, route = await ask_model(self.seat, key, self._routes, partial(self._request, schema))
                break
            except Failed as failed:
                too_long = failed.failure.code == "CONTEXT_LENGTH_EXCEEDED" and shrinks < MOST_SHRINKS
                if not too_long or (smaller := shrink(self._messages)) is None:
                    raise
                self._messages, shrinks = smaller, shrinks + 1
                key = f"{self._turn_key}/shrunk/{shrinks}"
        self._messages.append(Spoken(reply, self.agent, route.provider))
        return reply

    def _request(self, schema: dict[str, Any] | None, route: ModelRoute) -> ModelRequest:
        tools = [
            {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.parameters}}
            for t in (self._tools or {}).values()
        ]
        messages = [each.readable_by(route.provider) if isinstance(each, Spoken) else each for each in self._messages]
        # A model that is held to a schema cannot call a tool.
        return ModelRequest(route.model, messages, self.agent, tools, None if tools else schema)

    async def _call_tools(self, reply: Reply, tools: Tools) -> None:
        results = await call_tools(self.seat, self._turn_key, reply, tools)
        for call, result in zip(reply.tool_calls, results, strict=True):
            if result.is_error or call.name == DELEGATION_TOOL.name:
                self._spared_calls.add(call.id)
            content = f"Error: {result.output}" if result.is_error else result.output or "(no output)"
            self._messages.append({"role": "tool", "tool_call_id": call.id, "content": content})

    async def _summarise(self, messages: list[Message]) -> str:
        strategy, routes = self.agent.context_strategy, self._routes
        if isinstance(strategy, Summarize) and strategy.summary_model:
            routes = [ModelRoute(routes[0].provider, strategy.summary_model, "The agent's summaryModel")]
        prompt = [{"role": "user", "content": prompts.summary(json.dumps(messages, ensure_ascii=False))}]
        key = f"{self._turn_key}/summary"
        return (await ask_model(self.seat, key, routes, lambda route: ModelRequest(route.model, prompt)))[0].text


async def _delegated(seat: Seat, call_key: str, prompt: str) -> str:
    async with Conversation(seat, parent=call_key) as conversation:
        return (await conversation.answer(prompt)).text
