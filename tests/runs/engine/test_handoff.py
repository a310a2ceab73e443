import json

import pytest

from runs.engine import events as e
from tests.support.engine import calls_tool, says, spec_of
from tests.support.teams import task

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
COUNTER = [{"name": "counter", "outputSchema": SCHEMA}, "reader"]
TALKERS = [
    {"name": "scout", "tools": ["memory_write", "send_message"]},
    {"name": "reader", "tools": ["memory_read", "memory_write"]},
]


def pair(payload):
    return [task("A", assignee="counter"), task("B", "A", assignee="reader", dependencyPayload=payload)]


@pytest.mark.parametrize(
    ("scope", "shared", "sees_all"), [("dependencies", True, False), ("all", True, True), ("all", False, False)]
)
async def test_a_task_sees_only_its_direct_dependencies_unless_its_scope_is_all(engine, scope, shared, sees_all):
    engine.stub.script([says("", "first " * 99 + "end", "second", "third")])
    tasks = [task("A"), task("B", "A"), task("C", "B", memoryScope=scope)]
    await engine.drive(spec_of(tasks, team_fields={"sharedMemory": shared}))
    assert engine.prompts()[2].count("second") == 1
    assert ("first end" in engine.prompts()[2]) == sees_all


@pytest.mark.parametrize(
    ("payload", "prose", "data"), [("output", True, False), ("structured", False, True), ("both", True, True)]
)
async def test_the_three_payloads(engine, payload, prose, data):
    engine.stub.script([says("counter", 'Counted: {"z": 1, "n": 2}')])
    await engine.drive(spec_of(pair(payload), COUNTER))
    [prompt] = engine.prompts("reader")
    assert ("Counted" in prompt, '{"n":2,"z":1}' in prompt) == (prose, data)


@pytest.mark.parametrize(
    ("agents", "code"),
    [(["counter", "reader"], "DEPENDENCY_STRUCTURED_RESULT_MISSING"), (COUNTER, "DEPENDENCY_PAYLOAD_TOO_LARGE")],
)
async def test_a_missing_or_huge_structured_value_fails_the_consumer(engine, agents, code):
    engine.stub.script([says("counter", {"n": 1, "padding": "é" * 33_000})])
    run = await engine.drive(spec_of(pair("both"), agents))
    assert (run.task("B").error.code, engine.models_called()) == (code, ["counter"])


@pytest.mark.parametrize(("second", "value"), [('<think>{"n":1}</think>{"n":2}', {"n": 2}), ("No.", None)])
async def test_an_output_schema_gets_one_corrective_turn(engine, second, value):
    engine.stub.script([says("counter", {"n": "two"}, second)])
    run = await engine.drive(spec_of([task("A", assignee="counter", maxRetries=3)], COUNTER))
    assert (run.ending.structured, len(engine.prompts())) == (value, 2)
    assert "integer" in engine.prompts()[1]
    assert value or run.task("A").error.code == "STRUCTURED_OUTPUT_VALIDATION_FAILED"


async def test_an_agent_writes_its_own_namespace_and_reads_any(engine):
    engine.stub.script(
        [
            says("scout", calls_tool("memory_write", key="lead", value={"city": "Oslo"}), "Found"),
            says(
                "reader",
                calls_tool("memory_write", key="scout/lead", value=0),
                calls_tool("memory_read", key="scout/lead"),
                "Ok",
            ),
        ]
    )
    run = await engine.drive(spec_of([task("A", assignee="scout"), task("B", "A", assignee="reader")], TALKERS))
    refused, read = engine.prompts("reader")[1:]
    assert refused.startswith("Error")
    assert json.loads(read) == {"city": "Oslo"}
    assert run.state.memory["scout/task:a:result"] == "Found"


async def test_a_message_reaches_its_recipients_later_tasks(engine):
    engine.stub.script([says("scout", calls_tool("send_message", to="Reader", content="Mind the gap"), "Sent")])
    tasks = [task("A", assignee="scout"), task("B", "A", assignee="reader"), task("C", "B", assignee="scout")]
    await engine.drive(spec_of(tasks, TALKERS))
    assert "From scout: Mind the gap" in engine.prompts("reader")[0]
    assert "Mind the gap" not in engine.prompts("scout")[-1]


async def test_a_turn_stores_only_its_new_messages(engine):
    engine.stub.script([says("scout", *(calls_tool("memory_write", key=f"k{n}", value=n) for n in range(6)), "Done")])
    run = await engine.drive(spec_of([task("A", assignee="scout")], TALKERS))
    assert [len(event.messages) for event in run.of(e.ModelStarted)] == [1] + [3] * 6
