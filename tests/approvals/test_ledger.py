"""Who may decide, and what an edit may change."""

import json
from datetime import timedelta
from unittest.mock import patch

import pytest
from auditlog.models import LogEntry
from django.utils import timezone

from approvals import ledger, projectors
from approvals.edits import Change
from approvals.errors import AlreadyDecided, Altered, InvalidDecision, StaleDecision
from approvals.listing import waiting_for
from approvals.models import Approval, Edit, Vote
from common.errors import Forbidden
from common.text import digest
from runs.engine.approvals import PlanContent, ToolContent
from runs.engine.events import RunFinished, read_event
from runs.models import Mail, Run
from tests.approvals.conftest import AGENTS, TASKS

PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


def vote(approval, user, decision="approve", reason=""):
    return ledger.decide(approval.id, user, decision, approval.request_hash, reason)


def change(approval, user, **fields):
    return ledger.edit(approval.id, user, approval.request_hash, Change(**fields))


def posted():
    return [read_event(mail.event) for mail in Mail.objects.all()]


def call(arguments, preview, parameters=PARAMETERS):
    return ToolContent(
        agent="coder", task_title="Code", tool="t", arguments=arguments, parameters=parameters, preview=preview
    )


def test_a_quorum_needs_distinct_reviewers(ask, rita, rob):
    approval = ask(quorum=2)

    assert vote(approval, rita).status == "pending"
    with pytest.raises(AlreadyDecided, match="approved this already"):
        vote(approval, rita)
    assert (posted(), list(waiting_for(rita)), list(waiting_for(rob))) == ([], [], [approval])

    assert vote(approval, rob).status == "approved"
    assert [(event.decision, event.reviewers, event.content) for event in posted()] == [
        ("approve", ["rita", "rob"], None)
    ]


def test_one_rejection_ends_a_request_whatever_its_quorum(ask, rita, rob):
    approval = vote(ask(quorum=3), rita)

    assert vote(approval, rob, "reject", " No\0 ").status == "rejected"
    assert [(event.decision, event.reviewers, event.reason) for event in posted()] == [("reject", ["rob"], "No\ufffd")]
    with pytest.raises(AlreadyDecided, match="already rejected by rob"):
        vote(approval, rita)


@pytest.mark.parametrize("name", ["rob", "Rita", "rit", "admin"])
def test_only_named_reviewers_decide_even_against_an_admin(ask, rita, user_with, name):
    approval, other = ask(reviewers=["rita", "zoë"]), user_with("admin", name=name)

    with pytest.raises(Forbidden, match="rita, zoë"):
        vote(approval, other)
    assert list(waiting_for(other)) == []
    assert list(waiting_for(user_with("reviewer", name="zoë"))) == [approval]
    assert vote(approval, rita).status == "approved"


def test_being_named_does_not_replace_the_role(ask, user_with):
    with pytest.raises(Forbidden, match="reviewer role"):
        vote(ask(reviewers=["olga"]), user_with("operator", name="olga"))


def test_a_barred_starter_can_neither_decide_nor_edit(ask, rita, rob):
    approval, unbarred = ask(starter=rita, bar_starter=True), ask(starter=rita)

    with pytest.raises(Forbidden, match="You started this run"):
        vote(approval, rita)
    with pytest.raises(Forbidden, match="You started this run"):
        change(approval, rita, tasks=TASKS[:1])
    assert list(waiting_for(rita)) == [unbarred]
    assert vote(approval, rob).status == "approved"


def test_a_decision_after_the_expiry_is_refused_before_any_sweep(ask, rita):
    approval = ask(expires_after_ms=60_000)
    ledger.expire_overdue()
    assert posted() == []

    later = timezone.now() + timedelta(minutes=2)
    with patch("django.utils.timezone.now", return_value=later), pytest.raises(StaleDecision, match="expired"):
        vote(approval, rita)

    assert [(event.decision, event.code) for event in posted()] == [("reject", "APPROVAL_EXPIRED")]
    assert not Vote.objects.exists()


@pytest.mark.parametrize("content", ["{not json", "[]", '{"tasks": []}'])
def test_altered_content_is_caught_even_if_the_hash_beside_it_was_made_to_match(ask, rita, content):
    approval = ask()
    forged = "0" * 64 if content == "{not json" else digest(json.loads(content))
    Approval.objects.update(content=content, request_hash=forged)

    with pytest.raises(Altered):
        ledger.decide(approval.id, rita, "approve", forged)

    assert [(event.decision, event.code) for event in posted()] == [("reject", "APPROVAL_INTEGRITY_ERROR")]


def test_an_edit_voids_earlier_votes_even_when_a_second_edit_undoes_it(ask, rita, rob):
    original = vote(ask(quorum=2), rita)

    restored = change(change(original, rob, tasks=TASKS[:1]), rob, tasks=TASKS)

    assert (restored.version, restored.request_hash) == (3, original.request_hash)
    assert vote(restored, rob).status == "pending"
    assert vote(restored, rita).status == "approved"


def test_an_edit_of_a_version_that_someone_replaced_is_stale(ask, rita, rob):
    approval = ask()
    change(approval, rita, tasks=TASKS[:1])

    with pytest.raises(StaleDecision):
        change(approval, rob, tasks=TASKS[::-1])


def test_an_invalid_plan_is_refused_with_every_fault_named(ask, rita):
    broken = [TASKS[0].model_copy(update={"assignee": "nobody"}), TASKS[1].model_copy(update={"depends_on": ("zz",)})]

    with pytest.raises(InvalidDecision) as raised:
        change(ask(), rita, tasks=broken)

    assert "nobody" in raised.value.message
    assert "zz" in raised.value.message
    assert not Edit.objects.exists()


@pytest.mark.parametrize(
    ("kind", "parameters", "fields", "fault"),
    [
        ("tool", PARAMETERS, {"arguments": {"path": 7}}, "not of type 'string'"),
        ("tool", PARAMETERS, {"arguments": {"path": "a"}}, "changes nothing"),
        ("tool", PARAMETERS, {"tasks": TASKS}, "gives `arguments` and nothing else"),
        ("tool", None, {"arguments": {"path": "b"}}, "cannot be edited"),
        ("recovery", PARAMETERS, {"arguments": {"path": "b"}}, "cannot be edited"),
    ],
)
def test_an_edit_of_a_call_is_checked(ask, rita, kind, parameters, fields, fault):
    with pytest.raises(InvalidDecision, match=fault):
        change(ask(kind, call({"path": "a"}, {}, parameters)), rita, **fields)


@pytest.mark.parametrize(
    ("arguments", "preview", "edited", "expected"),
    [
        ({"command": "ls"}, {"command": "ls"}, {"command": "pwd"}, {"command": "pwd"}),
        ({"content": "x"}, {"before": "old", "after": "x"}, {"content": "y"}, {"before": "old", "after": "y"}),
        ({"content": "x"}, {"before": "old", "after": "x"}, {"content": "x", "path": "other"}, {}),
        ({"content": "long x"}, {"before": "an excerpt", "after": "x"}, {"content": "y"}, {}),
        ({"old_string": "o", "new_string": "x"}, {"before": "o", "after": "x"}, {"new_string": "y"}, {}),
    ],
)
def test_an_edited_calls_preview_is_true_or_absent(ask, rita, arguments, preview, edited, expected):
    approval = ask("tool", call({"path": "a", **arguments}, preview))

    approval = change(approval, rita, arguments={"path": "a", **arguments, **edited})

    assert approval.verified_content()["preview"] == expected


def test_only_the_coordinators_plan_can_be_sent_back_and_only_with_a_comment(ask, rita):
    users_plan = PlanContent(goal=None, tasks=TASKS, agents=AGENTS, from_coordinator=False)

    with pytest.raises(InvalidDecision, match="coordinator made"):
        vote(ask(content=users_plan), rita, "revise", "Shorter")
    with pytest.raises(InvalidDecision, match="what to change"):
        vote(ask(), rita, "revise", "  ")


def test_a_finished_run_leaves_nothing_pending(ask, rita):
    decided = vote(ask(), rita)
    ask(run=decided.run)

    projectors.finish_run(decided.run_id, RunFinished(status="error"))

    assert sorted(Approval.objects.values_list("status", flat=True)) == ["approved", "withdrawn"]


def test_a_run_without_requests_or_listeners_ends_with_one_query(db, django_assert_num_queries):
    run = Run.objects.create(team_name="crew", title="Quiet")

    with django_assert_num_queries(1):
        projectors.finish_run(run.id, RunFinished(status="ok"))


def test_votes_and_edits_are_audited_and_outlive_their_reviewer_but_not_their_run(ask, rita):
    approval = vote(change(ask(), rita, tasks=TASKS[:1]), rita, "reject", "Too thin")

    rita.delete()
    assert Approval.objects.get().deciders() == ["rita"]
    approval.run.delete()

    assert not Vote.objects.exists()
    assert not Edit.objects.exists()
    edited, rejected = LogEntry.objects.filter(content_type__app_label="approvals").order_by("pk")
    assert edited.changes_dict["request_hash"][1] == approval.request_hash
    assert rejected.object_repr == f"Plan of 1 task (run {approval.run_id}): rejected"
    assert rejected.changes_dict["reason"][1] == "Too thin"
