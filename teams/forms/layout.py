"""Which settings share a page, and which are folded away. One that is not listed goes under "More"."""

from typing import NamedTuple

from pydantic.alias_generators import to_camel

from common.schema import Spec
from teams.spec import AgentSpec, CoordinatorSpec, OrchestratorSpec, TeamSpec


class Panel(NamedTuple):
    title: str
    paths: list[str]
    folded: bool = False


class Tab(NamedTuple):
    title: str
    panels: list[Panel]


def _panel(title: str, keys: str, prefix: str = "", *, folded: bool = False) -> Panel:
    return Panel(title, [prefix + key for key in keys.split()], folded)


def _unlisted(spec: type[Spec], prefix: str, panels: list[Panel], *others: str) -> list[str]:
    listed = {*others, *(path for panel in panels for path in panel.paths)}
    return [path for name in spec.model_fields if (path := prefix + to_camel(name)) not in listed]


def _with_the_rest(spec: type[Spec], prefix: str, panels: list[Panel]) -> list[Panel]:
    return [*panels, Panel("More", _unlisted(spec, prefix, panels), folded=True)]


_SAMPLING = "maxTokens temperature topP topK minP frequencyPenalty presencePenalty parallelToolCalls extraBody"
_TURNS = "maxTurns timeoutMs callTimeoutMs"
_CONTEXT = "contextStrategy compressToolResults preserveReasoningAsText compressReasoningText history"
_RUN, _COORDINATOR = "orchestrator.", "coordinator."

AGENT_PANELS = _with_the_rest(
    AgentSpec,
    "",
    [
        _panel("", "name provider model description systemPrompt"),
        _panel("Tools", "toolPreset tools"),
        _panel("Tool limits", "disallowedTools maxToolOutputChars", folded=True),
        _panel("Matching tasks", "capabilities costTier latencyClass permissionBoundary", folded=True),
        _panel(
            "Limits and budgets", f"{_TURNS} maxTokenBudget maxCostBudget maxConcurrency loopDetection", folded=True
        ),
        _panel("Sampling and thinking", f"{_SAMPLING} thinking", folded=True),
        _panel("Context", _CONTEXT, folded=True),
        _panel("Structured output", "outputSchema", folded=True),
        _panel("External agent and egress", "backend egressPolicy", folded=True),
    ],
)

_COORDINATOR_PANELS = [
    _panel("", "provider model instructions", _COORDINATOR),
    _panel("Tools", "toolPreset tools disallowedTools", _COORDINATOR, folded=True),
    _panel("Limits", f"{_TURNS} loopDetection", _COORDINATOR, folded=True),
    _panel("Sampling", _SAMPLING, _COORDINATOR, folded=True),
    _panel("Prompt", "systemPrompt", _COORDINATOR, folded=True),
]

TABS = {
    "general": Tab(
        "General",
        [
            _panel("", "description sharedMemory"),
            _panel("Defaults for agents", "defaultProvider defaultModel defaultToolPreset", _RUN),
            _panel("Limits of a run", "maxTokenBudget maxCostBudget timeoutMs maxCallRetries", _RUN),
        ],
    ),
    "coordinator": Tab("Coordinator", _with_the_rest(CoordinatorSpec, _COORDINATOR, _COORDINATOR_PANELS)),
    "scheduling": Tab(
        "Scheduling",
        [
            _panel("", "schedulingStrategy maxConcurrency maxDelegationDepth", _RUN),
            _panel("Planning", "strictAssignees allowDegradedPlan", _RUN),
            _panel("Weights", "schedulingWeights", _RUN, folded=True),
        ],
    ),
    "routing": Tab(
        "Routing",
        [
            _panel("", "mode executionRouting", _RUN),
            _panel("", "modelRouting", _RUN),
            _panel("Governance", "governanceIntent preferredUnderBudget requiredRoles requiredOrder", _RUN),
        ],
    ),
    "quality": Tab("Quality", [_panel("", "verify", _RUN), _panel("", "recovery", _RUN)]),
    "safety": Tab(
        "Approvals and egress",
        [_panel("", "approvals requireConsequentialConfirmation", _RUN), _panel("", "egressPolicy", _RUN)],
    ),
}

_listed = [panel for tab in TABS.values() for panel in tab.panels]
_rest = _unlisted(TeamSpec, "", _listed, "name", "agents", "orchestrator", "coordinator")
TABS["general"].panels.append(Panel("More", _rest + _unlisted(OrchestratorSpec, _RUN, _listed), folded=True))
