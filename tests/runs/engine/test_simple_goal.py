import json
from pathlib import Path

import pytest

from runs.engine.simple_goal import complexity_signs, length_in_units

VECTORS = json.loads((Path(__file__).parents[2] / "vectors/simple_goal.json").read_text())
LABELLED = json.loads(Path(__file__).with_name("model_labelled_goals.json").read_text())


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["goal"][:40])
def test_the_shared_goals_are_routed_as_labelled(vector):
    assert (not complexity_signs(vector["goal"])) == vector["simple"]


@pytest.mark.parametrize("goal", LABELLED["simple"])
def test_a_goal_that_describes_or_asks_one_thing_is_simple(goal):
    assert complexity_signs(goal) == []


@pytest.mark.parametrize("goal", LABELLED["complex"])
def test_a_goal_that_directs_several_jobs_is_not(goal):
    assert complexity_signs(goal)


def test_every_sign_is_given_in_words():
    assert complexity_signs("Audit both apps in parallel, then write a report") == [
        "It orders steps in a sequence",
        "It asks for work in parallel",
        "It asks for several deliverables",
    ]


@pytest.mark.parametrize(
    ("goal", "units"), [("a cat elephant", 8), ("x" * 33, 33), ("长江", 5), ("да, 1", 4), (" \n", 0)]
)
def test_length_is_counted_in_units(goal, units):
    assert length_in_units(goal) == units


def test_two_hundred_units_are_simple_and_one_more_is_not():
    assert complexity_signs("word " * 50) == []
    assert complexity_signs("word " * 50 + "a") == ["It is long: 201 units, where a simple goal has at most 200"]


def test_padding_hides_no_cue():
    assert complexity_signs("Scrape it," + " " * 100_000 + "THEN clean it")
