"""A webhook endpoint and a mail server on loopback, which keep what they receive."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller

from tests.support.services import free_port


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Webhook:
    """Answers with each of `statuses` in turn, then with 200, and only while `answering` is set."""

    def __init__(self):
        self.received, self.statuses, self.answering = [], [], threading.Event()
        self.answering.set()
        self.pause_s = 0
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                webhook.received.append(Received(self.path, dict(self.headers), body))
                webhook.answering.wait()
                self.send_response(webhook.statuses.pop(0) if webhook.statuses else 200)
                self.send_header("location", "/elsewhere")
                self.send_header("retry-after", str(webhook.pause_s))
                self.end_headers()

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hooks/private-part"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()


class MailServer:
    """Answers with each of `refusals` in turn, then accepts. `unwelcome` maps an address to its refusal."""

    def __init__(self):
        self.received, self.refusals, self.port = [], [], free_port()
        self.unwelcome = {}
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="localhost", ready_timeout=60
        )
        self._controller.start()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.unwelcome:
            envelope.rcpt_tos.append(address)
        return self.unwelcome.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop(0)
        self.received.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"

    def stop(self):
        self._controller.stop()
