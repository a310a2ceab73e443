import json

import pytest

from runs.engine import events as e
from tests.support.engine import calls_tool, says, spec_of
from tests.support.teams import task

WRITES = calls_tool("file_write", path="a.txt", content="a")


def agent(name="worker", **fields):
    return {"name": name, "tools": ["memory_write", "memory_list", "file_write", "delegate_to_agent"], **fields}


def one_task(*agents, **settings):
    return spec_of([task("A", assignee=agents[0]["name"])], agents, settings)


def delegates(to):
    return calls_tool("delegate_to_agent", target_agent=to, prompt=f"Help, {to}.")


@pytest.mark.parametrize(
    ("replies", "fields", "code"),
    [
        ([calls_tool("memory_write", key=f"k{n}", value=n) for n in range(3)], {"maxTurns": 3}, "MAX_TURNS_EXCEEDED"),
        ([calls_tool("memory_list")], {}, "LOOP_DETECTED"),
        (
            [calls_tool("memory_list"), calls_tool("memory_write", key="k", value=1)] * 9,
            {"maxTurns": 30},
            "LOOP_DETECTED",
        ),
        ([{"text": "Half a", "finishReason": "length"}], {}, "REPLY_TRUNCATED"),
        ([{"text": None}], {}, "EMPTY_REPLY"),
    ],
)
async def test_an_agent_that_never_answers_fails_with_its_own_code(engine, replies, fields, code):
    engine.stub.script([says("", *replies)])
    run = await engine.drive(one_task(agent(**fields), maxCallRetries=0))
    assert (run.status, run.task("A").error.code) == ("error", code)


async def test_a_resume_in_the_middle_of_a_turn_repeats_no_finished_call(engine):
    both = {"toolCalls": [*calls_tool("memory_write", key="k", value=1)["toolCalls"], *WRITES["toolCalls"]]}
    engine.stub.script([says("", both, "Done")])
    run = await engine.drive(one_task(agent()))
    assert (run.status, len(run.of(e.ToolFinished))) == ("run.suspended", 1)
    run = await engine.resume(run, run.decision())
    assert (run.status, len(run.of(e.ToolStarted)), len(engine.prompts())) == ("ok", 2, 2)


@pytest.mark.parametrize(("decision", "starts", "told"), [("approve", 2, "a.txt"), ("reject", 1, "outcome is unknown")])
async def test_an_intent_with_no_result_is_never_run_again_unasked(engine, decision, starts, told):
    engine.stub.script([says("", "Done", when="tool_call_id"), says("", WRITES)])
    spec = one_task(agent(), approvals={"waiveTools": ["file_write"]})
    whole = await engine.drive(spec)
    run = await engine.drive(spec, whole.events[: whole.of(e.ToolStarted)[0].seq])
    assert (run.status, run.of(e.ApprovalRequested)[0].kind) == ("run.suspended", "recovery")
    run = await engine.resume(run, run.decision(decision))
    assert (run.status, len(run.of(e.ToolStarted))) == ("ok", starts)
    assert told in engine.prompts()[-1]


async def test_delegation_needs_no_free_slot_and_is_charged_to_the_callers_task(engine):
    engine.stub.script([says("worker", delegates("helper"), "Done"), says("helper", "Helped")])
    run = await engine.drive(one_task(agent(), agent("helper"), maxConcurrency=1))
    assert (run.status, engine.prompts()[1:]) == ("ok", ["Help, helper.", "Helped"])
    assert run.task("A").spend.tokens == run.state.spend.tokens == 450


@pytest.mark.parametrize(
    ("target", "depth", "reason"),
    [("worker", 3, "cycle"), ("helper", 3, "cycle"), ("third", 1, "depth"), ("x", 3, "no agent")],
)
async def test_delegation_refuses_cycles_depth_and_strangers(engine, target, depth, reason):
    engine.stub.script([says("worker", delegates("helper"), "Done"), says("helper", delegates(target), "Alone")])
    run = await engine.drive(one_task(agent(), agent("helper"), agent("third"), maxDelegationDepth=depth))
    assert run.status == "ok"
    assert reason in engine.prompts("helper")[1]


async def test_a_delegates_spending_counts_against_its_callers_budget(engine):
    busy = [calls_tool("memory_write", key=f"k{n}", value=n) for n in range(9)]
    engine.stub.script([says("worker", delegates("helper")), says("helper", *busy)])
    run = await engine.drive(one_task(agent(maxTokenBudget=400), agent("helper")))
    assert (run.task("A").error.code, len(engine.prompts())) == ("TOKEN_BUDGET_EXCEEDED", 3)


async def test_a_delegate_can_wait_for_approval_and_resume(engine):
    engine.stub.script([says("worker", delegates("helper"), "Done"), says("helper", WRITES, "Written")])
    run = await engine.drive(one_task(agent(), agent("helper")))
    run = await engine.resume(run, run.decision())
    assert (run.status, list(run.state.files), len(engine.prompts())) == ("ok", ["a.txt"], 4)


async def test_a_summary_replaces_old_turns_and_its_tokens_count(engine):
    turns = [calls_tool("memory_write", key=f"k{n}", value="x" * 400) for n in range(5)]
    engine.stub.script([says("summariser", "So far: keys."), says("worker", *turns, "Done")])
    strategy = {"type": "summarize", "maxTokens": 300, "summaryModel": "summariser"}
    run = await engine.drive(one_task(agent(contextStrategy=strategy)))
    assert "So far: keys." in json.dumps(engine.stub.calls()[-1]["request"]["messages"])
    assert run.state.spend.tokens == 150 * len(engine.prompts())


async def test_an_agents_history_comes_before_its_task(engine):
    history = [
        {"role": "user", "content": "Ping"},
        {"role": "assistant", "content": [{"type": "text", "text": "Pong"}]},
    ]
    await engine.drive(one_task(agent(systemPrompt="Be brief.", history=history)))
    assert [m["content"] for m in engine.stub.calls()[0]["request"]["messages"][:3]] == ["Be brief.", "Ping", "Pong"]
