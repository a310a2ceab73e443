"""What a run really did, read from its journal and never from a model's words."""

from collections import defaultdict
from itertools import pairwise
from typing import Literal

from common.schema import Spec
from runs.engine.events import ApprovalDecided, ApprovalRequested
from runs.trace import Span, Trace
from runs.trace_span import exported_id

Conclusion = Literal["satisfied", "unsatisfied", "not-applicable"]
REASONS = {"governance-overridden": "overridden", "review-skipped-due-to-budget": "budget"}


class Tokens(Spec):
    input: int
    output: int


class Decision(Spec):
    kind: str
    task: str | None
    decision: str
    reviewers: list[str]
    request_hash: str
    edited: bool
    reused: bool


class Receipt(Spec):
    """Only tasks that an agent completed count. `durationMs` is their sum, and `wallMs` the run's own time."""

    id: str
    run_id: str
    trace_id: str
    root_span_id: str
    routing_decision_id: str | None
    status: str
    flags: list[str]
    mode: Literal["single", "multi-agent"]
    roles_executed: list[str]
    roles_failed: list[str]
    worker_instances_executed: list[str]
    task_roles_executed: list[str]
    execution_order: list[str]
    dependency_edges: list[dict[Literal["from", "to"], str]]
    independent_roles_count: int
    independent_review_occurred: bool
    approval_decisions: list[Decision]
    total_tokens: Tokens
    cost: float | None
    duration_ms: float
    wall_ms: float | None
    partial: bool
    governance_conclusion: Conclusion
    governance_reason: str | None
    governance_faults: list[str]


def receipt_of(run_id: str, trace: Trace) -> Receipt:
    state = trace.state
    completed = (task for task in trace.tasks.values() if task.status == "completed")
    done = sorted((task for task in completed if not state.tasks[task.key].given), key=_start_seq)
    agent_of = {task.key: agent for task in done if (agent := task.phases[-1].agent)}
    order = list(dict.fromkeys(agent_of.values()))
    edges = _edges(done, agent_of)
    flags = state.route.flags if state.route else []
    faults = _governance_faults(trace, order, edges)
    return Receipt(
        id=f"receipt_{run_id}",
        run_id=run_id,
        trace_id=run_id,
        root_span_id=exported_id(run_id, trace.root.id),
        routing_decision_id=f"{run_id}:{state.route.seq}" if state.route else None,
        status=trace.root.status,
        flags=flags,
        mode="multi-agent" if len(order) > 1 else "single",
        roles_executed=order,
        roles_failed=sorted(
            {task.assignee for task in state.tasks.values() if task.failed_by_itself and task.assignee}
        ),
        worker_instances_executed=order,
        task_roles_executed=list(dict.fromkeys(role for task in done if (role := state.tasks[task.key].spec.role))),
        execution_order=order,
        dependency_edges=[{"from": first, "to": second} for first, second in edges],
        independent_roles_count=len(order),
        independent_review_occurred=bool(edges),
        approval_decisions=_decisions(trace),
        total_tokens=Tokens(input=state.spend.input_tokens, output=state.spend.output_tokens),
        cost=state.spend.cost,
        duration_ms=sum(task.duration_ms or 0 for task in done),
        wall_ms=trace.root.duration_ms,
        partial=state.finished is None or trace.root.status != "ok",
        governance_conclusion="not-applicable" if faults is None else "unsatisfied" if faults else "satisfied",
        governance_reason=next((REASONS[flag] for flag in flags if flag in REASONS), None),
        governance_faults=faults or [],
    )


def _start_seq(task: Span) -> int:
    return task.start_seq or task.end_seq or 0


def _edges(done: list[Span], agent_of: dict[str, str]) -> list[tuple[str, str]]:
    pairs = ((agent_of.get(needed), agent_of.get(task.key)) for task in done for needed in task.depends_on)
    return list(dict.fromkeys((first, second) for first, second in pairs if first and second and first != second))


def _decisions(trace: Trace) -> list[Decision]:
    return [
        Decision(
            kind=asked.kind,
            task=span.task,
            decision=decided.decision,
            reviewers=decided.reviewers,
            request_hash=decided.request_hash,
            edited=decided.content is not None,
            reused=decided.reused,
        )
        for span in trace.of_kind("approval")
        if (asked := span.last(ApprovalRequested)) and (decided := span.last(ApprovalDecided))
    ]


def _governance_faults(trace: Trace, order: list[str], edges: list[tuple[str, str]]) -> list[str] | None:
    """None where governance was not required, or nothing was meant to be executed."""
    team = trace.spec.team
    if team.orchestrator.governance_intent != "required" or trace.spec.plan_only:
        return None

    def named(roles: list[str]) -> list[str]:
        return [agent.name if (agent := team.agent(role)) else role for role in roles]

    roles = named(team.orchestrator.required_roles)
    if missing := [role for role in roles if role not in order]:
        return [f"{role} completed no task." for role in missing]
    faults = [
        f"{second} did not work after {first} and from its result."
        for first, second in pairwise(named(team.orchestrator.required_order))
        if order.index(first) > order.index(second) or second not in _reached_from(first, edges)
    ]
    return faults + (["No agent worked from another's result."] if len(roles) > 1 and not edges else [])


def _reached_from(start: str, edges: list[tuple[str, str]]) -> set[str]:
    following = defaultdict(set)
    for first, second in edges:
        following[first].add(second)
    reached: set[str] = set()
    frontier = {start}
    while frontier := {agent for each in frontier for agent in following[each]} - reached:
        reached |= frontier
    return reached
