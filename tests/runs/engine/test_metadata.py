import json
from pathlib import Path

import pytest

from runs.engine.metadata import checked_run_metadata, checked_task_metadata

VECTORS = json.loads((Path(__file__).parents[2] / "vectors/metadata.json").read_text())


@pytest.mark.parametrize("vector", [each for each in VECTORS if each["valid"]])
def test_valid_task_metadata_is_stored_redacted_and_stays_so(vector):
    assert checked_task_metadata(vector["metadata"]) == vector["stored"]
    assert checked_task_metadata(vector["stored"]) == vector["stored"]


@pytest.mark.parametrize(
    "metadata",
    [each["metadata"] for each in VECTORS if not each["valid"]]
    + [{"a": "x" * 1025}, {"a": ["x" * 1025]}, {"a": [1, True]}, {"a": float("nan")}, {"a": 10**30}, {"a\n": 1}],
)
def test_invalid_task_metadata_is_refused_by_key(metadata):
    with pytest.raises(ValueError, match=next(iter(metadata)).strip()):
        checked_task_metadata(metadata)


@pytest.mark.parametrize(("check", "most"), [(checked_task_metadata, 16), (checked_run_metadata, 32)])
def test_the_number_of_entries_is_bounded(check, most):
    assert len(check({f"k{n}": n for n in range(most)})) == most
    with pytest.raises(ValueError, match=f"at most {most}"):
        check({f"k{n}": n for n in range(most + 1)})


@pytest.mark.parametrize("check", [checked_task_metadata, checked_run_metadata])
@pytest.mark.parametrize("padding", range(1000, 1014))
def test_text_that_redaction_lengthens_passes_a_second_check_unchanged(check, padding):
    stored = check({"note": "x" * padding + " password=x"})
    assert len(stored["note"]) <= 1024
    assert check(stored) == stored


def test_a_runs_long_text_is_redacted_before_it_is_cut():
    stored = checked_run_metadata({"note": "x" * 1010 + " sk-" + "A" * 40 + " and more"})
    assert stored["note"] == "x" * 1010 + " [redacted] an"


@pytest.mark.parametrize("key", ["Ticket", "a-b", "oma.run", "_overridden", "", "api_key"])
def test_a_runs_keys_are_lowercase_and_not_reserved(key):
    with pytest.raises(ValueError, match="The key"):
        checked_run_metadata({key: 1})


def test_text_is_cleaned():
    assert checked_run_metadata({"1.a_b": "a\0b"}) == {"1.a_b": "a\ufffdb"}
