import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from common import client as client_module
from common.client import Client, NotConnected, Unreachable, printable
from common.errors import Issue, Refusal
from omaweb.run_client.follow import start
from tests.support.services import free_port

HANG_UP = None


@pytest.fixture
def answering(monkeypatch):
    """A client of a server that gives these answers in turn, and the requests that it received."""
    monkeypatch.setattr(client_module, "RETRY_PAUSE_S", 0.01)
    answers, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(self)
            if (answer := answers.pop(0)) is not HANG_UP:
                status, body = answer
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_POST = do_GET

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    client = Client(f"http://127.0.0.1:{server.server_port}/", " fake\n")
    yield lambda *given: (answers.extend(given), (client, requests))[1]
    client.close()
    server.shutdown()
    server.server_close()


def test_a_call_carries_the_token_and_leaves_out_empty_parameters(answering):
    client, requests = answering((200, {"items": []}))
    assert client.get("/runs", status="ok", team=None) == {"items": []}
    assert (requests[0].path, requests[0].headers["Authorization"]) == ("/api/v1/runs?status=ok", "Bearer fake")


def test_a_refusal_keeps_its_code_status_and_every_issue(answering):
    issues = [{"message": message, "path": "tasks", "code": "X"} for message in ("First", "Second\x1b[2J")]
    client, _ = answering((422, {"error": {"code": "BAD", "message": "tasks: First (and 1 more)", "issues": issues}}))
    with pytest.raises(Refusal) as refused:
        client.post("/runs", {})
    assert refused.value.message == "tasks: First (and 1 more)\n  tasks: Second\ufffd[2J"
    assert (refused.value.code, refused.value.status, refused.value.issues[0]) == (
        "BAD",
        422,
        Issue("First", "tasks", "X"),
    )


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ((401, {}), "does not accept this token"),
        ((200, b"<html>"), "Is it an omaweb server"),
        ((404, {"error": "gone"}), "Is it an omaweb server"),
        ((500, b"oops"), "Its log says why"),
        ((302, b""), "redirects to /elsewhere"),
        ((503, {"error": {"code": "UNAVAILABLE", "message": "The database is down."}}), "The database is down"),
    ],
)
def test_other_answers_say_what_to_do(answering, answer, advice):
    client, requests = answering(answer)
    with pytest.raises(Refusal, match=advice):
        client.get("/runs")
    assert len(requests) == 1


def test_waiting_goes_on_through_a_restart(answering):
    client, _ = answering((200, {"done": False}), HANG_UP, (502, b""), (200, {"done": True}))
    assert client.wait("/runs/1", lambda run: run["done"]) == {"done": True}


def test_waiting_gives_up_on_a_server_that_stays_away():
    with pytest.raises(Unreachable, match="omaweb serve"):
        Client(f"http://127.0.0.1:{free_port()}", "fake", patience_s=0.01).wait("/runs/1", bool)


def test_a_start_whose_answer_was_lost_is_repeated_with_the_same_key(answering):
    client, requests = answering(HANG_UP, (202, {"id": "r"}))
    assert start(client, {}, "k") == {"id": "r"}
    assert [request.headers["Idempotency-Key"] for request in requests] == ["k", "k"]


def test_a_start_that_reaches_no_server_is_not_repeated():
    with pytest.raises(NotConnected):
        start(Client(f"http://127.0.0.1:{free_port()}", "fake", patience_s=3600), {}, "k")


@pytest.mark.parametrize(
    ("url", "token", "named"),
    [
        ("localhost:1", "t", "--url"),
        ("http://127.0.0.1:port", "t", "--url"),
        ("http://127.0.0.1:1", "", "OMAWEB_TOKEN"),
    ],
)
def test_a_bad_address_or_token_is_refused_before_any_call(url, token, named):
    with pytest.raises(Refusal, match=named):
        Client(url, token)


def test_printable_text_keeps_lines_and_tabs_and_no_other_control():
    assert printable("a\r\n\tb\x1b]0;x\x07\r\x9b\u202e中") == "a\n\tb\ufffd]0;x\ufffd\ufffd\ufffd\ufffd中"


@pytest.mark.parametrize("words", [[], ["run"], ["gate"], ["approvals"]])
def test_help_and_the_commands_that_call_a_server_import_neither_django_nor_litellm(words):
    code = "import sys, omaweb.cli; omaweb.cli.main(standalone_mode=False); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code, *words, "--help"], capture_output=True, text=True, check=True)
    *shown, imported = ran.stdout.splitlines()
    assert not {"django", "litellm"} & set(imported.split())
    assert words or "  serve          Migrate and serve." in shown
