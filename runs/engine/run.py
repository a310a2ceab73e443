"""One run while a worker drives it: what every stage shares, and the one way to stop."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from common.schema import Failure
from runs.engine import events as e
from runs.engine.journal import Journal, Sink
from runs.engine.outcomes import Failed, Parked
from runs.engine.recording import Recording
from runs.engine.request import RunSpec
from runs.engine.roster import Roster
from runs.engine.state import RunState, Spend, TaskState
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
        self.overwriting = asyncio.Lock()
        self.behind_a_failure: set[TaskState] = set()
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
        self.withdraw_approvals()
        if state.interrupted:
            for scope in self._in_flight:
                if not scope.expired():
                    scope.reschedule(0)
        self.announce()

    def withdraw_approvals(self, under: str = "") -> None:
        """Those that are pending, and whose key starts with `under`."""
        for request in [each for key, each in self.state.pending_approvals.items() if key.startswith(under)]:
            self.journal.append(e.ApprovalWithdrawn(key=request.key, task=request.task))

    def hand_over(self) -> None:
        """Start no new step, so that another worker can take the run with nothing repeated."""
        self.handing_over = True
        self.announce()

    def admit_step(self) -> None:
        """Called before each step that is not recorded yet. After a rejection, tasks may finish within budget."""
        if stop := self.state.stop:
            draining = stop.status == "rejected" and not self.state.interrupted
            if failure := self._overspent() if draining else stop.error:
                raise Failed.again(failure)
        if self.handing_over:
            raise Parked

    def enforce_budget(self) -> None:
        if failure := self._overspent():
            self.stop("budget_exhausted", failure)

    def _overspent(self) -> Failure | None:
        return overspent(self.state.spend, self.settings.max_token_budget, self.settings.max_cost_budget, "The run")

    def read_context(self, key: str, task: str, read: Callable[[], str], reads: Sequence[str] = ()) -> str:
        """Text for a prompt that depends on how far other tasks have come, which makes reading it a step."""
        if recorded := self.journal.find(e.ContextRead, key):
            return recorded.text
        if self.recording:
            return self.journal.append(self.recording.answer(e.ContextRead, key)).text
        return self.journal.append(e.ContextRead(key=key, task=task, text=read(), reads=list(reads))).text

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
