"""Notifications through a real server's Celery worker."""

import httpx
import pytest

from tests.approvals.scenes import approve, suspended, task_run
from tests.support.waiting import eventually


def add_destination(server, medium, **fields):
    with httpx.Client(base_url=server.url, cookies={"sessionid": server.credentials("admin")[1]}) as browser:
        path = f"/settings/notifications/new/{medium}"
        token = browser.get(path).cookies["csrftoken"]
        form = {"name": medium, "requests": "on", "endings": "all", "enabled": "on", "csrfmiddlewaretoken": token}
        assert not browser.post(path, data={**form, **fields}).is_error


@pytest.mark.parametrize("profile", ["embedded", "scaled"])
def test_notifications_are_retried_survive_a_crash_and_never_hold_up_a_run(make_server, webhook, mail_server, profile):
    settings = {
        "OMAWEB_EMAIL_URL": f"smtp://127.0.0.1:{mail_server.port}",
        "OMAWEB_EMAIL_FROM": "omaweb@example.org",
        "OMAWEB_NOTIFICATION_RETRY_S": "0.1",
    }
    server = make_server(profile, env=settings)
    add_destination(server, "webhook", new_url=webhook.url)
    add_destination(server, "email", recipients="ops@example.org")
    webhook.answering.clear()

    request = suspended(server, task_run(plan=True))
    assert approve(server, request)["status"] == "ok"

    eventually(lambda: len(mail_server.received) == 2)
    assert [message["subject"].split(":")[0] for _, message in mail_server.received] == [
        "[omaweb] Approval needed",
        "[omaweb] Run succeeded",
    ]
    webhook.statuses = [503] * 100
    webhook.answering.set()
    eventually(lambda: len(server.sql("SELECT 1 FROM approvals_delivery WHERE note <> ''")) == 2)
    server.kill()
    webhook.statuses = []
    server.start()

    eventually(lambda: server.sql("SELECT DISTINCT state FROM approvals_delivery") == [("sent",)], timeout=120)
    last = {sent.json["type"]: sent.json["data"] for sent in webhook.received}
    assert last["approval.requested"]["approval"]["url"] == f"{server.url}/inbox/{request['id']}"
    assert last["run.ended"]["run"]["status"] == "ok"
