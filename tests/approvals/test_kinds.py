"""What approving, rejecting and editing does to a run, for each kind of request."""

import hashlib

import pytest

from tests.approvals.scenes import (
    PLAN,
    approve,
    calls,
    decide,
    edit,
    goal_run,
    last_prompt,
    models_called,
    pending,
    refusal,
    requests_of,
    revision_run,
    statuses,
    suspended,
    task_run,
    tool_run,
    tools_run,
    write,
)
from tests.support.programs import need
from tests.support.teams import task
from tests.support.waiting import eventually


def reject(server, request, reason="Not like this"):
    decide(server.api, request, "reject", reason=reason).raise_for_status()
    return server.wait(request["run"])


def test_a_rejected_plan_ends_the_run_with_the_reason(any_server, stub):
    run = reject(any_server, suspended(any_server, goal_run(stub)), "Too dear")

    assert run["status"] == "rejected"
    assert "Too dear" in run["error"]["message"]
    assert models_called(stub) == ["planner"]


def test_an_edited_plan_is_the_one_that_runs(any_server, stub):
    original = suspended(any_server, goal_run(stub))
    research, writing = original["content"]["tasks"]
    tasks = [{**research, "description": "Only spring tides."}, writing, {**task("Check", writing["id"]), "id": "new"}]

    request = edit(any_server.api, original, tasks=tasks).raise_for_status().json()

    assert (request["status"], request["version"], request["votes"]) == ("pending", 2, [])
    assert request["edits"][0]["replacedContent"] == original["content"]
    assert refusal(decide(any_server.api, original)) == (409, "APPROVAL_STALE_DECISION")
    run = approve(any_server, request)
    assert statuses(run) == {"Research": "completed", "Write": "completed", "Check": "completed"}
    assert "Only spring tides." in stub.calls()[1]["request"]["messages"][-1]["content"]


def test_one_agents_goal_is_a_plan_of_one_task_that_a_reviewer_can_extend(server, stub):
    original = suspended(server, {**goal_run(stub), "agent": "writer"})
    (only,) = original["content"]["tasks"]
    check = {**task("Check", only["id"], assignee="researcher"), "id": "check"}
    stub.script([{"model": "researcher", "replies": [{"text": "Checked."}]}])

    run = approve(server, edit(server.api, original, tasks=[only, check]).json())

    assert (models_called(stub), run["output"]) == (["writer", "researcher"], "Checked.")


def test_a_plan_that_is_sent_back_comes_again_as_a_new_request(any_server, stub):
    first = suspended(any_server, goal_run(stub, PLAN, [task("Just write", assignee="writer")]))

    assert decide(any_server.api, first, "revise", reason="One task is enough").json()["status"] == "sent_back"

    second = pending(any_server, first["run"])
    assert "One task is enough" in last_prompt(stub, "planner")
    assert statuses(approve(any_server, second)) == {"Just write": "completed"}


@pytest.mark.parametrize(("decision", "ending"), [("approve", "ok"), ("reject", "error")])
def test_the_repair_of_an_approved_plan_needs_approval_too(any_server, stub, decision, ending):
    run = approve(any_server, suspended(any_server, revision_run(stub)))
    request = pending(any_server, run["id"])
    assert (request["kind"], request["title"]) == ("revision", "New plan after “Research” failed")
    assert "writer" not in models_called(stub)

    decide(any_server.api, request, decision).raise_for_status()

    run = any_server.wait(run["id"])
    assert run["status"] == ending
    assert ("Retry" in statuses(run)) == (decision == "approve")


@pytest.mark.parametrize("kind", ["task", "round"])
def test_rejecting_a_task_or_a_round_keeps_what_ended_and_skips_the_rest(any_server, kind):
    tasks = [task("A"), task("B", "A"), task("C", "B"), task("D", "C")]
    request = suspended(any_server, task_run(tasks, **{kind: True}))
    while "C" not in request["detail"]:
        request = pending(any_server, approve(any_server, request)["id"])
    assert request["kind"] == kind
    assert refusal(edit(any_server.api, request, arguments={})) == (422, "APPROVAL_VALIDATION_ERROR")

    run = reject(any_server, request)

    assert run["status"] == "rejected"
    assert statuses(run) == {"A": "completed", "B": "completed", "C": "skipped", "D": "skipped"}


def test_of_two_gated_calls_in_one_turn_only_the_approved_one_runs(any_server, stub):
    run = any_server.run(tool_run(stub, calls(write("first.txt"), write("second.txt"))))
    first, second = sorted(requests_of(any_server, run["id"]), key=lambda request: request["detail"])

    decide(any_server.api, second, "reject", reason="Leave that file alone").raise_for_status()

    assert approve(any_server, first)["status"] == "ok"
    assert [arguments["path"] for arguments in tools_run(any_server, run["id"])] == ["first.txt"]
    assert "Leave that file alone" in last_prompt(stub, "coder")


def test_an_edited_call_runs_as_edited_and_the_models_retry_needs_a_new_approval(any_server, stub):
    original = suspended(any_server, tool_run(stub, calls(write("a.txt", "rude")), calls(write("a.txt", "rude"))))
    polite = {"path": "a.txt", "content": "polite"}

    request = edit(any_server.api, original, arguments=polite).raise_for_status().json()

    assert request["content"]["preview"] == {"path": "a.txt", "before": "", "after": "polite", "replaces": ""}
    assert approve(any_server, request)["status"] == "suspended"
    assert "polite" in last_prompt(stub, "coder")
    retry = pending(any_server, request["run"])
    replaced = hashlib.sha256(b"polite").hexdigest()
    assert retry["content"]["preview"] == {"path": "a.txt", "before": "polite", "after": "rude", "replaces": replaced}
    assert reject(any_server, retry)["status"] == "ok"
    assert tools_run(any_server, request["run"]) == [polite]


def test_a_call_whose_request_expired_does_not_run(any_server, stub):
    run_id = any_server.start_run(tool_run(stub, calls(write("a.txt")), expiresAfterMs=1))

    eventually(lambda: requests_of(any_server, run_id, status="expired"))

    assert any_server.wait(run_id)["status"] == "ok"
    assert tools_run(any_server, run_id) == []
    assert "expired" in last_prompt(stub, "coder")


@pytest.mark.parametrize("profile", ["embedded", "scaled"])
def test_a_command_cut_short_by_a_crash_runs_again_only_if_a_reviewer_says_so(make_server, stub, profile):
    need("bwrap")
    server = make_server(profile, env={"OMAWEB_LEASE_SECONDS": "3"})
    command = calls(("bash", {"command": "sleep 4; echo slept"}))
    body = tool_run(stub, command, command, tools=["bash"], waiveTools=["bash"])
    run_ids = [server.start_run(body), server.start_run(body)]
    eventually(lambda: all(tools_run(server, run_id) for run_id in run_ids))

    server.kill()
    server.start()

    again, unknown = (pending(server, run_id) for run_id in run_ids)
    assert (again["kind"], again["detail"]) == ("recovery", "sleep 4; echo slept")
    assert reject(server, unknown)["status"] == "ok"
    assert "unknown" in last_prompt(stub, "coder")
    assert approve(server, again)["status"] == "ok"
    assert [len(tools_run(server, run_id)) for run_id in run_ids] == [2, 1]
