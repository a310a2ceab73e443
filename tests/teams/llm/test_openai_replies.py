import asyncio
import threading

import pytest

from teams.llm.messages import assistant_message
from teams.llm.types import Usage
from teams.spec import Speaker
from tests.support.wire_server import Answer, event_stream, json_answer
from tests.teams.llm.chunks import DONE, USAGE, chunk, reply, tool


async def test_a_reply_streams_in_and_its_usage_is_read_from_a_last_chunk_with_no_choices(call, wire):
    wire.script(reply({"role": "assistant"}, "Good ", "morning"))
    answer, usage = await call()
    assert call.deltas == [("text", "Good "), ("text", "morning")]
    assert (answer.text, answer.truncated) == ("Good morning", False)
    assert usage == Usage(input_tokens=100, output_tokens=50)
    assert wire.received[0].path == "/chat/completions"
    assert wire.received[0].headers["authorization"] == f"Bearer {call.key}"


@pytest.mark.parametrize("counts", [None, {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": "many"}])
async def test_missing_usage_is_estimated_and_marked(call, wire, counts):
    wire.script(reply("x" * 41, usage=counts))
    _, usage = await call(messages=[{"role": "user", "content": "y" * 400}])
    assert usage == Usage(input_tokens=100, output_tokens=11, estimated=True)


@pytest.mark.parametrize(
    "cached", [{"prompt_tokens_details": {"cached_tokens": 90}}, {"prompt_cache_hit_tokens": 90}, {"cached_tokens": 90}]
)
async def test_cached_tokens_are_read_however_the_provider_spells_them(call, wire, cached):
    wire.script(reply("Hi", usage=USAGE | cached))
    assert (await call())[1] == Usage(input_tokens=100, output_tokens=50, cached_tokens=90)


async def test_reasoning_that_is_counted_only_in_the_total_is_charged_as_output(call, wire):
    wire.script(reply("Hi", usage=USAGE | {"total_tokens": 400}))
    assert (await call())[1].output_tokens == 300


async def test_a_whole_json_answer_to_a_streamed_request_is_read(call, wire):
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]
    message = {"role": "assistant", "content": "<think>Hm</think>Hi", "tool_calls": calls}
    wire.script(json_answer({"choices": [{"message": message}], "usage": USAGE}))
    answer, usage = await call()
    assert (answer.text, answer.reasoning, [each.name for each in answer.tool_calls]) == ("Hi", "Hm", ["a", "b"])
    assert usage.input_tokens == 100


@pytest.mark.parametrize("ending", [[chunk({}, "stop")], [DONE]])
async def test_either_a_finish_reason_or_done_ends_a_reply(call, wire, ending):
    wire.script(event_stream(": keep-alive", "event: ping\ndata: x", chunk("Hi"), *ending))
    assert (await call())[0].text == "Hi"


async def test_a_length_stop_marks_the_reply_and_leaves_a_half_call_as_it_came(call, wire):
    half = {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "find", "arguments": '{"q": "x'}}]}
    wire.script(reply(half, finish="length"))
    answer, _ = await call(tools=[tool("find")])
    assert (answer.truncated, answer.tool_calls[0].arguments) == (True, '{"q": "x')


async def test_a_character_split_between_chunks_is_whole_and_what_cannot_be_stored_is_replaced(call, wire):
    wire.script(reply("a\ud83d", "\ude00b\0\udc00"))
    answer, _ = await call(messages=[{"role": "user", "content": "lone \ud800"}])
    assert answer.text == "a😀b\ufffd\ufffd"
    assert wire.received[0].body["messages"][0]["content"] == "lone \ufffd"


async def test_content_in_parts_is_read_as_text_and_reasoning(call, wire):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    wire.script(reply({"content": [thought]}, {"content": [{"type": "text", "text": "Hi"}]}))
    answer, _ = await call()
    assert (answer.reasoning, answer.text) == ("Hm", "Hi")


async def test_opaque_fields_go_back_whole_to_the_same_provider_and_to_no_other(call, wire):
    signature = {"google": {"thought_signature": "abc"}}
    wire.script(
        reply(
            {"reasoning_content": "First ", "reasoning_details": [{"type": "t", "index": 0, "text": "First "}]},
            {"reasoning_content": "look", "reasoning_details": [{"type": "t", "index": 0, "text": "look"}]},
            {"reasoning_details": [{"type": "t", "index": 0, "signature": "s"}, {"type": "e", "data": "d"}]},
            {"tool_calls": [{"id": "a", "function": {"name": "find", "arguments": "{}"}, "extra_content": signature}]},
        )
    )
    answer, _ = await call()
    plain = {"id": "a", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    bare = {"role": "assistant", "content": None, "tool_calls": [plain]}
    assert assistant_message(answer, Speaker(), same_provider=False) == bare
    assert assistant_message(answer, Speaker(), same_provider=True) == bare | {
        "reasoning_content": "First look",
        "reasoning_details": [
            {"type": "t", "index": 0, "text": "First look", "signature": "s"},
            {"type": "e", "data": "d"},
        ],
        "tool_calls": [plain | {"extra_content": signature}],
    }


async def test_thoughts_written_before_a_tool_call_go_back_in_the_text(call, wire):
    wire.script(reply("<think>Hm</think>", {"tool_calls": [{"id": "a", "function": {"name": "find"}}]}))
    answer, _ = await call()
    assert answer.text == ""
    assert assistant_message(answer, Speaker(), same_provider=True)["content"] == "<think>Hm</think>\n"


async def test_calls_share_a_connection_but_no_cookie(call, wire):
    answer = reply("Hi")
    wire.script(Answer(answer.body, 200, {**answer.headers, "set-cookie": "session=1"}))
    await call()
    await call()
    first, second = wire.received
    assert first.port == second.port
    assert "cookie" not in second.headers


async def test_no_proxy_or_key_is_taken_from_the_environment(call, wire, elsewhere, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, elsewhere.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-environment")
    call.settings["apiKey"] = ""
    wire.script(reply("Hi"))
    await call()
    assert "authorization" not in wire.received[0].headers
    assert not elsewhere.received


async def test_a_key_is_read_from_the_variable_that_the_provider_names(call, wire, monkeypatch):
    call.settings |= {"apiKey": "", "apiKeyEnv": "A_TEST_KEY"}
    error = await call.failure()
    assert (error.code, "A_TEST_KEY" in error.message, wire.received) == ("PROVIDER_KEY_MISSING", True, [])
    monkeypatch.setenv("A_TEST_KEY", "named\n")
    wire.script(reply("Hi"))
    await call()
    assert wire.received[0].headers["authorization"] == "Bearer named"


async def test_hundreds_of_calls_are_in_flight_at_once(call, wire):
    everyone = threading.Barrier(200, timeout=60)
    wire.socket.listen(256)
    wire.script(lambda request: (everyone.wait(), reply("Hi"))[1])
    answers = await asyncio.gather(*(call() for _ in range(200)))
    assert {answer.text for answer, _ in answers} == {"Hi"}


async def test_cancelling_a_call_hangs_up(call, wire):
    wire.script(event_stream(chunk("Half"), hold=True))
    await call.cancel_midway()
    assert await asyncio.to_thread(wire.hung_up.wait, 30)


async def test_a_reply_is_kept_when_the_server_holds_the_response_open_after_done(call, wire):
    wire.script(event_stream(chunk("Hi", "stop"), DONE, hold=True))
    assert (await call())[0].text == "Hi"
