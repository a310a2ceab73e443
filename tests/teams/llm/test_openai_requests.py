import asyncio

import pytest

from teams.llm.client import provider_slot
from teams.llm.presets import PRESETS
from teams.llm.provider import ProviderSpec
from teams.spec import AgentSpec, Speaker
from tests.teams.llm.chunks import reply, tool

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
ASKS_FOR_JSON = [{"role": "user", "content": "Answer in JSON."}]


@pytest.fixture
def sent(call, wire):
    async def send(**request):
        wire.script(reply("Hi"))
        await call(**request)
        body = wire.received[-1].body
        return {name: body[name] for name in body.keys() - {"model", "messages", "stream"}}

    return send


async def test_a_plain_request_holds_nothing_that_was_not_asked_for(sent):
    assert await sent(sampling=Speaker(parallel_tool_calls=True)) == {"stream_options": {"include_usage": True}}


async def test_every_sampling_field_is_sent_and_extra_fields_win(call, sent):
    fields = {"temperature": 0, "top_p": 0.9, "top_k": 40, "min_p": 0.1, "frequency_penalty": 1, "presence_penalty": -1}
    fields |= {"max_tokens": 99, "parallel_tool_calls": False}
    call.settings |= {"streamOptions": False, "extraBody": {"seed": 1, "user": "omaweb"}}
    body = await sent(sampling=Speaker(**fields, extra_body={"seed": 2}), tools=[tool("find")])
    assert body == {**fields, "tools": [tool("find")], "seed": 2, "user": "omaweb"}


async def test_a_schema_is_asked_for_unless_it_would_stop_tool_calls_or_be_refused(call, sent):
    assert (await sent(response_schema=SCHEMA))["response_format"]["json_schema"]["schema"] == SCHEMA
    assert "response_format" not in await sent(response_schema=SCHEMA, tools=[tool("find")])
    assert "response_format" not in await sent(response_schema={"type": "array"})
    call.settings["responseFormat"] = "json_object"
    assert "response_format" not in await sent(response_schema=SCHEMA)


async def test_a_server_that_refuses_parameters_is_sent_none_of_them(call, sent):
    call.settings |= {"responseFormat": "none", "streamOptions": False, "maxTokensField": "none"}
    call.settings["thinkingField"] = "none"
    assert await sent(sampling=AgentSpec(name="a", max_tokens=9, thinking={}), response_schema=SCHEMA) == {}


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("openai", {"max_completion_tokens": 9, "max_tokens": None, "reasoning_effort": "low"}),
        ("deepseek", {"response_format": {"type": "json_object"}, "thinking": {"type": "enabled"}, "max_tokens": 9}),
        ("qwen", {"response_format": {"type": "json_object"}, "enable_thinking": True, "thinking_budget": 2000}),
        ("minimax", {"response_format": None, "reasoning_effort": None}),
        ("mistral", {"stream_options": None, "max_tokens": 9}),
        ("openrouter", {"reasoning": {"max_tokens": 2000}}),
        ("llama.cpp", {"chat_template_kwargs": {"enable_thinking": True}}),
    ],
)
async def test_a_preset_speaks_its_services_dialect(call, sent, preset, expected):
    call.settings = PRESETS[preset].settings.to_json() | call.settings
    agent = AgentSpec(name="a", max_tokens=9, thinking={"budgetTokens": 2000})
    body = await sent(sampling=agent, response_schema=SCHEMA, messages=ASKS_FOR_JSON)
    assert {name: body.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("field", "thinking", "expected"),
    [
        ("reasoning_effort", {"effort": "max"}, {"reasoning_effort": "high"}),
        ("reasoning_effort", {"enabled": False}, {}),
        ("reasoning", {"effort": "low"}, {"reasoning": {"effort": "low"}}),
        ("reasoning", {"enabled": False}, {"reasoning": {"enabled": False}}),
        ("thinking", {"effort": "max"}, {"thinking": {"type": "enabled"}, "reasoning_effort": "max"}),
        ("thinking", {"enabled": False}, {"thinking": {"type": "disabled"}}),
        ("enable_thinking", {"enabled": False, "budgetTokens": 9}, {"enable_thinking": False}),
        ("chat_template_kwargs", {"enabled": False}, {"chat_template_kwargs": {"enable_thinking": False}}),
    ],
)
async def test_thinking_is_switched_the_way_the_provider_says(call, sent, field, thinking, expected):
    call.settings |= {"thinkingField": field, "streamOptions": False}
    assert await sent(sampling=AgentSpec(name="a", thinking=thinking)) == expected


@pytest.mark.parametrize(("limit", "most"), [(2, 2), (None, 6)])
async def test_a_providers_limit_is_shared_by_everyone_who_calls_it(limit, most):
    inside, peak = 0, 0

    async def use():
        nonlocal inside, peak
        async with provider_slot(ProviderSpec(name="shared", kind="demo", max_concurrency=limit)):
            inside += 1
            peak = max(peak, inside)
            await asyncio.sleep(0)
            inside -= 1

    await asyncio.gather(*(use() for _ in range(6)))
    assert peak == most
