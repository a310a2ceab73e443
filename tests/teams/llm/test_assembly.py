import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teams.llm.assembler import Assembler
from teams.llm.messages import assistant_message, estimate_tokens
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelRequest, Reply, ToolCall
from teams.spec import AgentSpec
from tests.teams.llm.chunks import chunk, tool

X, Y = '{"q": "x"}', '{"q": "y"}'


def assembled(*deltas, history=(), finish="stop", streamed=None):
    request = ModelRequest("m", list(history), tools=[tool("find"), tool("read")])
    seen = [] if streamed is None else streamed
    assembler = Assembler(ProviderSpec(name="p", kind="demo"), request, lambda *delta: seen.append(delta))
    for each in [*map(chunk, deltas), chunk({}, finish)]:
        assembler.add(each)
    return assembler.finish()[0]


def part(index=None, call_id=None, name=None, arguments=None):
    return {"tool_calls": [{"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}]}


def calls_of(reply):
    return [(call.name, call.arguments) for call in reply.tool_calls]


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ('<think>{"n":1}</think>{"n":2}', '{"n":1}', '{"n":2}'),
        ("\n<think>a < b </thin </think>\n\n<think>c</think>\nDone", "a < b </thin c", "Done"),
        ("Models write <think>this</think> first.", "", "Models write <think>this</think> first."),
        ("  <thinker> is a tag", "", "  <thinker> is a tag"),
        ("<thi", "", "<thi"),
    ],
)
@given(data=st.data())
def test_reasoning_is_kept_apart_wherever_the_chunks_break(text, reasoning, answer, data):
    cuts = sorted(data.draw(st.sets(st.integers(1, len(text) - 1))))
    streamed = []
    reply = assembled(*(text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)), streamed=streamed)
    assert (reply.reasoning, reply.text) == (reasoning, answer)
    assert "".join(piece for kind, piece in streamed if kind == "text") == answer


def test_reasoning_that_a_chat_template_opened_is_kept_apart():
    reply = assembled("Let me see.\n</think>\n\nFour.")
    assert (reply.reasoning, reply.text) == ("Let me see.", "Four.")


def test_thinking_that_runs_into_the_token_limit_is_cut_short_and_no_answer():
    assert assembled("<think>On and on", finish="length") == Reply(reasoning="On and on", truncated=True)


@pytest.mark.parametrize(
    "fragments",
    [
        pytest.param(
            [part(0, "a", "find"), part(1, "b", "find"), part(0, arguments=X), part(1, arguments=Y)], id="interleaved"
        ),
        pytest.param([part(7, "a", "find", X), part(-1, "b", "find", Y)], id="odd indexes"),
        pytest.param([part(0, "a", "find", X), part(0, "b", "find", Y)], id="always index 0"),
        pytest.param([part(0, "a", "find", X), part(1, "a", "find", Y)], id="one id for both"),
        pytest.param([part(name="find", arguments=X), part(name="find", arguments=Y)], id="no index or id"),
        pytest.param(
            [part(None, "a", "find"), part(None, "b", "find"), part(None, "a", None, X), part(None, "b", None, Y)],
            id="ids alone",
        ),
        pytest.param(
            [part(0, "a", "find", X[:4]), part(0, "b", "find", X[4:]), part(1, "c", "find", Y)], id="changing ids"
        ),
        pytest.param([part(0, "a", "find"), part(1, arguments=X), part(2, "b", "find", Y)], id="counting chunks"),
        pytest.param([part(0, "a", "find", X), part(1, "b", "find", Y), part(0, "a", "find", X)], id="sent again"),
        pytest.param([part(0, "a", "fi"), part(0, None, "nd", X), part(1, "b", "find", Y)], id="name in pieces"),
        pytest.param([part(0, "a"), part(0, "", "find", X), part(1, "b"), part(1, "", "find", Y)], id="name late"),
        pytest.param([part(0, "a", "find", {"q": "x"}), part(1, "b", "find", {"q": "y"})], id="parsed arguments"),
        pytest.param([part(0, "a", "find", "{}"), part(0, arguments=X), part(1, "b", "find", Y)], id="placeholder"),
    ],
)
def test_each_streamed_call_is_assembled_once_with_an_id_of_its_own(fragments):
    reply = assembled(*fragments)
    assert calls_of(reply) == [("find", X), ("find", Y)]
    assert len({call.id for call in reply.tool_calls if call.id}) == 2


def test_an_id_from_an_earlier_turn_is_not_used_again():
    history = []
    for _ in range(3):
        reply = assembled(part(0, "call_0", "find", X), history=history)
        history.append(assistant_message(reply, AgentSpec(name="a"), same_provider=True))
    ids = [message["tool_calls"][0]["id"] for message in history]
    assert (ids[0], len(set(ids))) == ("call_0", 3)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f'Looking.\n<tool_call>{{"name": "find", "arguments": {X}}}</tool_call>', "Looking."),
        (f'<tool_call>\n{{"name": "find", "parameters": {X}}}', ""),
        (f'```json\n{{"name": "find", "input": {X}}}\n```', ""),
        (f'[TOOL_CALLS][{{"name": "find", "arguments": {X}}}]', ""),
        (json.dumps({"type": "function", "function": {"name": "find", "arguments": X}}), ""),
    ],
)
def test_a_call_written_as_text_is_recognised(text, left):
    reply = assembled(text)
    assert (calls_of(reply), reply.text) == ([("find", X)], left)


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "bash", "arguments": {"command": "ls"}}</tool_call>',
        '{"name": "find", "description": "A tool.", "parameters": {}}',
        '{"example": {"name": "find", "arguments": {}}}',
        '{"example": {"name": "find", "arguments": {}}',
        '{"name": ["find"]}',
        '{"name": "find", "arguments": {"q": "x"',
        '{"a":' * 5000,
    ],
    ids=lambda text: text[:40],
)
def test_other_text_is_left_alone(text):
    assert assembled(text) == Reply(text=text)


def test_text_is_not_searched_for_calls_inside_reasoning_after_native_calls_or_when_cut_short():
    written = '{"name": "read", "arguments": {}}'
    assert calls_of(assembled(f"<think>{written}</think>No need.")) == []
    assert calls_of(assembled(written, part(0, "a", "find", X))) == [("find", X)]
    assert calls_of(assembled(written, finish="length")) == []


@pytest.mark.parametrize("arguments", ['{"q":"x"', "null", "[1]", "", '{"n": NaN}'])
def test_history_stays_valid_when_arguments_were_not_an_object(arguments):
    reply = Reply(tool_calls=[ToolCall(id="a", name="find", arguments=arguments)])
    message = assistant_message(reply, AgentSpec(name="a"), same_provider=True)
    assert message["tool_calls"][0]["function"] == {"name": "find", "arguments": "{}"}


def test_reasoning_that_cannot_go_back_as_it_came_is_kept_as_text_on_request():
    reply = Reply(text="Four.", reasoning="a" * 1000 + "z" * 1000, opaque={"reasoning_content": "..."})

    def content(same_provider=False, **settings):
        return assistant_message(reply, AgentSpec(name="a", **settings), same_provider=same_provider)["content"]

    assert content() == content(True, preserve_reasoning_as_text=True) == "Four."
    whole = content(preserve_reasoning_as_text=True, compress_reasoning_text=False)
    assert whole == f"<thinking>{reply.reasoning}</thinking>\nFour."
    assert "characters truncated" in content(preserve_reasoning_as_text=True)
    short = content(preserve_reasoning_as_text=True, compress_reasoning_text={"minChars": 44})
    assert short == "<thinking>aaaaaaa\n[… 1,990 characters truncated …]\nzzz</thinking>\nFour."


def test_the_estimate_is_a_token_for_four_characters_with_an_image_as_64():
    parts = [{"type": "text", "text": "abcde"}, {"type": "image_url", "image_url": {"url": "x" * 999}}]
    called = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "f", "arguments": X}}]}
    assert estimate_tokens([{"role": "user", "content": parts}, called, {"role": "tool", "content": "ok"}]) == 21
