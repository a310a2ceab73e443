"""An agent's place in a run for one conversation: who speaks, for which task, and within which limits."""

import time
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import TypeVar

from runs.engine import events as e
from runs.engine.model_routes import ModelRoute, routes_for
from runs.engine.outcomes import Failed
from runs.engine.run import ActiveRun, overspent
from runs.engine.state import TaskState
from teams.policies import EgressPolicy
from teams.spec import AgentSpec

T = TypeVar("T")

AGENT_TIMEOUT = "AGENT_TIMEOUT"


@dataclass(slots=True, eq=False)
class Seat:
    """A delegated seat has a `caller`, whose budget, time and egress policy bind it too.

    `account` is what the agent's budget is counted over: the task for its assignee, so that failed attempts
    count, and otherwise the conversation.
    """

    run: ActiveRun
    key: str
    agent: AgentSpec
    purpose: e.Purpose
    task: TaskState | None = None
    caller: "Seat | None" = None
    _deadline: float | None = field(default=None, init=False)
    _counted_until: float = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.agent.timeout_ms:
            self._deadline = time.monotonic() + self.agent.timeout_ms / 1000

    @property
    def task_id(self) -> str | None:
        return self.task.id if self.task else None

    @property
    def account(self) -> str:
        return self.task.key if self.task and self.purpose in ("worker", "short-circuit") else self.key

    @property
    def chain(self) -> list["Seat"]:
        """This seat, then whoever delegated to it, and so on."""
        return [self, *self.caller.chain] if self.caller else [self]

    @property
    def budgeted(self) -> list["Seat"]:
        return [seat for seat in self.chain if seat.agent.max_token_budget or seat.agent.max_cost_budget]

    @property
    def egress(self) -> list[EgressPolicy]:
        own = (self.run.settings.egress_policy, *(seat.agent.egress_policy for seat in self.chain))
        return [*self.run.resources.egress, *self.run.spec.egress, *(policy for policy in own if policy)]

    def routes(self) -> list[ModelRoute]:
        task, leaf = (self.task.spec, not self.task.dependents) if self.task else (None, False)
        return routes_for(self.run.spec, self.agent, self.purpose, task, leaf=leaf)

    def admit_step(self) -> None:
        self.run.admit_step()
        self.enforce_budget()
        if self._seconds_left() == 0:
            raise self._out_of_time()

    def enforce_budget(self) -> None:
        for seat in self.budgeted:
            agent, spend = seat.agent, self.run.state.charged[seat.account]
            if failure := overspent(spend, agent.max_token_budget, agent.max_cost_budget, agent.name):
                raise Failed.again(failure)

    async def within_time(self, work: Awaitable[T], seconds: float | None = None) -> T:
        """Raises Failed when the run is interrupted or the agent's time is up, and TimeoutError after `seconds`."""
        left = self._seconds_left()
        if left is None or (seconds is not None and seconds < left):
            return await self.run.interruptibly(work, seconds)
        try:
            return await self.run.interruptibly(work, left)
        except TimeoutError:
            raise self._out_of_time() from None

    def count_recorded(self, kind: type[e.Event], finished: e.Event) -> None:
        """Take a step that ran before a resume off the agent's time. Waiting for people or a worker is free."""
        timed = [seat for seat in self.chain if seat._deadline is not None]
        if not timed or not (started := self.run.journal.find(kind, finished.key)):
            return
        began = max(started.at, self.run.state.last_wait_before(finished))
        for seat in timed:
            assert seat._deadline is not None
            seat._deadline -= max(0, finished.at - max(began, seat._counted_until)) / 1000
            seat._counted_until = max(seat._counted_until, finished.at)

    def _seconds_left(self) -> float | None:
        deadlines = [seat._deadline for seat in self.chain if seat._deadline is not None]
        return max(0, min(deadlines) - time.monotonic()) if deadlines else None

    def _out_of_time(self) -> Failed:
        agent = min((seat for seat in self.chain if seat._deadline), key=lambda seat: seat._deadline or 0).agent
        message = f"{agent.name} did not finish within {(agent.timeout_ms or 0) / 1000:g} s (timeoutMs)."
        return Failed(AGENT_TIMEOUT, message, retryable=True)
