"""A loopback HTTP server that answers with exactly the bytes that a test gives it."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    """With `hold`, the connection stays open after the body until the client closes it."""

    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hold: bool = False
    reason: str | None = None


@dataclass
class Received:
    path: str
    headers: dict
    body: dict | None
    port: int


def json_answer(value, status=200, **headers):
    return Answer(json.dumps(value).encode(), status, {"content-type": "application/json", **headers})


def event_stream(*events, hold=False):
    """Events are objects, or text that is sent as it is."""
    lines = (each if isinstance(each, str) else f"data: {json.dumps(each)}" for each in events)
    return Answer("".join(f"{line}\n\n" for line in lines).encode(), 200, {"content-type": "text/event-stream"}, hold)


class WireServer(ThreadingHTTPServer):
    """Answers are used in order and the last one repeats. A function is called with the request; None hangs up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = [Answer(status=404)]
        self.received = []
        self.hung_up = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def script(self, *answers):
        self.answers = list(answers)

    def answer(self, request):
        self.received.append(request)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        return answer(request) if callable(answer) else answer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Received(self.path, headers, json.loads(body or "null"), self.client_address[1]))
        if answer is None:
            self.close_connection = True
            return
        self.send_response(answer.status, answer.reason)
        for name, value in {"content-length": len(answer.body) + answer.hold, **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer.body)
        if answer.hold:
            self.rfile.read()
            self.server.hung_up.set()

    do_GET = do_POST

    def log_message(self, *args):
        pass
