import time
from email.utils import formatdate

import pytest

from teams.policies import EgressPolicy
from tests.support.wire_server import Answer, WireServer, event_stream, json_answer
from tests.teams.llm.chunks import DONE, chunk, reply


def error(status, message="It went wrong", headers=None, **fields):
    return json_answer({"error": {"message": message, **fields}}, status, **headers or {})


@pytest.mark.parametrize(
    ("answer", "code", "retryable", "words"),
    [
        *((error(status), "PROVIDER_ERROR", True, "It went wrong") for status in (200, 408, 409, 500, 503, 529)),
        (error(429), "PROVIDER_RATE_LIMITED", True, "429"),
        (error(429, "Too many tokens per minute"), "PROVIDER_RATE_LIMITED", True, "per minute"),
        (error(429, code="insufficient_quota"), "PROVIDER_QUOTA_EXCEEDED", False, "Add credit"),
        (error(402), "PROVIDER_QUOTA_EXCEEDED", False, "Add credit"),
        (error(401, "Bad key sk-test-0123456789"), "PROVIDER_AUTH_FAILED", False, "Bad key [key]"),
        (error(403), "PROVIDER_AUTH_FAILED", False, "check its key"),
        (error(404), "MODEL_NOT_FOUND", False, "model's name"),
        (error(400), "PROVIDER_REJECTED_REQUEST", False, "It went wrong"),
        (error(422, "Extra input: stream_options"), "PROVIDER_REJECTED_REQUEST", False, "streamOptions setting"),
        (error(400, "response_format is unavailable"), "PROVIDER_REJECTED_REQUEST", False, "responseFormat setting"),
        (error(400, "Unsupported: max_tokens"), "PROVIDER_REJECTED_REQUEST", False, "maxTokensField setting"),
        (Answer(b"<h1>Bad gateway</h1>", 502), "PROVIDER_ERROR", True, "Bad gateway"),
        (Answer(b"<h1>Welcome</h1>"), "PROVIDER_ERROR", True, "Check its URL"),
        (json_answer({"choices": None, "base_resp": {"status_msg": "busy"}}), "PROVIDER_ERROR", True, "busy"),
        (json_answer({"choices": []}), "PROVIDER_ERROR", True, "no choices"),
        (json_answer({"choices": [None]}), "PROVIDER_ERROR", True, "cannot use"),
        (json_answer([1]), "PROVIDER_ERROR", True, "cannot use"),
        (reply({"content": 7}), "PROVIDER_ERROR", True, "cannot use"),
        (reply({"tool_calls": [{"function": {"name": 7}}]}), "PROVIDER_ERROR", True, "cannot use"),
        (event_stream(DONE), "PROVIDER_ERROR", True, "no choices"),
        (event_stream(chunk("Half"), {"error": "Overloaded"}), "PROVIDER_ERROR", True, "Overloaded"),
        (event_stream("event: error\ndata: Overloaded"), "PROVIDER_ERROR", True, "Overloaded"),
        (reply("Half", finish="error"), "PROVIDER_ERROR", True, "gave up"),
        (reply("Half", finish="content_filter"), "MODEL_REFUSED", False, "content filter"),
        (reply({"refusal": "I cannot help."}), "MODEL_REFUSED", False, "I cannot help."),
        (event_stream(chunk("Half")), "STREAM_INTERRUPTED", True, "halfway"),
    ],
)
async def test_a_failure_has_a_code_and_says_what_happened_after_exactly_one_try(
    call, wire, answer, code, retryable, words
):
    wire.script(answer)
    failure = await call.failure()
    assert (failure.code, failure.retryable, len(wire.received)) == (code, retryable, 1)
    assert words in failure.message


@pytest.mark.parametrize(
    "answer",
    [
        error(400, code="context_length_exceeded"),
        error(400, "This model's maximum context length is 8192 tokens"),
        error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        error(400, "The input token count (2000000) exceeds the maximum number of tokens allowed"),
        error(400, "Input is too long for requested model."),
        error(400, "Range of input length should be [1, 30720]"),
        error(400, "Your request exceeded model token limit: 131072"),
        error(500, "the request exceeds the available context size", type="exceed_context_size_error"),
        error(200, "maximum context length is 4096"),
        Answer(b"Request Entity Too Large", 413),
    ],
)
async def test_each_way_of_saying_that_the_prompt_is_too_long_has_one_code(call, wire, answer):
    wire.script(answer)
    failure = await call.failure()
    assert (failure.code, failure.retryable) == ("CONTEXT_LENGTH_EXCEEDED", False)


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after": "2"}, 2000),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1500),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "inf"}, None),
        ({}, None),
    ],
)
async def test_retry_after_is_passed_on(call, wire, headers, wait):
    wire.script(error(429, headers=headers))
    assert (await call.failure()).retry_after_ms == wait


async def test_geminis_wait_is_read_from_the_body(call, wire):
    wire.script(error(429, details=[{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "45.5s"}]))
    assert (await call.failure()).retry_after_ms == 45_500


async def test_retry_after_may_be_a_date(call, wire):
    wire.script(error(503, headers={"retry-after": formatdate(time.time() + 3600, usegmt=True)}))
    assert 3_500_000 < (await call.failure()).retry_after_ms <= 3_600_000


@pytest.mark.parametrize("delta", [{"content": None}, " \n", "<think>never closed", {"reasoning_content": "Hm"}])
async def test_a_reply_with_no_answer_is_retryable_and_still_charged(call, wire, delta):
    wire.script(reply(delta))
    failure = await call.failure()
    assert (failure.code, failure.retryable, failure.usage.input_tokens) == ("EMPTY_REPLY", True, 100)


async def test_a_dropped_connection_is_retryable_and_the_half_is_charged(call, wire):
    half = event_stream(chunk("x" * 40))
    wire.script(Answer(half.body, 200, {**half.headers, "content-length": 9999, "connection": "close"}))
    failure = await call.failure()
    assert (failure.code, failure.retryable) == ("STREAM_INTERRUPTED", True)
    assert (failure.usage.output_tokens, failure.usage.estimated) == (10, True)


async def test_a_server_that_is_down_is_retryable_and_costs_nothing(call):
    with WireServer() as gone:
        call.settings["baseURL"] = gone.url
    failure = await call.failure()
    assert (failure.code, failure.retryable, failure.usage) == ("PROVIDER_UNREACHABLE", True, None)
    assert "SSLContext" not in failure.message


async def test_a_host_name_with_a_doubled_dot_is_unreachable_rather_than_a_crash(call):
    call.settings["baseURL"] = "http://models..localhost/v1"
    assert (await call.failure()).code == "PROVIDER_UNREACHABLE"


async def test_a_kept_connection_that_the_server_has_closed_is_replaced_once(call, wire):
    wire.script(reply("One"), None, reply("Two"), None)
    assert [(await call())[0].text for _ in range(2)] == ["One", "Two"]
    assert ((await call.failure()).code, len(wire.received)) == ("PROVIDER_UNREACHABLE", 5)


async def test_a_proxy_that_words_its_status_in_latin_1_is_tried_again(call, wire):
    wire.script(Answer(status=503, reason="Problème"))
    assert (await call.failure()).retryable


async def test_no_redirect_is_followed(call, wire, elsewhere):
    wire.script(Answer(status=307, headers={"location": elsewhere.url}))
    failure = await call.failure()
    assert (failure.code, failure.retryable, elsewhere.received) == ("PROVIDER_REDIRECTED", False, [])


async def test_every_egress_policy_must_allow_the_provider(call, wire, elsewhere):
    wire.script(reply("Hi"))
    here, there = (EgressPolicy(mode="allowlist", allowed_origins=[server.url]) for server in (wire, elsewhere))
    failure = await call.failure(egress=[here, there])
    assert (failure.code, failure.retryable, wire.received) == ("EGRESS_POLICY_DENIED", False, [])
    assert (await call(egress=[here, EgressPolicy(mode="offline")]))[0].text == "Hi"
