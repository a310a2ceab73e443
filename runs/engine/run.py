"""One run while a worker drives it: what every stage shares, and the one way to stop."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from common.schema import Failure
from runs.engine import events as e
from runs.engine.journal import Journal, Sink
from runs.engine.outcomes import Failed, Parked
from runs.engine.recording import Recording
from runs.engine.request import RunSpec
from runs.engine.roster import Roster
from runs.engine.state import RunState, Spend
from teams.llm.provider import ProviderSpec
from teams.policies import EgressPolicy
from teams.tools.connector import ConnectorSpec
from teams.tools.toolbox import Toolbox
from teams.tools.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Resources:
    """What lies outside the journal. `egress` is the server's; `source` the journal that is forked or replayed."""

    providers: Mapping[str, ProviderSpec]
    connectors: Mapping[str, ConnectorSpec]
    workspace: Workspace
    egress: Sequence[EgressPolicy] = ()
    source: Sequence[e.Event] = ()


class ActiveRun:
    def __init__(self, spec: RunSpec, history: Iterable[e.Event], sink: Sink, resources: Resources) -> None:
        self.spec = spec
        self.team = spec.team
        self.settings = spec.team.orchestrator
        self.resources = resources
        self.state = RunState(spec)
        self.journal = Journal(self.state, history, sink)
        self.roster = Roster(spec.team, resources.connectors)
        self.toolbox = Toolbox(resources.workspace, resources.connectors)
        self.recording = Recording(resources.source) if spec.replay_of else None
        self.agent_slots: dict[str, asyncio.Semaphore] = {}
        self.handing_over = False
        self._in_flight: set[asyncio.Timeout] = set()
        self._news = asyncio.Event()

    def receive(self, mail: e.Event) -> None:
        """Take in a stop or a decision. One that comes twice, or too late, changes nothing."""
        if isinstance(mail, e.RunStopping):
            self.stop(mail.status, mail.error)
        elif mail.key in self.state.pending_approvals:
            self.journal.append(mail.model_copy(update={"task": self.state.pending_approvals[mail.key].task}))
            self.announce()

    def stop(self, status: e.RunEnding, error: Failure) -> None:
        """Admit nothing new and withdraw pending approvals. The scheduler lets tasks settle and skips the rest."""
        state = self.state
        if state.stop is None or (status in e.INTERRUPTING and not state.interrupted):
            self.journal.append(e.RunStopping(status=status, error=error))
        for request in list(state.pending_approvals.values()):
            self.journal.append(e.ApprovalWithdrawn(key=request.key, task=request.task))
        if state.interrupted:
            for scope in self._in_flight:
                if not scope.expired():
                    scope.reschedule(0)
        self.announce()

    def hand_over(self) -> None:
        """Start no new step, so that another worker can take the run with nothing repeated."""
        self.handing_over = True
        self.announce()

    def admit_step(self) -> None:
        """Called before each step that is not recorded yet. After a rejection, running tasks may still finish."""
        stop = self.state.stop
        if stop and (self.state.interrupted or stop.status != "rejected"):
            raise Failed.again(stop.error)
        if self.handing_over:
            raise Parked

    def enforce_budget(self) -> None:
        settings = self.settings
        if failure := overspent(self.state.spend, settings.max_token_budget, settings.max_cost_budget, "The run"):
            self.stop("budget_exhausted", failure)

    def warn(self, key: str, code: str, message: str, task: str | None = None) -> None:
        self.journal.once(e.Warned(key=key, task=task, code=code, message=message))

    async def interruptibly(self, work: Awaitable[T], seconds: float | None = None) -> T:
        """Raises Failed if the run is cancelled or times out meanwhile, and TimeoutError after `seconds`."""
        try:
            async with asyncio.timeout(0 if self.state.interrupted else seconds) as scope:
                self._in_flight.add(scope)
                return await work
        except TimeoutError:
            if self.state.stop and self.state.interrupted:
                raise Failed.again(self.state.stop.error) from None
            raise
        finally:
            self._in_flight.discard(scope)

    async def pause(self, seconds: float) -> None:
        """Wait before a retry, but no longer than there is reason to."""
        deadline = asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(deadline):
                while True:
                    self.admit_step()
                    await self.news()
        except TimeoutError:
            return

    def announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def news(self) -> None:
        """Wait for a decision, a stop or a hand-over."""
        await self._news.wait()


def overspent(spend: Spend, tokens: int | None, dollars: float | None, who: str) -> Failure | None:
    if tokens is not None and spend.tokens > tokens:
        message = f"{who} used {spend.tokens:,} tokens, over its budget of {tokens:,} (maxTokenBudget)."
        return Failure(code="TOKEN_BUDGET_EXCEEDED", message=message)
    if dollars is not None and round(spend.known_cost, 12) > dollars:
        message = f"{who} spent ${spend.known_cost:.6g}, over its budget of ${dollars:g} (maxCostBudget)."
        return Failure(code="COST_BUDGET_EXCEEDED", message=message)
    return None
