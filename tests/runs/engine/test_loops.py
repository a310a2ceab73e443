import pytest

from runs.engine.loops import LoopDetector
from teams.llm.types import Reply, ToolCall
from teams.spec import LoopDetection


def reply(*arguments, name="search", text=""):
    return Reply(text=text, tool_calls=[ToolCall(id=str(n), name=name, arguments=a) for n, a in enumerate(arguments)])


def verdicts(replies, **config):
    """One letter a turn: fine, warn or stop."""
    detector = LoopDetector(LoopDetection(**config))
    return "".join(detector.observe(each)[0] for each in replies)


@pytest.mark.parametrize(
    ("turns", "config", "expected"),
    [
        ("aaaa", {}, "ffws"),
        ("aaabbb", {}, "ffwffw"),
        ("abababa", {}, "fffffws"),
        ("abcabcabc", {}, "ffffffffw"),
        ("abacadaeaf", {}, "ffffffffff"),
        ("aaa", {"on_loop_detected": "terminate"}, "ffs"),
        ("aaaa", {"on_loop_detected": "ignore"}, "ffff"),
        ("aa", {"max_repetitions": 2}, "fw"),
        ("abcdeabcde", {"max_repetitions": 2}, "ffffffffff"),
        ("abcdeabcde", {"max_repetitions": 2, "loop_detection_window": 5}, "fffffffffw"),
    ],
)
def test_a_repeated_cycle_of_calls_is_warned_of_and_then_stopped(turns, config, expected):
    assert verdicts([reply(f'{{"q":"{turn}"}}') for turn in turns], **config) == expected


def test_order_and_spelling_hide_no_repetition():
    turns = [reply('{"a":1,"b":2}', ""), reply("{}", '{"b": 2, "a": 1}'), reply('{"a":1.0,"b":2}', "{ }")]
    assert verdicts(turns) == "ffw"


def test_the_same_arguments_to_other_tools_are_no_repetition():
    assert verdicts([reply("{}", name=name) for name in "abc"]) == "fff"


def test_the_same_broken_arguments_are_a_repetition():
    assert verdicts([reply('{"q":')] * 3) == "ffw"


def test_the_same_text_is_a_repetition_whatever_its_spacing():
    assert verdicts([reply(f'{{"n":{n}}}', text=text) for n, text in enumerate(["a b", " a  b", "a\nb"])]) == "ffw"
