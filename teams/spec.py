"""What a team is: the one definition behind files, the API, forms and run snapshots."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from jsonschema import Draft202012Validator, SchemaError
from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, field_validator, model_validator

from common.limits import enforce_limit
from common.schema import JsonObject, Spec, Text
from teams.policies import Approvals, Count, EgressPolicy, Milliseconds, ModelRule, Name, Verify
from teams.strategies import STRATEGIES

Tier = Literal["low", "medium", "high"]
ToolPreset = Literal["readonly", "readwrite", "full"]
Dollars = Annotated[float, Field(gt=0)]
ModelName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

DEFAULT_TOKEN_BUDGET = 2_000_000

_USE_A_PROVIDER = "a team cannot hold a URL, key or region. An admin adds a provider; put its name in `provider`"
_USE_THE_WORKSPACE = "agents work in the run's workspace. An admin adds a connector to reach another folder"
_UNSUPPORTED_FIELDS = {
    **dict.fromkeys(["baseURL", "apiKey", "region", "defaultBaseURL", "defaultApiKey"], _USE_A_PROVIDER),
    **dict.fromkeys(["cwd", "defaultCwd"], _USE_THE_WORKSPACE),
    **dict.fromkeys(["command", "args", "env"], "an admin adds the command as a connector; name it in `connector`"),
    "credentials": "a team cannot hold secrets. An admin adds them to a provider or a connector",
    "sharedMemoryStore": "shared memory lives in the run's journal",
    "checkpoint": "every run is journalled and resumes by itself; remove it",
    "customTools": "install the tool on the server and list its name in `tools`",
}


class TeamPart(Spec):
    """Names the open-multi-agent fields that a service cannot honour, with what to use instead."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unsupported(cls, data: Any) -> Any:
        if isinstance(data, dict) and (found := [name for name in data if name in _UNSUPPORTED_FIELDS]):
            raise ValueError("; ".join(f"`{name}` is refused: {_UNSUPPORTED_FIELDS[name]}" for name in found))
        return data


def _valid_json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"Not a JSON Schema: {error.message}") from None
    return schema


JsonSchema = Annotated[JsonObject, AfterValidator(_valid_json_schema)]


class Defaults(Spec):
    """Settings that are a field's default. Frozen, because pydantic would otherwise copy them for every team."""

    model_config = ConfigDict(frozen=True)


class Backend(TeamPart):
    """A process or ACP agent, which an admin registered as a connector."""

    connector: Name
    kind: Literal["process", "acp"] | None = None


class Thinking(Spec):
    enabled: bool = True
    budget_tokens: Count | None = None
    effort: Literal["low", "medium", "high", "max"] | None = None


class LoopDetection(Defaults):
    max_repetitions: Annotated[int, Field(ge=2, le=100)] = 3
    loop_detection_window: Annotated[int, Field(ge=2, le=1000)] = 4
    on_loop_detected: Literal["warn", "terminate", "ignore"] = "warn"


class SlidingWindow(Spec):
    type: Literal["sliding-window"]
    max_turns: Count


class Summarize(Spec):
    type: Literal["summarize"]
    max_tokens: Count
    summary_model: ModelName | None = None


class Compact(Spec):
    type: Literal["compact"]
    max_tokens: Count
    preserve_recent_turns: Annotated[int, Field(ge=0)] = 4
    min_tool_result_chars: Count = 200
    min_text_block_chars: Count = 2000
    text_block_excerpt_chars: Count = 200


class MinChars(Spec):
    min_chars: Count


class TextBlock(Spec):
    type: Literal["text"]
    text: Text


class HistoryMessage(Spec):
    role: Literal["user", "assistant"]
    content: Text | list[TextBlock]

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "\n".join(block.text for block in self.content)


class Speaker(TeamPart):
    """What agents and the coordinator have in common."""

    provider: Name | None = None
    model: ModelName | None = None
    system_prompt: Text = ""
    max_tokens: Count | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    top_k: Count | None = None
    min_p: Annotated[float, Field(ge=0, le=1)] | None = None
    frequency_penalty: Annotated[float, Field(ge=-2, le=2)] | None = None
    presence_penalty: Annotated[float, Field(ge=-2, le=2)] | None = None
    parallel_tool_calls: bool | None = None
    extra_body: JsonObject = {}
    tools: list[Name] | None = None
    disallowed_tools: list[Name] = []
    tool_preset: ToolPreset | None = None
    max_turns: Annotated[int, Field(ge=1, le=10_000)] = 10
    timeout_ms: Milliseconds | None = None
    call_timeout_ms: Milliseconds | None = None
    loop_detection: LoopDetection = LoopDetection()

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_request_alone(cls, body: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(body.keys() & {"model", "messages", "tools", "stream", "stream_options", "n"}):
            raise ValueError(f"omaweb sets {', '.join(taken)} itself")
        return body


class AgentSpec(Speaker):
    name: Name
    description: Text = ""
    capabilities: list[Name] = []
    cost_tier: Tier | None = None
    latency_class: Tier | None = None
    permission_boundary: Text | None = None
    history: list[HistoryMessage] = []
    backend: Backend | None = None
    egress_policy: EgressPolicy | None = None
    thinking: Thinking | None = None
    max_tool_output_chars: Annotated[int, Field(ge=200)] = 30_000
    max_token_budget: Count | None = None
    max_cost_budget: Dollars | None = None
    max_concurrency: Count | None = None
    context_strategy: Annotated[SlidingWindow | Summarize | Compact, Field(discriminator="type")] | None = None
    compress_tool_results: bool | MinChars = False
    preserve_reasoning_as_text: bool = False
    compress_reasoning_text: bool | MinChars = True
    output_schema: JsonSchema | None = None


class CoordinatorSpec(Speaker):
    instructions: Text = ""
    max_turns: Annotated[int, Field(ge=1, le=10_000)] = 3


class SchedulingWeights(Defaults):
    fit: Annotated[float, Field(ge=0)] = 0.7
    load: Annotated[float, Field(ge=0)] = 0.3

    @model_validator(mode="after")
    def _not_both_zero(self) -> Self:
        if not (self.fit or self.load):
            raise ValueError("fit and load cannot both be 0")
        return self


class ExecutionRouting(Defaults):
    strategy: Literal["deterministic", "hybrid"] = "deterministic"
    provider: Name | None = None
    model: ModelName | None = None
    confidence_threshold: Annotated[float, Field(ge=0, le=1)] = 0.7


class Recovery(Defaults):
    """`repairable` lets the coordinator revise the plan when a task fails."""

    mode: Literal["fixed", "repairable"] = "fixed"
    max_plan_revisions: Annotated[int, Field(ge=1, le=3)] = 3
    max_added_tasks: Annotated[int, Field(ge=0, le=20)] = 20


class OrchestratorSpec(TeamPart):
    max_concurrency: Count = 5
    scheduling_strategy: Literal[*STRATEGIES] = "dependency-first"  # type: ignore[valid-type]
    scheduling_weights: SchedulingWeights = SchedulingWeights()
    strict_assignees: bool = True
    allow_degraded_plan: bool = True
    max_delegation_depth: Annotated[int, Field(ge=0, le=10)] = 3
    max_token_budget: Count | None = DEFAULT_TOKEN_BUDGET
    max_cost_budget: Dollars | None = None
    timeout_ms: Milliseconds | None = None
    max_call_retries: Annotated[int, Field(ge=0, le=10)] = 3
    default_provider: Name | None = None
    default_model: ModelName | None = None
    default_tool_preset: ToolPreset | None = None
    egress_policy: EgressPolicy | None = None
    mode: Literal["single", "team"] | None = None
    execution_routing: ExecutionRouting = ExecutionRouting()
    governance_intent: Literal["required", "preferred", "none"] = "none"
    required_roles: list[Name] = []
    required_order: list[Name] = []
    preferred_under_budget: Literal["attempt", "degrade"] = "attempt"
    model_routing: list[ModelRule] = []
    verify: Verify | None = None
    recovery: Recovery = Recovery()
    approvals: Approvals = Approvals()
    require_consequential_confirmation: bool = False


def _laid_over(team: dict[str, Any], wrapper: dict[str, Any]) -> dict[str, Any]:
    """Setting by setting, so that a wrapper's `orchestrator` does not drop the approvals in the team's."""
    both = [name for name, value in wrapper.items() if isinstance(value, dict) and isinstance(team.get(name), dict)]
    return team | wrapper | {name: team[name] | wrapper[name] for name in both}


class TeamSpec(TeamPart):
    """Reads a bare team, and the `{team, orchestrator, coordinator}` wrapper."""

    name: Name
    description: Text = ""
    agents: Annotated[list[AgentSpec], Field(min_length=1)]
    shared_memory: bool = True
    orchestrator: OrchestratorSpec = OrchestratorSpec()
    coordinator: CoordinatorSpec = CoordinatorSpec()

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if isinstance(data.get("team"), dict):
            data = _laid_over(data.pop("team"), data)
        if "maxConcurrency" in data and isinstance(orchestrator := data.get("orchestrator", {}), dict):
            data["orchestrator"] = {"maxConcurrency": data.pop("maxConcurrency"), **orchestrator}
        if isinstance(data.get("agents"), list):
            enforce_limit("max_agents", len(data["agents"]), "agents in a team")
        return data

    @field_validator("agents")
    @classmethod
    def _names_differ(cls, agents: list[AgentSpec]) -> list[AgentSpec]:
        counts = Counter(agent.name.casefold() for agent in agents)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"Two agents are called {', '.join(repeated)}")
        return agents

    def agent(self, name: str) -> AgentSpec | None:
        wanted = name.strip().casefold()
        return next((agent for agent in self.agents if agent.name.casefold() == wanted), None)

    def model_of(self, speaker: Speaker) -> tuple[str | None, str | None]:
        """The provider and model that an agent or the coordinator uses unless a routing rule matches."""
        provider = speaker.provider or self.orchestrator.default_provider
        model = speaker.model or self.orchestrator.default_model
        if speaker is self.coordinator and (first := next((a for a in self.agents if not a.backend), None)):
            first_provider, first_model = self.model_of(first)
            return provider or first_provider, model or first_model
        return provider, model

    def to_file(self) -> dict[str, Any]:
        """The wrapper form, which open-multi-agent reads too."""
        team = self.to_json()
        settings: dict[str, Any] = {part: team.pop(part) for part in ("orchestrator", "coordinator") if part in team}
        return {"team": team, **settings}
