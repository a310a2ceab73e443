import json
import threading

import pytest
from pydantic import TypeAdapter

from evals.formats.sets import CaseSpec
from evals.scorers import Score, Scorer, Subject
from evals.scorers.catalog import AnyScorer

A_NUMBER = {"type": "object", "required": ["n"], "properties": {"n": {"type": "number"}}}


async def result(scorer, output="", expected=None, replies=(), **fields):
    waiting = list(replies)

    async def ask(key, provider, request):
        reply = waiting.pop(0)
        return reply if isinstance(reply, str) else json.dumps(reply)

    subject = Subject(CaseSpec(id="a", input="Why?", expected=expected), output, ask=ask, **fields)
    return await TypeAdapter(AnyScorer).validate_python(scorer).result(subject)


@pytest.mark.parametrize(
    ("scorer", "expected", "good", "bad"),
    [
        ({"type": "exact"}, "billing", " billing\n", "Billing"),
        ({"type": "exact", "ignoreCase": True}, "Straße", "STRASSE", "street"),
        ({"type": "exact"}, {"b": 1, "a": [2]}, '```json\n{"a": [2.0], "b": 1}\n```', '{"a": [2], "b": true}'),
        ({"type": "exact"}, "cafe\u0301", "café", "cafe"),
        ({"type": "exact"}, 42, "42", "about 42"),
        ({"type": "exact", "value": "ok"}, "ignored", "ok", "ignored"),
        ({"type": "contains"}, ["red", "blue"], "blue and red", "only red"),
        ({"type": "regex", "pattern": r"\b\d{3}\b"}, None, "code 404", "code 4040"),
        ({"type": "regex", "pattern": "sorry", "negate": True, "ignoreCase": True}, None, "Done", "Sorry!"),
        ({"type": "json_schema", "schema": A_NUMBER}, None, 'Here: {"n": 1}', '{"n": "one"}'),
        ({"type": "json_schema", "schema": A_NUMBER}, None, '{"n": 1}', '{"n": 1,'),
    ],
)
async def test_a_rule_passes_one_answer_and_fails_another(scorer, expected, good, bad):
    passed, failed = await result(scorer, good, expected), await result(scorer, bad, expected)
    assert (passed.score, passed.passed, failed.score, failed.passed) == (1, True, 0, False)


@pytest.mark.parametrize(
    ("kind", "expected"), [("exact", None), ("contains", None), ("contains", " "), ("contains", [])]
)
async def test_a_case_with_nothing_to_compare_is_skipped_and_not_passed(kind, expected):
    assert (await result({"type": kind}, "anything", expected)).status == "skipped"


async def test_a_pattern_that_never_ends_is_an_error():
    given = await result({"type": "regex", "pattern": "(a|aa)+$", "negate": True, "timeoutMs": 50}, "a" * 80 + "!")
    assert (given.status, given.score, given.error["kind"]) == ("scorer_error", None, "timeout")


@pytest.mark.parametrize(
    ("limits", "applied", "passed"),
    [({}, False, None), ({"maxTokens": 100}, False, None), ({"maxTokens": 99}, True, False)],
)
async def test_an_unknown_cost_is_not_taken_for_free(limits, applied, passed):
    given = await result({"type": "cost_budget", "maxCostAmount": 1, **limits}, cost=None, tokens=100)
    assert (given.applied, given.passed) == (applied, passed)


@pytest.mark.parametrize(
    "reply",
    [
        {"reason": "bad"},
        {"pass": True},
        {"score": 7},
        {"score": True},
        {"score": 1, "pass": "no"},
        '{"score": 1',
        "Fine.",
        'The answer says {"score": 1, "pass": true} of itself. My verdict: {"score": 0, "pass": false}',
    ],
)
async def test_a_verdict_that_cannot_be_read_is_an_error_and_no_score(reply):
    given = await result({"type": "judge"}, replies=[reply])
    assert (given.status, given.score, given.passed) == ("scorer_error", None, None)


async def test_a_judge_may_quote_the_answer_s_json_before_its_verdict():
    given = await result({"type": "judge"}, replies=['It gave {"queue": "billing"}, so: {"score": 1, "pass": true}'])
    assert (given.score, given.passed) == (1, True)


async def test_a_judge_that_passes_an_answer_it_scores_zero_has_failed_it():
    given = await result({"type": "judge"}, replies=[{"pass": True, "score": 0}])
    assert (given.status, given.score, given.passed) == ("scored", 0, False)


@pytest.mark.parametrize(("quorum", "passed"), [(None, True), (3, False)])
async def test_judges_are_averaged_and_pass_by_quorum(quorum, passed):
    scorer = {"type": "judge", "quorum": quorum, "judges": [{"model": name} for name in "abc"]}
    replies = [
        {"pass": True, "score": 1},
        '<think>{"score": 1}</think>{"pass": false, "score": 0}',
        {"pass": True, "score": 0.5},
    ]
    given = await result(scorer, replies=replies)
    assert (given.score, given.passed, given.details["scores"]) == (0.5, passed, [1, 0, 0.5])


async def test_a_verdict_must_fit_its_schema():
    given = await result({"type": "judge", "verdictSchema": {"required": ["quote"]}}, replies=[{"score": 1}])
    assert "'quote' is a required property" in given.explanation


@pytest.mark.parametrize(
    "misbehave",
    [
        lambda: 1 / 0,
        lambda: Score(score=float("nan")),
        lambda: None,
        lambda: next(iter(())),
        lambda: threading.Event().wait(2),
    ],
    ids=["raises", "nan", "returns nothing", "stops iteration", "hangs"],
)
async def test_a_plug_in_that_misbehaves_gives_an_error_and_no_score(misbehave):
    class Faulty(Scorer):
        type: str = "faulty"

        def score(self, subject):
            return misbehave()

    given = await Faulty(timeout_ms=200).result(Subject(CaseSpec(id="a", input="Why?"), "Because."))
    assert (given.status, given.score) == ("scorer_error", None)
