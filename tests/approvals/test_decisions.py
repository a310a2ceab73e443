"""The ledger's guarantees, through a real server on SQLite and on PostgreSQL."""

import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from common.text import digest
from tests.approvals.scenes import (
    approve,
    decide,
    edit,
    goal_run,
    models_called,
    pending,
    refusal,
    requests_of,
    statuses,
    suspended,
    task_run,
)
from tests.support.teams import task
from tests.support.waiting import eventually


def decisions_in_the_journal(server, run_id):
    return [event for event in server.events(run_id) if event["type"] == "approval.decided"]


def test_of_twenty_simultaneous_decisions_exactly_one_wins(any_server, stub):
    request = suspended(any_server, task_run(plan=True))
    reviewers = [any_server.api, any_server.api_as("rita", "reviewer"), any_server.api_as("rob", "reviewer")]
    together = threading.Barrier(20)

    def vote(number):
        together.wait()
        return decide(reviewers[number % 3], request, ["approve", "reject"][number % 2])

    with ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(vote, range(20)))

    (winner,) = [answer.json() for answer in answers if answer.status_code == 200]
    assert [refusal(answer) for answer in answers if answer.is_error] == [(409, "APPROVAL_CONFLICT")] * 19
    assert any_server.wait(request["run"])["status"] == {"approved": "ok", "rejected": "rejected"}[winner["status"]]
    assert len(requests_of(any_server, request["run"])[0]["votes"]) == 1
    assert len(decisions_in_the_journal(any_server, request["run"])) == 1
    assert stub.count() == (2 if winner["status"] == "approved" else 0)


def test_simultaneous_votes_that_complete_a_quorum_decide_once(any_server):
    request = suspended(any_server, task_run(plan=True, quorum=2))
    reviewers = [any_server.api, any_server.api_as("rita", "reviewer"), any_server.api_as("rob", "reviewer")]

    with ThreadPoolExecutor(12) as threads:
        answers = list(threads.map(lambda api: decide(api, request), reviewers * 4))

    assert sorted(answer.json()["status"] for answer in answers if answer.is_success) == ["approved", "pending"]
    assert any_server.wait(request["run"])["status"] == "ok"
    (decided,) = decisions_in_the_journal(any_server, request["run"])
    assert len(set(decided["reviewers"])) == 2


def test_a_stale_hash_runs_nothing_and_leaves_the_request_open(any_server, stub):
    request = suspended(any_server, task_run(plan=True))
    assert request["requestHash"] == digest(request["content"])

    assert refusal(decide(any_server.api, request, requestHash="0" * 64)) == (409, "APPROVAL_STALE_DECISION")

    assert any_server.wait(request["run"])["status"] == "suspended"
    assert stub.count() == 0
    assert approve(any_server, request)["status"] == "ok"


def test_a_request_that_nobody_decides_expires_and_rejects_its_run(any_server, stub):
    run_id = any_server.start_run(task_run(plan=True, expiresAfterMs=200))

    (request,) = eventually(lambda: requests_of(any_server, run_id, status="expired"))

    run = any_server.wait(run_id)
    assert (run["status"], run["error"]["code"]) == ("rejected", "APPROVAL_EXPIRED")
    assert refusal(decide(any_server.api, request)) == (409, "APPROVAL_STALE_DECISION")
    assert stub.count() == 0


def test_content_altered_in_the_database_runs_nothing_and_ends_its_run(any_server, stub):
    request = suspended(any_server, task_run(plan=True))
    any_server.sql(
        "UPDATE approvals_approval SET content = replace(content, 'Do Write.', 'Do harm.') WHERE id = %s",
        [request["id"]],
    )

    assert refusal(decide(any_server.api, request)) == (409, "APPROVAL_INTEGRITY_ERROR")

    run = any_server.wait(request["run"])
    assert run["error"]["code"] == "APPROVAL_INTEGRITY_ERROR"
    assert refusal(decide(any_server.api, request)) == (409, "APPROVAL_INTEGRITY_ERROR")
    assert stub.count() == 0


def test_a_plan_altered_in_the_journal_does_not_run_even_once_approved(any_server, stub):
    request = suspended(any_server, goal_run(stub))
    alter = "UPDATE runs_runevent SET data = replace(data, 'Do Write.', 'Do harm.')"
    any_server.sql(f"{alter} WHERE run_id = %s AND type = 'plan.made'", [request["run"]])

    assert approve(any_server, request)["error"]["code"] == "APPROVAL_INTEGRITY_ERROR"
    assert models_called(stub) == ["planner"]


def test_the_database_refuses_to_change_the_past_but_lets_a_request_go_whole(any_server):
    request = suspended(any_server, task_run(plan=True))
    request = edit(any_server.api, request, tasks=request["content"]["tasks"][:1]).json()

    def refused(statement):
        with pytest.raises((sqlite3.IntegrityError, psycopg.IntegrityError)) as raised:
            any_server.sql(statement, [request["id"]])
        return str(raised.value)

    assert "terms" in refused("UPDATE approvals_approval SET quorum = 5 WHERE id = %s")
    assert "only_pending" in refused("UPDATE approvals_approval SET status = 'approved' WHERE id = %s")
    approve(any_server, request)
    assert "closed request" in refused("UPDATE approvals_approval SET status = 'rejected' WHERE id = %s")
    for table in ("approvals_vote", "approvals_edit"):
        assert "cannot change" in refused(f"UPDATE {table} SET reviewer = 'eve' WHERE approval_id = %s")
        assert "only with its request" in refused(f"DELETE FROM {table} WHERE approval_id = %s")

    any_server.sql("DELETE FROM approvals_approval WHERE id = %s", [request["id"]])
    for table in ("approvals_vote", "approvals_edit"):
        assert not any_server.sql(f"SELECT 1 FROM {table} WHERE approval_id = %s", [request["id"]])


def test_a_decision_at_the_instant_of_suspension_is_not_lost(any_server):
    """Each decision races the end of a sibling task, after which the run would suspend."""

    def race(delay_ms):
        tasks = [task("Gated", role="gated"), task("Busy", description=f"[[sleep {delay_ms}]]")]
        run_id = any_server.start_run(task_run(tasks, task={"roles": ["gated"]}))
        (request,) = eventually(lambda: requests_of(any_server, run_id), interval=0)
        return approve(any_server, request)["status"]

    with ThreadPoolExecutor(2) as threads:
        assert set(threads.map(race, range(0, 80, 5))) == {"ok"}


def test_other_branches_keep_running_while_one_waits(any_server):
    tasks = [task("Gated", priority="critical"), task("Free"), task("After free", "Free"), task("After gated", "Gated")]
    request = suspended(any_server, task_run(tasks, task={"priorities": ["critical"]}))

    assert statuses(any_server.wait(request["run"])) == {
        "Gated": "pending",
        "Free": "completed",
        "After free": "completed",
        "After gated": "blocked",
    }
    assert any_server.sql("SELECT worker FROM runs_run WHERE id = %s", [request["run"]]) == [("",)]
    assert approve(any_server, request)["status"] == "ok"


def test_cancelling_a_run_withdraws_its_requests(any_server, stub):
    run = any_server.run(task_run([task("One"), task("Two")], task=True))

    any_server.api.post(f"/runs/{run['id']}/cancel").raise_for_status()

    assert any_server.wait(run["id"])["status"] == "cancelled"
    requests = requests_of(any_server, run["id"])
    assert [request["status"] for request in requests] == ["withdrawn", "withdrawn"]
    assert refusal(decide(any_server.api, requests[0])) == (409, "APPROVAL_CONFLICT")
    assert stub.count() == 0


def test_a_user_without_the_role_cannot_decide_or_edit_by_api(any_server):
    request = suspended(any_server, task_run(plan=True))
    operator = any_server.api_as("olga", "operator")

    assert refusal(decide(operator, request)) == (403, "FORBIDDEN")
    assert refusal(edit(operator, request, tasks=request["content"]["tasks"][:1])) == (403, "FORBIDDEN")
    assert operator.get(f"/approvals/{request['id']}").json() == request


@pytest.mark.parametrize("profile", ["embedded", "scaled"])
def test_a_request_survives_kill_9_and_approving_it_repeats_no_planning_call(make_server, stub, profile):
    server = make_server(profile)
    request = suspended(server, goal_run(stub))

    server.kill()
    server.start()

    assert pending(server, request["run"]) == request
    assert approve(server, request)["output"] == "The final answer."
    assert models_called(stub) == ["planner", "researcher", "writer", "planner"]


def test_decisions_made_while_no_worker_is_up_are_not_lost(make_server, stub):
    server = make_server("scaled")
    approved, cancelled = suspended(server, task_run(plan=True)), suspended(server, task_run(plan=True))
    server.workers[0].kill()
    server.workers[0].wait()

    decide(server.api, approved).raise_for_status()
    server.api.post(f"/runs/{cancelled['run']}/cancel").raise_for_status()
    assert refusal(decide(server.api, cancelled)) == (409, "APPROVAL_CONFLICT")
    assert stub.count() == 0
    server.start()

    assert server.wait(approved["run"])["status"] == "ok"
    assert server.wait(cancelled["run"])["status"] == "cancelled"
    assert stub.count() == 2


def test_a_decision_recorded_while_the_embedded_server_is_down_is_not_lost(make_server):
    server = make_server()
    request = suspended(server, task_run(plan=True))
    server.kill()

    decision = f"ledger.decide({request['id']!r}, User.objects.get(), 'approve', {request['requestHash']!r})"
    shell = [sys.executable, "-m", "django", "shell", "-c", f"from approvals import ledger; {decision}"]
    subprocess.run(shell, env=server.env, check=True)
    server.start()

    assert server.wait(request["run"])["status"] == "ok"
