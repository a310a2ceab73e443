"""The inbox's pages, in this process."""

import pytest
from django.test import Client

from approvals import ledger
from approvals.edits import Change
from approvals.models import Approval, Vote
from common.schema import Failure
from runs.engine.approvals import PlanContent, RevisionContent, RoundContent, TaskContent, TaskOutcome, ToolContent
from runs.engine.plan import PlannedTask, PlanPatch
from runs.models import Mail, Run
from tests.approvals.conftest import AGENTS, TASKS

MARKUP = "<script>alert(1)</script>{{ 7|add:7 }}"
MARKED = PlannedTask(id="m", title=MARKUP, description=MARKUP, role=MARKUP)


def call(arguments, preview=None):
    parameters = {"type": "object", "properties": {"timeout": {"type": "integer"}}}
    return ToolContent(
        agent="coder", task_title=MARKUP, tool="bash", arguments=arguments, parameters=parameters, preview=preview or {}
    )


def vote(client, approval, decision="approve", **fields):
    form = {"decision": decision, "requestHash": approval.request_hash, **fields}
    return client.post(f"{approval.get_absolute_url()}/decision", form)


def save(client, approval, query="", **fields):
    return client.post(f"{approval.get_absolute_url()}/edit{query}", {"requestHash": approval.request_hash, **fields})


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("plan", PlanContent(goal=MARKUP, tasks=[MARKED, *TASKS], agents=AGENTS, from_coordinator=True)),
        (
            "revision",
            RevisionContent(
                failed_task=MARKED,
                error=Failure(code="X", message=MARKUP),
                patch=PlanPatch(reason=MARKUP, add=[MARKED], supersede={"a": "m"}),
            ),
        ),
        ("task", TaskContent(task=MARKED, agent=AGENTS[0])),
        (
            "round",
            RoundContent(
                round=1, finished=[TaskOutcome(id="a", title=MARKUP, status="completed", excerpt=MARKUP)], next=[MARKED]
            ),
        ),
        ("tool", call({MARKUP: MARKUP}, {"path": MARKUP, "before": "", "after": MARKUP})),
        ("recovery", call({"command": MARKUP}, {"command": MARKUP})),
    ],
)
def test_every_kind_shows_a_models_markup_as_text(ask, rita, signed_in, kind, content):
    url, client = ask(kind, content).get_absolute_url(), signed_in(rita)

    for path in (url, f"{url}/edit", "/inbox"):
        text = client.get(path, follow=True).text
        assert "<script>alert" not in text
        assert "&lt;script&gt;alert(1)&lt;/script&gt;{{ 7|add:7 }}" in text


def test_hidden_characters_in_a_command_are_spelled_out(ask, rita, signed_in):
    command = "echo safe\u202e\u200b\u00a0\r\U000e0041 é 日本"
    approval, client = ask("tool", call({"command": command}, {"command": command})), signed_in(rita)

    page = client.get(approval.get_absolute_url()).text

    spelled = "⟦U+202E RIGHT-TO-LEFT OVERRIDE⟧⟦U+200B ZERO WIDTH SPACE⟧⟦U+00A0 NO-BREAK SPACE⟧⟦U+000D⟧"
    assert f"echo safe{spelled}⟦U+E0041 TAG LATIN CAPITAL LETTER A⟧ é 日本" in page
    assert "characters that cannot be seen" in page
    assert "\u202e" not in page + client.get("/inbox").text
    assert r"safe\u202e\u200b" in client.get(f"{approval.get_absolute_url()}/edit?json").text


def test_opening_a_link_decides_nothing(ask, rita, signed_in):
    approval = ask()
    url, query = approval.get_absolute_url(), {"decision": "approve", "requestHash": approval.request_hash}
    forger = Client(enforce_csrf_checks=True)
    forger.force_login(rita)

    assert Client().get(url, query).url.startswith("/accounts/login/")
    assert signed_in(rita).get(url, query).status_code == 200
    assert signed_in(rita).get(f"{url}/decision", query).status_code == 405
    assert vote(Client(), approval).url.startswith("/accounts/login/")
    assert vote(forger, approval).status_code == 403
    assert not Vote.objects.exists()


def test_a_user_without_the_role_can_read_but_not_decide_or_edit(ask, signed_in, user_with):
    approval, client = ask(), signed_in(user_with("operator"))

    page = client.get(approval.get_absolute_url()).text

    assert ("Find facts." in page, "You need the reviewer role" in page, 'value="approve"' in page) == (
        True,
        True,
        False,
    )
    assert vote(client, approval).status_code == save(client, approval, tasks="[]").status_code == 403
    assert not Vote.objects.exists()


def test_a_decision_that_comes_second_says_who_was_first_and_keeps_the_reason(ask, rita, rob, signed_in):
    approval = ask()
    vote(signed_in(rob), approval)

    answer = vote(signed_in(rita), approval, "reject", reason="My long explanation")

    assert answer.status_code == 409
    assert "already approved by rob" in answer.text
    assert "My long explanation" in answer.text


def test_an_altered_request_is_not_shown_and_can_be_closed(ask, rita, signed_in):
    approval, client = ask(), signed_in(rita)
    Approval.objects.update(content="garbage")

    page = client.get(approval.get_absolute_url()).text
    assert ("no longer matches its hash" in page, 'value="approve"' in page) == (True, False)
    assert client.get(f"/api/v1/approvals/{approval.id}").json()["content"] is None
    vote(client, approval, "reject")

    assert "APPROVAL_INTEGRITY_ERROR" in Mail.objects.get().event


def test_editing_one_argument_leaves_the_others_and_their_line_breaks_alone(ask, rita, signed_in):
    approval = ask("tool", call({"command": "a\nb", "dos": "a\r\nb", "mixed": "\na\rb\r\n", "timeout": 5}))

    save(signed_in(rita), approval, argument0="a\r\nc", argument1="a\r\nc", argument2="\r\na\r\nb\r\n", argument3="5")

    arguments = Approval.objects.get().verified_content()["arguments"]
    assert arguments == {"command": "a\nc", "dos": "a\r\nc", "mixed": "\na\rb\r\n", "timeout": 5}


@pytest.mark.parametrize(
    ("query", "fields", "fault"),
    [
        ("", {"argument0": "my typing", "argument1": "soon"}, "not valid JSON"),
        ("", {"argument0": "my typing", "argument1": "1.5"}, "not of type"),
        ("?json", {"arguments": '["my typing"]'}, "valid dictionary"),
    ],
)
def test_a_refused_edit_comes_back_filled_in(ask, rita, signed_in, query, fields, fault):
    answer = save(signed_in(rita), ask("tool", call({"command": "ls", "timeout": 5})), query, **fields)

    assert (answer.status_code, fault in answer.text, "my typing" in answer.text) == (422, True, True)


def test_an_edit_that_was_overtaken_comes_back_filled_in(ask, rita, rob, signed_in):
    approval = ask("tool", call({"command": "ls"}))
    ledger.edit(approval.id, rob, approval.request_hash, Change(arguments={"timeout": 1}))

    answer = save(signed_in(rita), approval, argument0="my typing")

    assert (answer.status_code, "my typing" in answer.text) == (409, True)


def test_the_inbox_filters_by_its_url(ask, rita, rob, signed_in):
    mine, robs, done = ask(), ask("tool", call({"command": "make 100%"}), reviewers=["rob"]), ask()
    vote(signed_in(rob), done, "reject")
    client = signed_in(rita)

    def listed(**query):
        return client.get("/inbox", query).context["approvals"]

    assert listed() == [mine]
    assert listed(show="pending") == [robs, mine]
    assert listed(show="history") == listed(run=done.run_id) == listed(status="rejected") == [done]
    assert listed(show="all", kind="tool") == listed(show="all", text="0%") == [robs]
    assert listed(show="all", team="other") == listed(run="unknown") == []
    assert client.get("/inbox", {"show": "nonsense"}).status_code == 422


def test_home_shows_an_operator_what_their_own_runs_wait_for(ask, user_with, signed_in):
    olga = user_with("operator")
    own, _ = ask(starter=olga), ask()

    assert signed_in(olga).get("/inbox/waiting").context["approvals"] == [own]


def test_a_plan_shows_what_the_teams_similar_runs_cost(ask, rita, signed_in):
    for cost, fields in [
        (1, {}),
        (2, {}),
        (6, {}),
        (50, {"status": "error"}),
        (0, {"relation": "replay"}),
        (50, {"team_name": "x"}),
    ]:
        Run.objects.create(
            **{"team_name": "crew", "status": "ok", "cost": cost, "task_count": 2, "tasks_ended": 2, **fields}
        )

    page = signed_in(rita).get(ask().get_absolute_url()).text

    assert "<strong>$2.00</strong>" in page
    assert "$1.00 to $6.00" in page


def test_a_search_of_the_inbox_ignores_the_case_of_any_letter(ask, rita, signed_in):
    wanted, _ = ask(), ask()
    wanted.run.title = "Отчёт (черновик)"
    wanted.run.save()

    assert signed_in(rita).get("/inbox", {"text": "отчёт (Ч"}).context["approvals"] == [wanted]
