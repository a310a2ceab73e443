"""Everything a journal can hold.

A `key` names a place in the run, such as `task/draft/attempt/1/turn/2/try/1`. The events that start and
finish a step share its key, and `parent` is the key of the conversation that took the step. A step
that a crash interrupted starts again under the same key.
"""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from common.schema import Failure, Json, JsonObject, Spec, Text
from runs.engine.plan import PlannedTask, PlanPatch
from teams.llm.types import Reply, Usage
from teams.policies import Approvals
from teams.tools.types import ToolResult

FORMAT_VERSION = 1
INTERRUPTING = ("cancelled", "timeout")

RunEnding = Literal["ok", "error", "cancelled", "timeout", "budget_exhausted", "rejected"]
TaskEnding = Literal["completed", "failed", "skipped"]
ApprovalKind = Literal["plan", "revision", "task", "round", "tool", "recovery"]
Purpose = Literal["profile", "coordinator", "replan", "synthesis", "short-circuit", "worker", "delegated", "judge"]
PlanSource = Literal["coordinator", "user", "single", "governance", "degraded", "reviewer"]


class Event(Spec):
    """`at` is in milliseconds since 1970. A `reused` event came from another run, and cost this one nothing."""

    type: str
    seq: int = 0
    at: float = 0
    key: str = ""
    task: str | None = None
    reused: bool = False


class RunStarted(Event):
    """A worker took the run: at first, and after each suspension, hand-over or crash."""

    type: Literal["run.started"] = "run.started"
    worker: str = ""


class RunRouted(Event):
    type: Literal["run.routed"] = "run.routed"
    mode: Literal["single", "team"]
    source: Literal["request", "override", "governance", "policy", "router", "profile"]
    reasons: list[Text]
    flags: list[str] = []
    profile: JsonObject | None = None


class RunStopping(Event):
    type: Literal["run.stopping"] = "run.stopping"
    status: RunEnding
    error: Failure


class RunSuspended(Event):
    type: Literal["run.suspended"] = "run.suspended"


class RunFinished(Event):
    type: Literal["run.finished"] = "run.finished"
    status: RunEnding
    output: Text | None = None
    structured: Json = None
    error: Failure | None = None


class Warned(Event):
    type: Literal["run.warning"] = "run.warning"
    code: str
    message: Text


class PlanMade(Event):
    """Replaces any earlier plan, which can only happen before the first task starts."""

    type: Literal["plan.made"] = "plan.made"
    source: PlanSource
    tasks: list[PlannedTask]


class PlanRevised(Event):
    """`task` is the one whose failure led to it."""

    type: Literal["plan.revised"] = "plan.revised"
    patch: PlanPatch


class RoundStarted(Event):
    type: Literal["round.started"] = "round.started"
    tasks: list[str]


class TaskAssigned(Event):
    type: Literal["task.assigned"] = "task.assigned"
    agent: str
    reason: Text
    cursor: int | None = None


class TaskStarted(Event):
    type: Literal["task.started"] = "task.started"


class TaskRetried(Event):
    type: Literal["task.retried"] = "task.retried"
    error: Failure
    delay_ms: float


class TaskFinished(Event):
    """A task that never ran because of another has the error code DEPENDENCY_FAILED."""

    type: Literal["task.finished"] = "task.finished"
    given: bool = False  # By a person, in a fork.
    status: TaskEnding
    output: Text | None = None
    structured: Json = None
    error: Failure | None = None


class ContextRead(Event):
    """What a task's prompt took from shared memory and messages, which depends on when it started."""

    type: Literal["context.read"] = "context.read"
    text: Text
    reads: list[Text]


class AgentStarted(Event):
    """A conversation begins.

    `parent` is the delegating tool call, if there is one. `budgets` names the agent budgets that it is charged to.
    """

    type: Literal["agent.started"] = "agent.started"
    parent: str | None = None
    agent: str
    purpose: Purpose
    budgets: list[str] = []


class AgentFinished(Event):
    type: Literal["agent.finished"] = "agent.finished"
    error: Failure | None = None
    retryable: bool = False


class ModelStarted(Event):
    """One try of a model call.

    `messages` is the whole request, where `[start, stop]` stands for that slice of the messages of the
    conversation's previous `model.started`. `runs.engine.transcript` expands it.
    """

    type: Literal["model.started"] = "model.started"
    parent: str
    provider: str
    model: str
    why: Text = ""
    messages: list[tuple[int, int] | dict[str, Any]]
    tools: list[str] = []
    settings: dict[str, Any] = {}


class ModelFinished(Event):
    """`cost` is in dollars, or None where the model has no known price."""

    type: Literal["model.finished"] = "model.finished"
    parent: str
    reply: Reply | None = None
    error: Failure | None = None
    retryable: bool = False
    retry_in_ms: float | None = None
    usage: Usage = Usage()
    cost: float | None = None


class ToolStarted(Event):
    """A tool call, or the whole turn of an external agent. For a consequential one, this is the intent."""

    type: Literal["tool.started"] = "tool.started"
    parent: str
    name: Text
    arguments: Json
    consequential: bool = False
    external: bool = False


class AgentMessage(Spec):
    sender: str
    to: str
    content: Text


class ToolFinished(Event):
    """Reads of shared memory appear in `result.reads` as `memory:<key>`, `memory:*` and `messages:<agent>`."""

    type: Literal["tool.finished"] = "tool.finished"
    parent: str
    result: ToolResult
    memory: JsonObject = {}
    message: AgentMessage | None = None
    usage: Usage | None = None
    error: Failure | None = None


class VerdictGiven(Event):
    type: Literal["verdict.given"] = "verdict.given"
    judge: str
    round: int
    accept: bool
    critique: Text = ""


class ApprovalRequested(Event):
    """`request_hash` is `common.text.digest(content)`. `runs.engine.approvals` defines each kind's content."""

    type: Literal["approval.requested"] = "approval.requested"
    parent: str | None = None
    kind: ApprovalKind
    content: JsonObject
    request_hash: str
    policy: Approvals


class ApprovalDecided(Event):
    """`content` is set when a reviewer edited it. `revise` sends a plan back to the coordinator."""

    type: Literal["approval.decided"] = "approval.decided"
    decision: Literal["approve", "reject", "revise"]
    request_hash: str
    content: JsonObject | None = None
    reason: Text = ""
    reviewers: list[str] = []
    code: str | None = None


class ApprovalWithdrawn(Event):
    type: Literal["approval.withdrawn"] = "approval.withdrawn"


AnyEvent = Annotated[
    RunStarted
    | RunRouted
    | RunStopping
    | RunSuspended
    | RunFinished
    | Warned
    | PlanMade
    | PlanRevised
    | RoundStarted
    | TaskAssigned
    | TaskStarted
    | TaskRetried
    | TaskFinished
    | ContextRead
    | AgentStarted
    | AgentFinished
    | ModelStarted
    | ModelFinished
    | ToolStarted
    | ToolFinished
    | VerdictGiven
    | ApprovalRequested
    | ApprovalDecided
    | ApprovalWithdrawn,
    Field(discriminator="type"),
]

_reader: TypeAdapter[Event] = TypeAdapter(AnyEvent)


def read_event(stored: str) -> Event:
    return _reader.validate_json(stored)


def write_event(event: Event) -> str:
    return event.model_dump_json(exclude_none=True)
