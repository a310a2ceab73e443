import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evals import sets
from evals.formats.sets import CaseSpec, SetHeader
from tests.evals.cast import JUDGE, ONLY_ERRORS, TRIAGE, TRIAGE_SCRIPT, Gates, kinds, numbered, records, says


def upload(gates, filename, text, status=201, **fields):
    response = gates.api.post("/evalset-files", files={"file": (filename, text.encode())}, data=fields)
    assert response.status_code == status, response.text
    return response.json()


def test_a_version_can_change_until_an_eval_uses_it(gates):
    name = gates.save_set()
    gates.save_set(numbered(2), name=name)
    assert gates.run(evalSet=name)["report"]["caseCount"] == 2
    gates.save_set(numbered(2), name=name)
    assert "another version" in gates.post("/evalsets", {**TRIAGE, "name": name}, 409)["error"]["message"]
    gates.save_set(name=name, version="2")
    assert [gates.run(evalSet=each)["report"]["caseCount"] for each in (name, f"{name}@1.0.0")] == [3, 2]


def test_a_file_without_a_version_gets_a_new_one_only_when_it_changes(gates):
    name = gates.save_set()
    versions = [
        upload(gates, f"{name}.csv", text)["version"] for text in ("input\na\n", "Input\r\na\r\n", "input\nb\n")
    ]
    assert versions == ["1.0.1", "1.0.1", "1.0.2"]
    assert gates.api.get(f"/evalsets/{name}").json()["description"] == TRIAGE["description"]


@pytest.mark.parametrize("file_format", ["json", "jsonl", "yaml", "csv"])
def test_an_export_imports_as_the_same_cases(gates, file_format):
    name = gates.save_set()
    exported = gates.api.get(f"/evalsets/{name}/export", params={"format": file_format}).text
    upload(gates, f"cases.{file_format}", exported, name=f"{name}-copy")
    original, copy = (gates.api.get(f"/evalsets/{each}").json()["cases"] for each in (name, f"{name}-copy"))
    assert copy == original


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"cases": []}, "cases: List should have at least 1"),
        ({"cases": numbered(1) * 2}, "2 cases have the id c0"),
        ({"cases": [{"id": "a", "input": "x" * 100_001}]}, "OMAWEB_MAX_GOAL_CHARS"),
        ({"cases": [{}] * 50_001}, "OMAWEB_MAX_CASES"),
        ({"casses": []}, "casses: Unknown field"),
    ],
)
def test_a_faulty_set_is_refused_by_name(gates, changes, named):
    assert named in gates.post("/evalsets", {**TRIAGE, **changes}, 422)["error"]["message"]


def test_text_that_a_database_cannot_hold_is_cleaned_on_both_profiles(any_server, stub):
    stub.script([says('{"score": 1, "reason": "a\\u0000b"}', model="judge"), says("nul\0")])
    gates = Gates(any_server)
    cases = [{"id": "a", "input": "nul\0", "expected": "nul\0", "metadata": {"k\0": "\0"}}]
    gate = gates.run(evalSet=gates.save_set(cases), scorers=[{"type": "exact"}, JUDGE])
    assert gate["averages"] == {"exact": 1, "judge": 1}
    assert records(gate, "judge")[0]["reason"] == "a\ufffdb"


def test_deleting_a_set_takes_its_gates_and_waits_for_a_running_one(any_server, stub):
    stub.script(TRIAGE_SCRIPT)
    gates = Gates(any_server)
    name = gates.save_set()
    first = gates.run(evalSet=name)["id"]
    gates.api.put(f"/evalsets/{name}/baseline", json={"gate": first}).raise_for_status()
    stub.script([says("wrong")])
    assert gates.run(evalSet=name)["comparison"]["changes"]
    stub.script([says("Late.", delay=600_000)])
    running = gates.start(evalSet=name)
    assert gates.api.delete(f"/evalsets/{name}").status_code == 409
    gates.post(f"/gates/{running}/cancel", None, 202)
    gates.wait(running)
    assert gates.api.delete(f"/evalsets/{name}").status_code == 204
    assert gates.api.get(f"/gates/{first}").status_code == 404


def test_a_report_stays_whole_when_retention_deletes_its_runs(make_server, stub):
    stub.script(TRIAGE_SCRIPT)
    gates = Gates(make_server())
    gate = gates.run()
    assert "Deleted 3 runs" in gates.server.command("prune", "--days", "0").stdout
    assert gates.get(gate["id"]) == gate
    body = {"scorers": [{"type": "contains"}, {"type": "tool_call_success"}], "policy": ONLY_ERRORS}
    again = gates.wait(gates.post(f"/gates/{gate['id']}/rescore", body, 202)["id"])
    assert (again["averages"], kinds(again)) == ({"contains": 1}, ["scorer_health"])


def test_list_pages_take_as_many_queries_with_more_data(client, user_with):
    client.force_login(user := user_with("operator"))

    def queries(count):
        cases = [CaseSpec.parse(case) for case in numbered(count)]
        saved = [sets.save_set(SetHeader(name=f"s{count}-{n}", version="1"), cases, user) for n in range(count)]
        with CaptureQueriesContext(connection) as made:
            pages = [client.get(path) for path in ("/evals", f"/evals/sets/{saved[0].eval_set_id}/cases")]
        assert [page.status_code for page in pages] == [200, 200]
        return len(made)

    assert queries(1) >= queries(60)
