"""MCP servers, external agents and providers that are odd, slow or gone."""

import asyncio
import json
import sys

import pytest

from runs.engine import events as e
from runs.engine.schemas import argument_faults
from teams.llm.provider import ProviderSpec
from teams.tools.connector import ConnectorSpec
from teams.tools.probe import probe
from tests.support.engine import CANCEL, calls_tool, says, spec_of
from tests.support.programs import need
from tests.support.teams import task
from tests.support.waiting import eventually
from tests.support.wire_server import Answer, WireServer
from tests.teams.llm.chunks import reply

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
PAIR = {"type": "array", "items": [{"type": "number"}, {"type": "number"}]}
SERVER = """
import json, os, sys
if os.path.exists(sys.argv[1]):
    sys.exit("Down for maintenance")
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "map", "version": "1"}},
    "tools/list": {"tools": [{"name": "locate", "inputSchema": json.loads(sys.argv[2])}]},
    "tools/call": {"content": [{"type": "text", "text": "Oslo"}]},
}
for request in filter(lambda each: "id" in each, map(json.loads, sys.stdin)):
    result = results.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize(
    ("draft", "schema", "value", "fits"),
    [
        (DRAFT_7, PAIR, [1, 2], True),
        (DRAFT_7, PAIR, [1, "north"], False),
        (DRAFT_4, {"minimum": 0, "exclusiveMinimum": True}, 0.5, True),
        (DRAFT_4, {"minimum": 0, "exclusiveMinimum": True}, 0, False),
        ("", PAIR, [1, 2], True),
        ("", {"type": "object", "required": True}, {}, True),
        ("", {"type": "any"}, 1, True),
        ("", {"pattern": "^[^]*$"}, "JavaScript's pattern", True),
        ("", {"pattern": "^(a|aa)+$"}, "a" * 80 + "!", False),
    ],
)
def test_arguments_are_checked_by_their_schemas_own_draft_or_left_to_the_server(draft, schema, value, fits):
    assert (argument_faults({"$schema": draft, "properties": {"at": schema}}, {"at": value}) == []) is fits


async def test_a_resume_needs_no_server_for_an_agent_that_had_answered(engine, tmp_path):
    schema = {"$schema": DRAFT_7, "type": "object", "properties": {"at": PAIR}}
    command = {"command": sys.executable, "args": ["-c", SERVER, str(tmp_path / "down"), json.dumps(schema)]}
    engine.connectors["map"] = connector = ConnectorSpec.parse({"name": "map", "kind": "mcp-stdio", **command})
    connector.tools = (await probe(connector, [])).tools
    verdict = {"accept": True, "critique": ""}
    engine.stub.script([says("guide", calls_tool("map_locate", at=[60, 11]), "Oslo."), says("judge", verdict)])
    agents = [{"name": "guide", "tools": ["map_locate"]}, "judge"]
    tasks = [task("Find", assignee="guide", verify={"judges": ["judge"]})]
    first = await engine.drive(spec_of(tasks, agents, {"approvals": {"waiveTools": ["map_locate"]}}))
    assert [each.result.output for each in first.of(e.ToolFinished)] == ["Oslo"]

    (tmp_path / "down").touch()
    answered = first.events.index(first.of(e.AgentFinished)[0]) + 1
    resumed = await engine.drive(first.run.spec, first.events[:answered])
    assert (resumed.status, resumed.task("Find").output) == ("ok", "Oslo.")
    assert engine.models_called().count("guide") == 2


async def test_an_external_agent_that_is_cancelled_keeps_its_files_and_its_cost_is_unknown(engine, tmp_path):
    command = {"command": "sh", "args": ["-c", "echo draft > out.txt; sleep 300"]}
    engine.connectors["coder"] = ConnectorSpec.parse({"name": "coder", "kind": "process", **command})
    spec = spec_of([task("Code")], [{"name": "coder", "backend": {"connector": "coder"}}])
    cancels = []

    async def cancel_once_written(driven):
        await asyncio.to_thread(eventually, lambda: list(tmp_path.glob("*/out.txt")))
        driven.run.receive(CANCEL.model_copy())

    def on_event(driven, event):
        if isinstance(event, e.ToolStarted):
            cancels.append(asyncio.create_task(cancel_once_written(driven)))

    run = await engine.drive(spec, on_event=on_event)
    assert (run.status, list(run.state.files), run.state.spend.cost) == ("cancelled", ["out.txt"], None)


async def test_running_out_of_time_in_a_tool_is_retried_like_any_timeout(engine):
    need("bwrap")
    engine.stub.script([says("coder", calls_tool("bash", command="sleep 300"))])
    agents = [{"name": "coder", "tools": ["bash"], "timeoutMs": 1500}]
    tasks = [task("Code", maxRetries=1, retryDelayMs=0)]
    run = await engine.drive(spec_of(tasks, agents, {"approvals": {"waiveTools": ["bash"]}}))
    assert (run.ending.error.code, len(run.of(e.TaskRetried))) == ("AGENT_TIMEOUT", 1)


async def test_a_fallback_provider_is_sent_no_signature_even_of_a_turn_that_was_shortened(engine):
    def turn(number):
        call = {
            "index": 0,
            "id": f"c{number}",
            "function": {"name": "memory_read", "arguments": f'{{"key": "{number}"}}'},
        }
        signed = [{"type": "reasoning.encrypted", "data": "signature"}]
        return reply({"content": str(number) * 5000, "reasoning_details": signed, "tool_calls": [call]})

    compact = {"type": "compact", "maxTokens": 100, "preserveRecentTurns": 1}
    route = {"provider": "openai", "model": "first", "fallback": [{"provider": "backup", "model": "second"}]}
    agents = [{"name": "clerk", "tools": ["memory_read"], "contextStrategy": compact}]
    spec = spec_of([task("Read")], agents, {"modelRouting": [{"match": {}, "route": route}]}, {"sharedMemory": True})
    with WireServer() as wire:
        engine.providers["openai"] = ProviderSpec.parse({"name": "openai", "baseURL": wire.url})
        wire.script(turn(1), turn(2), Answer(status=500))
        assert (await engine.drive(spec)).status == "ok"
    own, other = (
        [message for message in request["messages"] if message["role"] == "assistant"]
        for request in (wire.received[-1].body, engine.stub.calls()[-1]["request"])
    )
    assert [("reasoning_details" in each, len(each["content"]) < 5000) for each in own] == [(True, True), (True, False)]
    assert [each["content"] for each in other] == [each["content"] for each in own]
    assert "signature" not in json.dumps(other)
