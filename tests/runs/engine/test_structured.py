import json
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.engine.schemas import schema_faults
from runs.engine.structured import UnreadableReply, read_json_reply


@pytest.mark.parametrize(
    "text",
    [
        '{"n":2}',
        'Like {"n":1}:\n```json\n{"n":2}\n```',
        '```\n{"n":1}\n```\n```JSON\n{"n":2}\n```',
        'Like {"n":1}:\n```\n{"n":2}\n```',
        'See [1], {this} and [0, 1) :-[ it\'s {"n":2}. Done.',
        '<think>{"n":1}</think>{"n":2}',
        'Maybe {"n":1}\n</think>\n{"n":2}',
        '```json\n{"n":2}',
    ],
)
def test_the_answer_is_found_among_fences_prose_and_reasoning(text):
    assert read_json_reply(text) == {"n": 2}


def test_an_array_in_prose_is_not_mistaken_for_its_only_object():
    assert read_json_reply('Here: [{"title":"A"}] Enjoy!') == [{"title": "A"}]


def test_wanted_passes_over_asides():
    text = 'Each is like {"title": "x"}, see [1]: [{"title":"A"}]'
    assert read_json_reply(text, wanted=lambda v: isinstance(v, list) and isinstance(v[0], dict)) == [{"title": "A"}]


@pytest.mark.parametrize(
    "text", ['[{"a":1},]', "[{'a': 1}]", "Sure: [{a: 1}]!", '```json\n[\n// it\'s one\n{"a":1}]\n```']
)
def test_small_slips_are_mended_only_on_request(text):
    assert read_json_reply(text, repair=True) == [{"a": 1}]
    with pytest.raises(UnreadableReply, match="not valid JSON"):
        read_json_reply(text)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('Sure! [{"title":"A",', 'cut off.*"title":"A",'),
        ('[{"title":"A"},{"title":"B', "cut off"),
        ('See [1]. ```json\n{"tasks":[{"title":"A"}\n```', "cut off"),
        ('<think>{"n":1}', "reasoning never ends"),
        ("I cannot help.", "no JSON.*I cannot help"),
        (" ", "empty"),
        ("[" * 65 + "]" * 65, "nesting"),
        ("[" * 9_000 + "]" * 9_000, "nesting"),
    ],
    ids=lambda value: value[:30],
)
def test_an_unreadable_reply_is_never_completed_and_its_fault_is_quoted(text, fault):
    with pytest.raises(UnreadableReply, match=fault):
        read_json_reply(text, repair=True)


def test_json_of_the_wrong_shape_is_unreadable():
    with pytest.raises(UnreadableReply, match=r'shape.*\{"n":1\}'):
        read_json_reply('{"n":1}', wanted=lambda value: isinstance(value, list))


def test_the_value_is_cleaned():
    assert read_json_reply(r'{"a":"\u0000\ud800","b":NaN}') == {"a": "\ufffd\ufffd", "b": None}


TRICKY_TEXT = st.lists(st.sampled_from(["{", "}", "[", "]", '"', "'", "\\", "```", "<think>", "</think>", "a", ":"]))


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(TRICKY_TEXT.map("".join), st.sampled_from(["{}", "Here it is: {} Bye.", "```json\n{}\n```"]), st.data())
def test_any_text_inside_a_value_survives_and_no_prefix_is_read(text, wrapping, data):
    value = [{"title": text}, {"title": "B"}]
    source = json.dumps(value)
    assert read_json_reply(wrapping.format(source)) == value
    with pytest.raises(UnreadableReply):
        read_json_reply("Sure! " + source[: data.draw(st.integers(1, len(source) - 1))], repair=True)


def test_schema_faults_name_every_place():
    schema = {"properties": {"n": {"$ref": "#/$defs/n"}}, "required": ["m"], "$defs": {"n": {"type": "integer"}}}
    assert schema_faults(schema, {"n": 1, "m": 1}) == []
    assert schema_faults(schema, {"n": "1"}) == ["$.n: '1' is not of type 'integer'", "$: 'm' is a required property"]


def test_a_remote_reference_is_a_fault_and_is_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        assert schema_faults({"$ref": url}, 1) == [f"The schema refers to {url}, which is not part of it"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("schema", "fault"),
    [
        ({"$ref": "#/$defs/gone"}, "not part of it"),
        ({"$ref": "#"}, "without end"),
        ({"pattern": "("}, "could not be checked"),
        ({"pattern": "^(a|aa)+$"}, "could not be checked"),
        ({"pattern": "^b"}, "does not match"),
    ],
)
def test_a_broken_or_endless_schema_is_a_fault_and_not_an_exception(schema, fault):
    assert fault in schema_faults(schema, "a" * 80 + "!")[0]


def test_faults_are_few_and_short():
    faults = schema_faults({"items": {"type": "integer"}}, ["x" * 10_000] * 100)
    assert len(faults) == 20
    assert all(len(fault) < 320 and fault.endswith("'integer'") for fault in faults)
