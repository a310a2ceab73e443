import asyncio
import binascii
import gzip
import json
import struct
import subprocess
import sys

import pytest

from teams.llm.messages import assistant_message
from teams.llm.types import Usage
from teams.policies import EgressPolicy
from teams.spec import AgentSpec
from tests.support import anthropic_stub as anthropic
from tests.support.programs import ROOT
from tests.support.wire_server import Answer, event_stream, json_answer
from tests.teams.llm.chunks import reply, tool

pytestmark = pytest.mark.filterwarnings("ignore:.*(`ReadOnly` qualifier|attribute on the instance is deprecated)")

HELLO = {"role": "user", "content": "Hello"}
HALF = anthropic.events(anthropic.text("Half of it"))[:-3]
OFFLINE = [EgressPolicy(mode="offline")]
BEDROCK = {"vendor": "bedrock", "region": "us-east-1"}


@pytest.fixture
def call(call, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    call.settings |= {"kind": "litellm", "vendor": "anthropic"}
    call.model = anthropic.MODEL
    return call


async def next_turn(call, answer, **request):
    results = [{"role": "tool", "tool_call_id": each.id, "content": "Found"} for each in answer.tool_calls]
    said = assistant_message(answer, AgentSpec(name="a"), same_provider=True)
    return await call(messages=[HELLO, said, *results], **request)


async def test_a_reply_streams_in_with_its_cached_tokens(call, wire):
    wire.script(
        anthropic.message(anthropic.text("Good day"), cache_read_input_tokens=900, cache_creation_input_tokens=5)
    )
    answer, usage = await call(egress=OFFLINE)
    assert (answer.text, call.deltas) == ("Good day", [("text", "Good"), ("text", " day")])
    assert usage == Usage(input_tokens=1005, output_tokens=50, cached_tokens=900, cache_write_tokens=5)
    assert (wire.received[0].path, wire.received[0].headers["x-api-key"]) == ("/v1/messages", call.key)


async def test_a_compressed_reply_is_read(call, wire):
    plain = anthropic.message(anthropic.text("Good day"))
    wire.script(Answer(gzip.compress(plain.body), headers=plain.headers | {"content-encoding": "gzip"}))
    assert (await call())[0].text == "Good day"


async def test_missing_usage_is_marked_as_estimated(call, wire):
    wire.script(anthropic.message(anthropic.text("Good day"), input_tokens=0, output_tokens=0))
    assert (await call())[1] == Usage(input_tokens=3, output_tokens=2, estimated=True)


async def test_signed_thinking_and_tool_calls_go_back_as_they_came(call, wire):
    blocks = [anthropic.thinking("Let me look", "signed"), anthropic.redacted_thinking("sealed")]
    wire.script(anthropic.message(*blocks, anthropic.tool_use("toolu_1", "find", {"q": "x"})))
    request = {"sampling": AgentSpec(name="a", thinking={"budgetTokens": 2000}), "tools": [tool("find")]}
    answer, _ = await call(**request)
    await next_turn(call, answer, **request)
    assert answer.reasoning == "Let me look"
    assert wire.received[1].body["thinking"] == {"type": "enabled", "budget_tokens": 2000}
    assert wire.received[1].body["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "Let me look", "signature": "signed"},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "tool_use", "id": "toolu_1", "name": "find", "input": {"q": "x"}},
    ]


async def test_sampling_is_mapped_and_what_the_service_lacks_is_left_out(call, wire):
    wire.script(anthropic.message(anthropic.text("Hi")))
    fields = {"temperature": 0.5, "top_k": 3, "max_tokens": 99}
    agent = AgentSpec(name="a", **fields, min_p=0.1, frequency_penalty=1, parallel_tool_calls=False)
    await call(sampling=agent, tools=[tool("find")])
    body = wire.received[0].body
    assert body.keys() == {*fields, "model", "messages", "stream", "tools", "tool_choice"}
    assert ({name: body[name] for name in fields}, body["tool_choice"]["disable_parallel_tool_use"]) == (fields, True)


async def test_a_schema_is_asked_for(call, wire):
    wire.script(anthropic.message(anthropic.text('{"n": 1}')))
    answer, _ = await call(response_schema={"type": "object", "properties": {"apples": {"type": "integer"}}})
    assert (answer.text, "apples" in json.dumps(wire.received[0].body)) == ('{"n": 1}', True)


async def test_an_agent_cannot_send_the_key_elsewhere_by_its_model_or_extra_fields(call, wire, elsewhere):
    wire.script(anthropic.message(anthropic.text("Hi")))
    call.model = "openai/gpt-4o"
    await call(sampling=AgentSpec(name="a", extra_body={"api_base": elsewhere.url, "base_url": elsewhere.url}))
    assert (wire.received[0].body["model"], elsewhere.received) == ("openai/gpt-4o", [])


async def test_a_whole_json_answer_is_read_without_a_second_request(call, wire):
    whole = {"type": "message", "content": [{"type": "text", "text": "Hi"}], "stop_reason": "max_tokens"}
    wire.script(json_answer(whole | {"model": "m", "usage": {"input_tokens": 7, "output_tokens": 2}}))
    answer, usage = await call()
    assert (answer.text, answer.truncated, usage.input_tokens, len(wire.received)) == ("Hi", True, 7, 1)


@pytest.mark.parametrize(
    ("answer", "code", "retryable", "words"),
    [
        (anthropic.error(401, "authentication_error", "sk-test-0123456789?"), "PROVIDER_AUTH_FAILED", False, "[key]?"),
        (anthropic.error(529, "overloaded_error", "Overloaded"), "PROVIDER_ERROR", True, "529: Overloaded"),
        (anthropic.error(200, "api_error", "Odd"), "PROVIDER_ERROR", True, "Odd"),
        (anthropic.error(400, "invalid", "prompt is too long"), "CONTEXT_LENGTH_EXCEEDED", False, "too long"),
        (anthropic.error(400, "invalid", "Your credit balance is too low"), "PROVIDER_QUOTA_EXCEEDED", False, "credit"),
        (anthropic.stream(HALF), "STREAM_INTERRUPTED", True, "halfway"),
        (anthropic.stream([*HALF, anthropic.error_event("overloaded_error", "Busy")]), "PROVIDER_ERROR", True, "Busy"),
        (anthropic.message(), "EMPTY_REPLY", True, "empty"),
        (anthropic.message(anthropic.text("No"), stop="refusal"), "MODEL_REFUSED", False, "declined"),
    ],
)
async def test_a_failure_is_sorted_as_on_the_other_transport(call, wire, answer, code, retryable, words):
    wire.script(answer)
    failure = await call.failure()
    assert (failure.code, failure.retryable, len(wire.received)) == (code, retryable, 1)
    assert words in failure.message


async def test_retry_after_is_passed_on(call, wire):
    wire.script(anthropic.error(429, "rate_limit_error", "Slow down", **{"retry-after": "2"}))
    assert ((await call.failure()).retry_after_ms, len(wire.received)) == (2000, 1)


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({"vendor": "anthropic"}, anthropic.MODEL),
        ({"vendor": "gemini"}, "gemini-2.5-flash"),
        ({"vendor": "azure"}, "gpt-4o"),
        ({"vendor": "azure"}, "responses/gpt-5"),
        (BEDROCK, "amazon.nova-pro-v1:0"),
        ({"vendor": "cohere_chat"}, "command-r"),
        ({"vendor": "cerebras"}, "small"),
    ],
)
async def test_no_route_follows_a_redirect_or_uses_a_key_from_the_environment(
    call, wire, elsewhere, monkeypatch, settings, model
):
    for name in ("ANTHROPIC", "GEMINI", "AZURE", "AZURE_OPENAI", "OPENAI", "COHERE", "CEREBRAS"):
        monkeypatch.setenv(f"{name}_API_KEY", "ambient")
    for name in ("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_AD_TOKEN", "AZURE_AD_TOKEN"):
        monkeypatch.setenv(name, "ambient")
    call.settings |= {**settings, "apiKey": ""}
    call.model = model
    wire.script(Answer(status=307, headers={"location": elsewhere.url}))
    assert ((await call.failure()).code, len(wire.received), elsewhere.received) == ("PROVIDER_REDIRECTED", 1, [])
    assert "ambient" not in str(wire.received[0])


async def test_egress_is_refused_before_any_request(call, wire, elsewhere):
    only_elsewhere = [EgressPolicy(mode="allowlist", allowed_origins=[elsewhere.url])]
    assert (await call.failure(egress=only_elsewhere)).code == "EGRESS_POLICY_DENIED"
    call.settings["vendor"] = "cohere_chat"
    assert (await call.failure(egress=OFFLINE)).code == "EGRESS_POLICY_UNSUPPORTED"
    call.settings |= {"vendor": "no_such_service", "baseURL": None}
    assert (await call.failure(egress=OFFLINE)).code == "EGRESS_POLICY_TARGET_UNRESOLVED"
    assert wire.received == []


async def test_cancelling_a_call_hangs_up(call, wire):
    wire.script(anthropic.stream(HALF, hold=True))
    await call.cancel_midway()
    assert await asyncio.to_thread(wire.hung_up.wait, 30)


def gemini(*parts, **fields):
    counts = {"promptTokenCount": 10, "candidatesTokenCount": 5, "thoughtsTokenCount": 7, "totalTokenCount": 22}
    return event_stream(
        {"candidates": [{"content": {"role": "model", "parts": parts}, **fields}], "usageMetadata": counts}
    )


async def test_geminis_thought_signature_goes_back_with_its_call(call, wire):
    call.settings["vendor"], call.model = "gemini", "gemini-3.5-flash"
    signed = {"functionCall": {"name": "find", "args": {"q": "x"}}, "thoughtSignature": "c2lnbmVk"}
    wire.script(gemini(signed, finishReason="STOP"))
    answer, usage = await call(tools=[tool("find")])
    await next_turn(call, answer, tools=[tool("find")])
    assert wire.received[1].body["contents"][1]["parts"][0]["thoughtSignature"] == "c2lnbmVk"
    assert (usage.input_tokens, usage.output_tokens) == (10, 12)


async def test_half_of_a_gemini_reply_is_not_a_result(call, wire):
    call.settings["vendor"], call.model = "gemini", "gemini-3.5-flash"
    wire.script(gemini({"text": "Half"}))
    assert (await call.failure()).code == "STREAM_INTERRUPTED"


@pytest.mark.parametrize(
    ("version", "path"),
    [
        (None, "/openai/v1/chat/completions"),
        ("2024-10-21", "/openai/deployments/mine/chat/completions?api-version=2024"),
    ],
)
async def test_azure_is_called_by_deployment(call, wire, version, path):
    call.settings |= {"vendor": "azure", "apiVersion": version}
    call.model = "mine"
    wire.script(reply("Hi"))
    answer, usage = await call(egress=OFFLINE)
    assert (answer.text, usage.input_tokens, wire.received[0].path.startswith(path)) == ("Hi", 100, True)


def aws_event(kind, payload):
    fields = {":message-type": "event", ":event-type": kind}
    headers = b"".join(
        bytes([len(n)]) + n.encode() + struct.pack(">BH", 7, len(v)) + v.encode() for n, v in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame = prelude + struct.pack(">I", binascii.crc32(prelude)) + headers + body
    return frame + struct.pack(">I", binascii.crc32(frame))


@pytest.mark.parametrize(
    ("settings", "authorization"),
    [
        ({}, "Bearer sk-test"),
        ({"accessKeyId": "AKIAGIVEN"}, "AWS4-HMAC-SHA256 Credential=AKIAGIVEN/"),
        ({"apiKey": "", "awsCredentialChain": True}, "AWS4-HMAC-SHA256 Credential=AKIAAMBIENT/"),
    ],
)
async def test_bedrock_signs_with_the_credentials_that_the_admin_chose(
    call, wire, monkeypatch, settings, authorization
):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "AKIAAMBIENT")
    call.settings |= BEDROCK | settings
    call.model = "amazon.nova-pro-v1:0"
    events = [
        aws_event("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "Hi"}}),
        aws_event("messageStop", {"stopReason": "end_turn"}),
        aws_event("metadata", {"usage": {"inputTokens": 9, "outputTokens": 2, "totalTokens": 11}, "metrics": {}}),
    ]
    wire.script(Answer(b"".join(events), 200, {"content-type": "application/vnd.amazon.eventstream"}))
    answer, usage = await call()
    headers = wire.received[0].headers
    assert (answer.text, usage) == ("Hi", Usage(input_tokens=9, output_tokens=2))
    assert headers["authorization"].startswith(authorization)
    assert ("x-amz-security-token" in headers) == ("awsCredentialChain" in settings)


IMPORT_WATCH = """
import asyncio, sys, threading
from teams.llm.client import call_model
from teams.llm.litellm_loader import load_litellm
from teams.llm.prices import load_prices

def watch(event, args):
    if event == "import" and args[0] == "litellm._logging":
        print("loop" if threading.current_thread() is threading.main_thread() else "thread")
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("network")
        raise OSError("No network")

async def main():
    given_up = asyncio.create_task(load_litellm())
    await asyncio.sleep(0)
    given_up.cancel()
    await load_litellm()

load_prices()
print("litellm" in sys.modules)
sys.addaudithook(watch)
asyncio.run(main())
"""


def test_litellm_is_imported_on_first_use_off_the_loop_and_without_the_network():
    result = subprocess.run([sys.executable, "-c", IMPORT_WATCH], cwd=ROOT, capture_output=True, text=True)
    assert (result.stdout.split(), result.returncode) == (["False", "thread"], 0), result.stderr
