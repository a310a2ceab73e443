"""The API's answers to bad input, and the command."""

import json

import pytest
from auditlog.models import LogEntry

from approvals.models import Approval
from tests.approvals.scenes import PLAN, calls, goal_run, pending, suspended, tool_run, tools_run, write


def post_decision(client, approval_id, body):
    return client.post(f"/api/v1/approvals/{approval_id}/decision", body, content_type="application/json")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"decision": "maybe"}, "decision"),
        ({"requestHash": None}, "requestHash"),
        ({"reviewer": "somebody else"}, "reviewer"),
        ({"reason": "x" * 10_001}, "reason"),
    ],
)
def test_a_malformed_decision_is_refused_by_name(ask, rita, signed_in, fields, named):
    approval = ask()

    answer = post_decision(
        signed_in(rita), approval.id, {"decision": "approve", "requestHash": approval.request_hash, **fields}
    )

    assert (answer.status_code, answer.json()["error"]["code"]) == (422, "APPROVAL_VALIDATION_ERROR")
    assert named in answer.json()["error"]["message"]
    assert Approval.objects.get().pending


def test_an_unknown_request_is_not_found(rita, signed_in):
    answer = post_decision(signed_in(rita), "0" * 32, {"decision": "approve", "requestHash": "x"})

    assert (answer.status_code, answer.json()["error"]["code"]) == (404, "APPROVAL_NOT_FOUND")


def test_the_audit_log_names_the_owner_of_the_token_that_voted(ask, rita, signed_in):
    approval = ask()

    post_decision(signed_in(rita), approval.id, {"decision": "approve", "requestHash": approval.request_hash})

    assert LogEntry.objects.get(content_type__model="vote").actor == rita


def test_the_list_filters_and_pages_in_a_fixed_number_of_queries(ask, rita, signed_in, django_assert_max_num_queries):
    first, *others = [ask() for _ in range(12)]
    robs = ask(reviewers=["rob"])
    client = signed_in(rita)

    def listed(**query):
        return [each["id"] for each in client.get("/api/v1/approvals", query).json()["items"]]

    assert listed(run=first.run_id, status="pending") == [first.id]
    assert listed(status="approved") == listed(kind="tool") == listed(team="other") == []
    assert listed(limit=1) == [robs.id]
    assert listed(limit=1, mine=True) == [others[-1].id]
    assert listed(cursor=others[0].id) == [first.id]
    assert client.get("/api/v1/approvals", {"status": "open"}).status_code == 422
    with django_assert_max_num_queries(7):
        listed()


def test_the_command_lists_shows_edits_and_approves(server, stub, tmp_path):
    request = suspended(server, tool_run(stub, calls(write("a.txt", "x\u202e\x1b[2J"))))
    change = tmp_path / "change.yaml"
    change.write_text("arguments: {path: a.txt, content: plain}")

    assert request["id"] in server.command("approvals", "list", "--run", request["run"]).stdout
    shown = server.command("approvals", "show", request["id"]).stdout
    assert request["requestHash"] in shown
    assert r"x⟦U+202E RIGHT-TO-LEFT OVERRIDE⟧\u001b[2J" in shown
    edited = server.command(
        "approvals", "edit", request["id"], "--hash", request["requestHash"], "--file", change, "--json"
    )
    stale = server.command("approvals", "approve", request["id"], "--hash", request["requestHash"])
    assert (stale.returncode, "read it again" in stale.stderr) == (2, True)
    approved = server.command("approvals", "approve", request["id"], "--hash", json.loads(edited.stdout)["requestHash"])

    assert "Status:  approved" in approved.stdout
    assert server.wait(request["run"])["status"] == "ok"
    assert tools_run(server, request["run"]) == [{"path": "a.txt", "content": "plain"}]


def test_the_command_sends_back_and_rejects(server, stub):
    request = suspended(server, goal_run(stub, PLAN, PLAN[:1]))

    server.command("approvals", "send-back", request["id"], "--hash", request["requestHash"], "--reason", "Shorter")
    request = pending(server, request["run"])
    server.command("approvals", "reject", request["id"], "--hash", request["requestHash"], "--reason", "Never mind")

    assert request["title"] == "Plan of 1 task"
    assert "Never mind" in server.wait(request["run"])["error"]["message"]
