"""Budgets, timeouts, retries and every way to stop."""

import asyncio

import pytest

from runs.engine import events as e
from teams.llm.provider import ProviderSpec
from tests.support.engine import CANCEL, calls_tool, says, spec_of
from tests.support.teams import task

HANGS = "[[sleep 60000]]"


def cancel_on(kind):
    return lambda driven, event: isinstance(event, kind) and driven.run.receive(CANCEL)


async def test_cancelling_interrupts_calls_skips_the_rest_and_does_not_synthesise(engine):
    engine.stub.script([says("coordinator", [task("A", description=HANGS), task("B", "A")])])

    def cancel(driven, event):
        if isinstance(event, e.ModelStarted) and event.task:
            driven.run.receive(CANCEL)

    run = await engine.drive(spec_of(goal="Go", settings={"mode": "team"}), on_event=cancel)
    assert (run.status, run.statuses) == ("cancelled", {"A": "failed", "B": "skipped"})
    assert run.task("A").error.code == "CANCELLED"
    assert engine.models_called().count("coordinator") == 1


async def test_cancelling_a_suspended_run_withdraws_its_requests(engine):
    run = await engine.drive(spec_of([task("A"), task("B")], settings={"approvals": {"task": True}}))
    run = await engine.resume(run, CANCEL)
    assert (run.status, len(run.of(e.ApprovalWithdrawn)), set(run.statuses.values())) == ("cancelled", 2, {"skipped"})


async def test_a_rejection_lets_running_tasks_finish(engine):
    def reject(driven, event):
        if isinstance(event, e.ModelStarted):
            driven.run.receive(driven.decision("reject", reason="Too risky"))

    tasks = [task("Risky", priority="high"), task("Safe", description="[[sleep 200]]"), task("Later", "Safe")]
    run = await engine.drive(
        spec_of(tasks, settings={"approvals": {"task": {"priorities": ["high"]}}}), on_event=reject
    )
    assert (run.status, run.statuses) == ("rejected", {"Risky": "skipped", "Safe": "completed", "Later": "skipped"})
    assert "Too risky" in run.ending.error.message


@pytest.mark.parametrize(
    ("budget", "code"),
    [({"maxTokenBudget": 150}, "TOKEN_BUDGET_EXCEEDED"), ({"maxCostBudget": 0.2}, "COST_BUDGET_EXCEEDED")],
)
async def test_once_the_runs_budget_is_crossed_no_call_starts(engine, budget, code):
    run = await engine.drive(spec_of([task("A"), task("B", "A"), task("C", "B")], settings=budget))
    assert (run.status, run.ending.error.code) == ("budget_exhausted", code)
    assert run.statuses == {"A": "completed", "B": "completed", "C": "skipped"}


async def test_the_budget_is_charged_at_every_reply_of_a_task(engine):
    engine.stub.script([says("", calls_tool("memory_write", key="a", value=1), calls_tool("memory_list"))])
    agents = [{"name": "looper", "tools": ["memory_write", "memory_list"]}]
    run = await engine.drive(spec_of([task("A")], agents, {"maxTokenBudget": 200}))
    assert (run.status, run.task("A").error.code, len(engine.prompts())) == (
        "budget_exhausted",
        "TOKEN_BUDGET_EXCEEDED",
        2,
    )


async def test_an_agents_budget_counts_failed_attempts_and_fails_only_its_task(engine):
    engine.stub.script([says("thrifty", {"text": "cut", "finishReason": "length"})])
    tasks = [task("A", assignee="thrifty", maxRetries=5, retryDelayMs=0), task("B", assignee="other")]
    run = await engine.drive(spec_of(tasks, [{"name": "thrifty", "maxTokenBudget": 200}, "other"]))
    assert (run.status, run.task("A").error.code, run.statuses["B"]) == ("error", "TOKEN_BUDGET_EXCEEDED", "completed")
    assert engine.models_called().count("thrifty") == 2


async def test_the_runs_timeout_interrupts_it(engine):
    run = await engine.drive(spec_of([task("A", description=HANGS), task("B", "A")], settings={"timeoutMs": 100}))
    assert (run.status, run.statuses) == ("timeout", {"A": "failed", "B": "skipped"})


async def test_time_spent_suspended_counts_against_no_timeout(engine):
    engine.stub.script([says("", calls_tool("file_write", path="a.txt", content="a"), "Done")])
    agents = [{"name": "writer", "tools": ["file_write"], "timeoutMs": 60_000}]
    run = await engine.drive(spec_of([task("A")], agents, {"timeoutMs": 60_000}))
    for event in run.events:
        event.at -= 14 * 86_400_000
    assert (await engine.resume(run, run.decision())).status == "ok"


@pytest.mark.parametrize(("limit", "code"), [("timeoutMs", "AGENT_TIMEOUT"), ("callTimeoutMs", "LLM_CALL_TIMEOUT")])
async def test_an_agents_timeouts_fail_only_its_task(engine, limit, code):
    tasks = [task("A", description=HANGS, assignee="hasty"), task("B", assignee="other")]
    run = await engine.drive(spec_of(tasks, [{"name": "hasty", limit: 100}, "other"], {"maxCallRetries": 0}))
    assert (run.status, run.task("A").error.code, run.statuses["B"]) == ("error", code, "completed")


async def test_each_try_of_a_call_is_visible_and_retry_after_is_honoured(engine):
    engine.stub.script(
        [says("", {"status": 429, "headers": {"Retry-After": "1"}}, {"text": "half", "cut": True}, "Whole")]
    )
    run = await engine.drive(spec_of([task("A")]))
    assert run.ending.output == "Whole"
    assert [bool(each.error) for each in run.of(e.ModelFinished)] == [True, True, False]
    first, second, _ = engine.stub.calls()
    assert second["start"] - first["start"] >= 0.99


async def test_the_wait_for_a_retry_can_be_cancelled(engine):
    engine.stub.script([says("", {"status": 429, "headers": {"Retry-After": "500"}})])
    run = await asyncio.wait_for(engine.drive(spec_of([task("A")]), on_event=cancel_on(e.ModelFinished)), 30)
    assert (run.status, len(engine.prompts())) == ("cancelled", 1)


@pytest.mark.parametrize(("status", "calls", "ends"), [(500, 3, "completed"), (400, 1, "failed")])
async def test_task_retries_start_afresh_unless_the_error_is_final(engine, status, calls, ends):
    engine.stub.script([says("", {"status": status}, {"status": status}, "Fine")])
    run = await engine.drive(spec_of([task("A", maxRetries=2, retryDelayMs=10)], settings={"maxCallRetries": 0}))
    assert (len(engine.prompts()), len(run.of(e.TaskRetried)), run.statuses["A"]) == (calls, calls - 1, ends)


async def test_a_hand_over_finishes_the_step_in_flight_and_starts_no_other(engine):
    def hand_over(driven, event):
        if isinstance(event, e.ModelStarted):
            driven.run.hand_over()

    run = await engine.drive(spec_of([task("A"), task("B", "A")]), on_event=hand_over)
    assert (run.ending, run.statuses) == (None, {"A": "completed", "B": "pending"})
    assert ((await engine.resume(run)).status, len(engine.prompts())) == ("ok", 2)


async def test_a_call_that_is_cut_short_is_charged_for_what_it_streamed(engine):
    engine.providers["openai"] = ProviderSpec(name="openai", kind="demo")

    def cancel_at_the_first_word(driven, event):
        driven.stream = lambda *delta: driven.run.receive(CANCEL)

    run = await engine.drive(spec_of([task("A")]), on_event=cancel_at_the_first_word)
    assert (run.status, run.state.spend.output_tokens > 0, run.state.spend.estimated) == ("cancelled", True, True)


async def test_the_budget_still_holds_for_tasks_that_finish_after_a_rejection(engine):
    def reject(driven, event):
        if isinstance(event, e.ModelStarted) and driven.state.pending_approvals:
            driven.run.receive(driven.decision("reject"))

    engine.stub.script([says("", *(calls_tool("memory_write", key="a", value=n) for n in range(9)))])
    settings = {"approvals": {"task": {"priorities": ["high"]}}, "maxTokenBudget": 200}
    spec = spec_of([task("Risky", priority="high"), task("Safe")], [{"name": "a", "tools": ["memory_write"]}], settings)
    run = await engine.drive(spec, on_event=reject)
    assert (run.status, run.task("Safe").error.code, len(engine.prompts())) == ("rejected", "TOKEN_BUDGET_EXCEEDED", 2)


async def test_a_delegates_wait_for_approval_is_not_taken_off_its_callers_time(engine):
    write = calls_tool("file_write", path="a.txt", content="a")
    delegate = calls_tool("delegate_to_agent", target_agent="coder", prompt="Write it.")
    engine.stub.script([says("lead", delegate, write, "Done"), says("coder", write, "Written")])
    lead = {"name": "lead", "tools": ["delegate_to_agent", "file_write"], "timeoutMs": 60_000}
    run = await engine.drive(spec_of([task("A", assignee="lead")], [lead, {"name": "coder", "tools": ["file_write"]}]))
    for event in run.events:
        event.at -= 86_400_000
    run = await engine.resume(run, run.decision())
    assert (await engine.resume(run, run.decision())).status == "ok"


async def test_an_attempt_that_fails_withdraws_the_approvals_it_was_waiting_for(engine):
    write = calls_tool("file_write", path="a.txt", content="a")["toolCalls"]
    delegate = calls_tool("delegate_to_agent", target_agent="coder", prompt="Think.")["toolCalls"]
    engine.stub.script([says("lead", {"toolCalls": [*write, *write, *delegate]}, {"toolCalls": write})])
    lead = {"name": "lead", "tools": ["delegate_to_agent", "file_write"], "maxTokenBudget": 200}
    tasks = [task("A", assignee="lead"), task("B", assignee="coder", priority="high")]
    spec = spec_of(tasks, [lead, "coder"], {"approvals": {"task": {"priorities": ["high"]}}})
    run = await engine.drive(spec)
    run = await engine.resume(run, run.decision(index=1))
    assert run.task("A").error.code == "TOKEN_BUDGET_EXCEEDED"
    assert [request.task for request in run.state.pending_approvals.values()] == ["b"]


async def test_only_a_plan_can_be_sent_back_so_anything_else_is_not_approved_by_that(engine):
    run = await engine.drive(spec_of([task("A")], settings={"approvals": {"task": True}}))
    assert ((await engine.resume(run, run.decision("revise"))).status, engine.prompts()) == ("rejected", [])


async def test_a_task_whose_last_eligible_agent_lost_its_tool_fails_the_run(engine):
    needs = {"requiredTools": ["file_read"]}
    spec = spec_of([task("A", requires=needs), task("B", "A")], [{"name": "reader", "tools": ["file_read"]}])
    spec.team.agents[0].tools = []
    run = await engine.drive(spec)
    assert (run.status, run.task("A").error.code, run.statuses["B"]) == ("error", "NO_ELIGIBLE_AGENT", "failed")
    for position in range(len(run.events)):
        assert (await engine.drive(spec, run.events[:position])).statuses == run.statuses


@pytest.mark.parametrize(("decision", "calls"), [("approve", 1), ("reject", 0)])
async def test_delegating_to_an_agent_whose_tasks_need_approval_needs_one_too(engine, decision, calls):
    engine.stub.script([says("lead", calls_tool("delegate_to_agent", target_agent="deployer", prompt="Ship."), "Done")])
    agents = [{"name": "lead", "tools": ["delegate_to_agent"]}, "deployer"]
    settings = {"approvals": {"task": {"agents": ["Deployer"]}}}
    run = await engine.drive(spec_of([task("A", assignee="lead")], agents, settings))
    assert (run.status, engine.prompts("deployer")) == ("run.suspended", [])
    run = await engine.resume(run, run.decision(decision))
    assert (run.status, len(engine.prompts("deployer")), (await engine.replay(run)).status) == ("ok", calls, "ok")
