"""What is queued, what one try sends, and the admin's page, all in this process."""

import base64
import hashlib
import hmac
from datetime import timedelta

import pytest
from auditlog.models import LogEntry
from django.utils import timezone

from approvals import projectors
from approvals.models import Delivery, Destination
from approvals.notifications.delivery import MOST_ATTEMPTS, send_due
from runs.engine.events import RunFinished
from runs.models import Run

PAGE = "/settings/notifications"
EVENTS = {"requests": "on", "endings": "all", "enabled": "on"}


@pytest.fixture
def admin(signed_in, user_with):
    return signed_in(user_with("admin", name="ada"))


@pytest.fixture
def hooked(admin, webhook, settings):
    """A webhook destination, with its `signing_secret`."""
    settings.PUBLIC_URL = "https://omaweb.example"
    answer = admin.post(f"{PAGE}/new/webhook", {"name": "chat", "new_url": webhook.url, **EVENTS})
    destination = Destination.objects.get()
    destination.signing_secret = answer.context["secret"]
    return destination


@pytest.fixture
def mailed(admin, mail_server, settings):
    settings.EMAIL_ENABLED = True
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mail_server.port
    admin.post(f"{PAGE}/new/email", {"name": "ops", "recipients": "a@example.org, b@example.org", **EVENTS})
    return Destination.objects.get()


def end(status="ok", **fields):
    run = Run.objects.create(**{"team_name": "crew", "title": "Tides", "status": status, **fields})
    projectors.finish_run(run.id, RunFinished(status=status))
    return run


def try_now(destination):
    Delivery.objects.update(due_at=timezone.now())
    send_due(destination.pk)
    return Delivery.objects.latest("pk")


def test_a_webhook_is_signed_and_links_to_the_request(hooked, webhook, ask, settings):
    settings.PUBLIC_URL = ""  # As on a worker that was not told the address.
    approval = ask()

    assert try_now(hooked).state == "sent"

    (sent,) = webhook.received
    signed = f"{sent.headers['webhook-id']}.{sent.headers['webhook-timestamp']}.".encode() + sent.body
    key = base64.b64decode(hooked.signing_secret.removeprefix("whsec_"))
    assert (
        sent.headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, hashlib.sha256)).decode()
    )
    assert (sent.json["type"], sent.json["data"]["approval"]["id"]) == ("approval.requested", approval.id)
    assert f"<https://omaweb.example/inbox/{approval.id}|Open in omaweb>" in sent.json["text"]


def test_a_goal_cannot_mention_a_slack_channel_or_leak_a_password(hooked, webhook):
    end("error", title="<!channel> log in with password=hunter2", error={"code": "TASK_FAILED", "message": "private"})

    try_now(hooked)

    (sent,) = webhook.received
    assert sent.json["text"].startswith("*Run failed: &lt;!channel&gt;")
    assert b"hunter2" not in sent.body
    assert b"private" not in sent.body


@pytest.mark.parametrize(("status", "state"), [(302, "failed"), (404, "failed"), (429, "pending"), (503, "pending")])
def test_only_a_passing_fault_is_retried_and_no_redirect_is_followed(hooked, webhook, status, state):
    webhook.statuses = [status]
    end()

    delivery = try_now(hooked)

    assert (delivery.state, len(webhook.received)) == (state, 1)
    assert str(status) in delivery.note
    assert "private-part" not in delivery.note


def test_a_rate_limited_webhook_waits_as_long_as_it_was_asked_to(hooked, webhook):
    webhook.statuses, webhook.pause_s = [429], 600
    end()

    assert try_now(hooked).due_at - timezone.now() > timedelta(minutes=9)


def test_the_rest_of_a_burst_waits_out_the_pause_and_keeps_its_tries(hooked, webhook):
    webhook.statuses, webhook.pause_s = [429], 600
    end()
    end()

    waiting = try_now(hooked)

    assert (len(webhook.received), waiting.state, waiting.attempts) == (1, "pending", 0)
    assert waiting.due_at - timezone.now() > timedelta(minutes=9)


def test_retries_back_off_give_up_and_can_be_started_again(hooked, webhook, admin):
    webhook.statuses = [500] * MOST_ATTEMPTS
    end()

    waits = [try_now(hooked).due_at - timezone.now() for _ in range(MOST_ATTEMPTS)]

    assert waits == sorted(waits)
    assert sum(waits[:-1], timedelta()) > timedelta(hours=3)
    delivery = try_now(hooked)
    assert delivery.state == "failed"
    admin.post(f"{PAGE}/deliveries/{delivery.id}/retry")
    assert try_now(hooked).state == "sent"
    assert [sent.headers["webhook-id"] for sent in webhook.received] == [delivery.id] * (MOST_ATTEMPTS + 1)


@pytest.mark.parametrize(
    ("destination", "run", "queued"),
    [
        ({"endings": "failures"}, {"status": "ok"}, 0),
        ({"endings": "failures"}, {"status": "timeout"}, 1),
        ({"endings": "none"}, {"status": "error"}, 0),
        ({"team_name": "other"}, {}, 0),
        ({"team_name": "crew"}, {}, 1),
        ({"enabled": False}, {}, 0),
        ({}, {"background": True}, 0),
    ],
)
def test_a_destination_hears_only_of_the_endings_that_it_chose(hooked, destination, run, queued):
    Destination.objects.update(**destination)

    end(**run)

    assert Delivery.objects.count() == queued


def test_an_email_reaches_its_recipients_and_the_reviewers_who_may_decide(mailed, mail_server, ask, user_with):
    people = {
        name: user_with(role, name=name) for name, role in [("rita", "reviewer"), ("sam", "admin"), ("vi", "viewer")]
    }
    for name, user in people.items():
        user.email = f"{name}@example.org"
        user.save()
    Destination.objects.update(people_concerned=True)
    approval = ask(starter=people["sam"], bar_starter=True)
    end(title="Gezeiten für\r\nBcc: eve@example.org", started_by=people["sam"])

    try_now(mailed)

    (asked, request), (told, ending) = mail_server.received
    assert asked == ["a@example.org", "b@example.org", "rita@example.org"]
    assert request["subject"] == "[omaweb] Approval needed: Plan of 2 tasks"
    assert f"/inbox/{approval.id}" in request.get_content()
    assert told == ["a@example.org", "b@example.org", "sam@example.org"]
    assert ending["subject"].strip() == "[omaweb] Run succeeded: Gezeiten für Bcc: eve@example.org"


@pytest.mark.parametrize(("answer", "state"), [("451 Try later", "pending"), ("554 Never", "failed")])
def test_a_mail_servers_refusal_is_retried_only_if_it_is_temporary(mailed, mail_server, answer, state):
    mail_server.refusals = [answer]
    end()

    delivery = try_now(mailed)

    assert (delivery.state, answer[4:] in delivery.note) == (state, True)


@pytest.mark.parametrize(
    ("names", "answer", "state", "reached"),
    [
        ("a", "550 No such user", "failed", [["b@example.org"]]),
        ("ab", "550 No such user", "failed", []),
        ("ab", "450 Greylisted", "pending", []),
    ],
)
def test_an_address_that_the_mail_server_refuses_is_named(mailed, mail_server, names, answer, state, reached):
    mail_server.unwelcome = {f"{name}@example.org": answer for name in names}
    end()

    delivery = try_now(mailed)

    assert (delivery.state, [told for told, _ in mail_server.received]) == (state, reached)
    assert f"a@example.org ({answer})" in delivery.note


def test_a_mail_server_without_the_tls_that_was_asked_for_gets_nothing(mailed, mail_server, settings):
    settings.EMAIL_USE_TLS = True
    end()

    delivery = try_now(mailed)

    assert (delivery.state, "OMAWEB_EMAIL_URL" in delivery.note, mail_server.received) == ("failed", True, [])


def test_an_email_that_concerns_nobody_is_skipped(mailed, mail_server):
    Destination.objects.update(recipients=[], people_concerned=True)
    end()

    assert (try_now(mailed).state, mail_server.received) == ("skipped", [])


def test_the_test_button_says_what_is_wrong(mailed, admin, settings, mail_server):
    assert "Sent a test to ops" in admin.post(f"{PAGE}/{mailed.pk}/test", follow=True).text
    settings.EMAIL_ENABLED = False

    assert "Set OMAWEB_EMAIL_URL" in admin.post(f"{PAGE}/{mailed.pk}/test", follow=True).text
    assert len(mail_server.received) == 1


def test_a_webhooks_url_and_secret_are_never_stored_shown_or_audited_in_the_clear(hooked, admin, webhook):
    admin.post(f"{PAGE}/{hooked.pk}", {"name": "renamed", "new_url": "", **EVENTS})
    admin.post(f"{PAGE}/{hooked.pk}/test")
    replaced = admin.post(f"{PAGE}/{hooked.pk}", {"name": "renamed", "replace_secret": "on", **EVENTS}).context[
        "secret"
    ]

    assert [sent.path for sent in webhook.received] == ["/hooks/private-part"]
    assert replaced != hooked.signing_secret
    audited = LogEntry.objects.filter(content_type__model="destination").order_by("pk")
    assert [list(entry.changes_dict) for entry in audited][1:] == [["name"], ["secrets_changed_at"]]
    assert {entry.actor.username for entry in audited} == {"ada"}
    everything = f"{list(Destination.objects.values())} {list(audited.values())}"
    everything += admin.get(PAGE).text + admin.get(f"{PAGE}/{hooked.pk}").text
    assert not [secret for secret in ("private-part", hooked.signing_secret, replaced) if secret in everything]


@pytest.mark.parametrize(
    ("medium", "fields", "fault"),
    [
        ("webhook", {"new_url": "file:///hooks"}, "starts with https://"),
        ("webhook", {"new_url": "hooks.example/x"}, "starts with https://"),
        ("webhook", {"new_url": f"https://{'a' * 300}.invalid"}, "starts with https://"),
        ("webhook", {"new_url": "https://xn--/"}, "starts with https://"),
        ("email", {"recipients": "a@example.org b.example.org"}, "b.example.org is not an email address"),
        ("email", {"recipients": ""}, "Give an address"),
        ("email", {"recipients": "a@example.org", "requests": "", "endings": "none"}, "at least one event"),
    ],
)
def test_a_faulty_form_comes_back_filled_in(admin, medium, fields, fault):
    answer = admin.post(f"{PAGE}/new/{medium}", {"name": "kept name", **EVENTS, **fields})

    assert (answer.status_code, fault in answer.text, "kept name" in answer.text) == (422, True, True)
    assert not Destination.objects.exists()


def test_only_an_admin_reaches_notification_settings(hooked, signed_in, user_with, admin):
    end()
    client = signed_in(user_with("operator", "reviewer"))
    paths = [
        "new/webhook",
        hooked.pk,
        f"{hooked.pk}/test",
        f"{hooked.pk}/delete",
        f"deliveries/{Delivery.objects.get().id}/retry",
    ]

    assert {client.get(PAGE).status_code, *(client.post(f"{PAGE}/{path}").status_code for path in paths)} == {403}
    admin.post(f"{PAGE}/{hooked.pk}/delete")
    assert not Delivery.objects.exists()
