import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from common.documents import read_document, read_json, write_yaml
from common.errors import Refusal
from common.text import clean
from evals.formats.policy import Policy
from teams.spec import TeamSpec

LOOKALIKES = ["no", "On", "007", "12:30", "+4412", "1_000", "0x1F", "2027-01-02", ".nan", "NULL", "=", "1."]
RESPELLED = ["1.10", "12e3", ".5", "True"]


@pytest.mark.parametrize("typed", LOOKALIKES)
def test_what_only_yaml_1_1_takes_for_a_value_stays_text(typed):
    assert read_document(f"{typed}: [{typed}]") == {typed: [typed]}


@pytest.mark.parametrize("typed", RESPELLED)
def test_a_label_keeps_its_spelling(typed):
    read = read_document(f"version: {typed}\ntags: [{typed}]\nmetadata: {{release: {typed}}}")
    assert read == {"version": typed, "tags": [typed], "metadata": {"release": typed}}


def test_numbers_in_free_form_json_stay_numbers():
    read = read_document("expected: {price: 9.50}\nextraBody: {200: [0.70, 1e-3, .5, -2, True, ~]}")
    assert read == {"expected": {"price": 9.5}, "extraBody": {"200": [0.7, 0.001, 0.5, -2, True, None]}}


def test_settings_take_yes_no_and_trailing_zeros():
    text = "name: no\nsharedMemory: no\nagents: [{name: 007, topP: 0.70}]\norchestrator: {approvals: {task: yes}}"
    team = TeamSpec.parse(read_document(text))
    assert (team.name, team.shared_memory, team.agents[0].name, team.agents[0].top_p) == ("no", False, "007", 0.7)
    assert team.orchestrator.approvals.task is True
    assert Policy.parse(read_document("metrics: {exact: {min: 0.90}}")).metrics["exact"].min == 0.9


def test_a_number_where_text_belongs_says_to_quote_it():
    with pytest.raises(Refusal, match=r"agents\.0\.model: Input should be text\. Put it in quotes"):
        TeamSpec.parse(read_document("name: a\nagents: [{name: b, model: 4.1}]"))


def test_a_wrapper_s_settings_add_to_those_inside_the_team():
    inner = {"name": "a", "agents": [{"name": "b"}], "orchestrator": {"approvals": {"plan": True}, "timeoutMs": 1}}
    settings = TeamSpec.parse({"team": inner, "orchestrator": {"timeoutMs": 2}}).orchestrator
    assert (settings.approvals.plan, settings.timeout_ms) == (True, 2)


@pytest.mark.parametrize(
    ("read", "source", "named"),
    [
        (read_document, "metrics: {a: 1}\nonFailure: fail\nmetrics: {b: 2}", "`metrics` is repeated on line 3"),
        (read_document, "a: {1: x, '1': y}", "`1` is repeated"),
        (read_document, '{"a": {"min": 1, "min": 0}}', "`min` is repeated"),
        (read_json, b'[{"a": 1, "b": 2, "b": 2}]', "`b` is repeated"),
        (read_document, "a: !!bool maybe", "maybe"),
        (read_document, "{[a]: b}", "a key must be text"),
    ],
)
def test_a_faulty_key_or_value_is_refused_by_name(read, source, named):
    with pytest.raises(Refusal, match=named):
        read(source)


def test_a_merge_may_be_overridden_and_merges_of_merges_stay_small():
    levels = "".join(f"l{n + 1}: &l{n + 1} {{<<: [*l{n}, *l{n}], b: {n}}}\n" for n in range(50))
    assert read_document("l0: &l0 {a: x, b: y}\n" + levels)["l50"] == {"a": "x", "b": 49}


texts = st.sampled_from([*LOOKALIKES, *RESPELLED, "version", "tags", "metadata", "<<", "~", "", "a \n b"]) | st.text()
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
)


@given(documents)
def test_written_yaml_reads_back_the_same_here_and_in_yaml_1_1(value):
    document = clean({"expected": value, "other": value})
    text = write_yaml(document)
    assert json.dumps(read_document(text)) == json.dumps(yaml.safe_load(text)) == json.dumps(document)
