"""Cases and samples are written many at a time, in SQL that differs between the databases."""

import httpx
from django.db.models import F

from evals import gates, progress, sets
from evals.claims import Scored, settle_and_claim
from evals.formats.report import Result
from evals.formats.request import GateRequest
from evals.formats.sets import CaseSpec, SetHeader
from evals.models import Sample
from tests.evals.cast import EXACT, ONLY_ERRORS, Gates, numbered, records, router, says
from tests.support.team_pages import add_provider
from tests.support.teams import team


def test_a_hold_that_was_taken_over_settles_nothing_and_spoils_no_other_of_its_batch(user_with):
    add_provider()
    user = user_with("admin")
    sets.save_set(SetHeader(name="faq", version="1"), [CaseSpec.parse(case) for case in numbered(2)], user)
    asked = {"evalSet": "faq", "team": router(), "scorers": [EXACT], "policy": ONLY_ERRORS}
    gate = gates.start_gate(GateRequest.parse(asked), user)
    progress.advance(gate.id)
    gate.samples.update(state="scoring")
    lost, kept = (claim.sample for claim in settle_and_claim(gate.id, []))
    Sample.objects.filter(pk=lost.pk).update(claims=F("claims") + 1)

    batch = [Scored(sample, {"exact": Result(status="scored", score=1)}) for sample in (lost, kept)]
    for _ in range(2):
        assert settle_and_claim(gate.id, batch) == []
    gate.refresh_from_db()
    assert gate.tally == {"passed": 1}
    assert dict(gate.samples.values_list("pk", "state")) == {lost.pk: "scoring", kept.pk: "passed"}


def test_structured_answers_and_failed_runs_of_one_batch_are_scored_again_unchanged(any_server, stub):
    api, answer = Gates(any_server), {"n": 2**70, "text": 'é "0.10"', "none": None}
    stub.script([{"when": "Ticket <1>", "replies": [{"status": 400, "error": "No."}]}, says(answer)])
    shaped = team(agents=[{"name": "router", "outputSchema": {"type": "object"}}])
    first = api.run(evalSet=api.save_set(numbered(6, expected=answer)), team=shaped, concurrency=6)
    scorers = [EXACT, {"type": "structured_output_compliance", "schema": {"const": answer}}]
    again = api.wait(api.post(f"/gates/{first['id']}/rescore", {"scorers": scorers, "policy": ONLY_ERRORS}, 202)["id"])
    for gate in (first, again):
        assert (gate["progress"]["passed"], gate["progress"]["error"]) == (5, 1)
        assert [record["caseId"] for record in records(gate, "_target")] == ["c1"]


def test_cases_keep_their_order_when_saved_and_when_copied_to_the_next_version(any_server):
    api, cases = Gates(any_server), numbered(1200, tags=["é", "7"])[::-1]
    name = api.save_set(cases)
    [(key,)] = any_server.sql("SELECT id FROM evals_evalset WHERE name = %s", [name])
    any_server.sql("UPDATE evals_setversion SET used = true WHERE eval_set_id = %s", [key])
    cookies = {"sessionid": any_server.credentials("admin")[1], "csrftoken": "x" * 32}
    with httpx.Client(cookies=cookies, headers={"X-CSRFToken": "x" * 32}, trust_env=False) as browser:
        assert browser.post(f"{any_server.url}/evals/sets/{key}/case/delete?id=c0").is_redirect
    assert api.api.get(f"/evalsets/{name}/export").json()["cases"] == cases[:-1]
    assert len(api.api.get(f"/evalsets/{name}").json()["versions"]) == 2
