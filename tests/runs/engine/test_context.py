import operator
import random

import pytest

from common.text import truncate
from runs.engine.context import COMPRESSED, DROPPED, SUMMARY, fit_context, shrink
from teams.llm.messages import estimate_tokens
from teams.spec import AgentSpec

OPENING = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "The task"}]


def turn(name, *sizes, text=None):
    ids = [f"{name}{n or ''}" for n in range(len(sizes))]
    calls = [{"id": each, "type": "function", "function": {"name": "read", "arguments": "{}"}} for each in ids]
    results = [{"role": "tool", "tool_call_id": i, "content": "x" * size} for i, size in zip(ids, sizes, strict=True)]
    return [{"role": "assistant", "content": text, "tool_calls": calls}, *results]


def conversation(names, size=1000, **fields):
    return OPENING + [message for name in names for message in turn(name, size, **fields)]


def results(messages):
    return {message["tool_call_id"]: message["content"] for message in messages if message["role"] == "tool"}


async def summarise(messages):
    return f"Saw {' '.join(results(messages))}"


async def fitted(messages, spared=(), summarise=summarise, **agent):
    return await fit_context(messages, AgentSpec.parse({"name": "ada", **agent}), summarise, spared)


async def test_old_long_results_are_compressed_unless_spared():
    messages = conversation("ab") + turn("c", 499) + turn("d", 1000, 1000)
    after = results(await fitted(messages, spared={"b"}, compressToolResults=True))
    assert [call for call, text in after.items() if text.startswith(COMPRESSED)] == ["a"]
    assert results(await fitted(messages, compressToolResults={"minChars": 100}))["c"].startswith(COMPRESSED)
    assert results(messages)["a"] == "x" * 1000


async def test_a_sliding_window_keeps_the_latest_turns_and_says_so():
    messages = conversation("abcd")
    after = await fitted(messages, contextStrategy={"type": "sliding-window", "maxTurns": 2})
    assert after == [*OPENING, {"role": "user", "content": DROPPED}, *messages[-4:]]


async def test_the_task_stays_when_the_agent_has_a_history():
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    opening = [OPENING[0], *history, OPENING[1]]
    strategy = {"type": "sliding-window", "maxTurns": 1}
    after = await fitted(opening + turn("a", 5) + turn("b", 5), history=history, contextStrategy=strategy)
    assert after[:4] == opening
    assert list(results(after)) == ["b"]


async def test_compacting_shortens_older_results_and_text_only_when_over():
    messages = conversation("abc", text="y" * 2000)
    strategy = {"type": "compact", "maxTokens": 1000, "preserveRecentTurns": 2}
    after = await fitted(messages, contextStrategy=strategy)
    assert len(after[2]["content"]) <= 200
    assert after[3]["content"].startswith(COMPRESSED)
    assert after[4:] == messages[4:]
    assert await fitted(messages, contextStrategy={**strategy, "maxTokens": 10_000}) == messages


async def test_the_older_turns_become_one_summary():
    messages = conversation("abcdef")
    after = await fitted(messages, contextStrategy={"type": "summarize", "maxTokens": 1400})
    assert after == [*OPENING, {"role": "user", "content": f"{SUMMARY}Saw a b c d"}, *messages[-4:]]


async def test_a_later_summary_is_given_the_earlier_one():
    async def joined(messages):
        return messages[0]["content"].removeprefix(SUMMARY) + " again"

    strategy = {"type": "summarize", "maxTokens": 300}
    once = await fitted(conversation("ab"), contextStrategy=strategy)
    twice = await fitted(once + turn("c", 1000), summarise=joined, contextStrategy=strategy)
    assert twice == [*OPENING, {"role": "user", "content": f"{SUMMARY}Saw a again"}, *turn("c", 1000)]


def assert_whole(messages):
    assert all(map(operator.is_, OPENING, messages))
    assert [call["id"] for each in messages for call in each.get("tool_calls", [])] == list(results(messages))


@pytest.mark.parametrize("compress", [False, {"minChars": 1}])
@pytest.mark.parametrize(
    "strategy",
    [
        None,
        {"type": "sliding-window", "maxTurns": 3},
        {"type": "summarize", "maxTokens": 1500},
        {"type": "compact", "maxTokens": 500, "preserveRecentTurns": 0, "minTextBlockChars": 100},
    ],
)
async def test_over_a_long_conversation_pairs_stay_whole_and_fitting_again_changes_nothing(strategy, compress):
    chance, messages = random.Random(7), OPENING

    async def wordy(messages):
        return "s" * chance.randrange(9000)

    settings = {"summarise": wordy, "contextStrategy": strategy, "compressToolResults": compress}
    for number in range(80):
        sizes = [chance.randrange(1500) for _ in range(chance.randint(1, 3))]
        newest = turn(f"t{number}-", *sizes, text="y" * chance.randrange(400))
        messages = await fitted(messages + newest, **settings)
        if number % 9 == 8:
            messages = await fitted(shrink(messages) or messages, **settings)
        else:
            assert messages[-1] is newest[-1]
        assert_whole(messages)
        assert [id(each) for each in await fitted(messages, **settings)] == [id(each) for each in messages]


def test_shrinking_cuts_a_huge_result_and_keeps_the_rest():
    messages = conversation("a") + turn("b", 2_000_000)
    after = shrink(messages)
    assert estimate_tokens(after) < 5000
    assert all(map(operator.is_, messages[:-1], after))


def test_shrinking_drops_the_oldest_of_many_small_turns_until_nothing_can_go():
    messages = conversation([f"t{n}" for n in range(40)], size=300)
    assert estimate_tokens(shrink(messages)) < estimate_tokens(messages) * 0.55
    while smaller := shrink(messages):
        assert_whole(messages := smaller)
    assert list(results(messages)) == ["t39"]


def test_a_task_that_is_too_long_by_itself_cannot_shrink():
    assert shrink([{"role": "user", "content": "x" * 100_000}]) is None


def test_truncating_keeps_both_ends_and_counts_the_gap():
    cut = truncate("h" * 5000 + "z" * 5000, 1000)
    head, marker, tail = cut.split("\n")
    assert (set(head), set(tail)) == ({"h"}, {"z"})
    assert len(head) / len(head + tail) == pytest.approx(0.7, abs=0.01)
    assert f"{10_000 - len(head + tail):,} characters" in marker


def test_truncating_never_passes_the_cap():
    assert all(len(truncate("x" * 120, cap)) <= cap for cap in range(130))
    assert truncate("x" * 120, 120) == "x" * 120
