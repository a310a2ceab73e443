import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.runs.viewer.runpage import REFUSED
from tests.support.teams import task, team
from tests.support.waiting import eventually


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, once `answering` is set. It refuses connections until it is started."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies, self.status, self.answering = [], 200, threading.Event()
        self.answering.set()
        self.started = False

    def start(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, daemon=True).start()
        self.started = True

    def spans_of(self, run):
        requests = map(ExportTraceServiceRequest.FromString, list(self.bodies))
        spans = [span for request in requests for span in request.resource_spans[0].scope_spans[0].spans]
        return [span for span in spans if span.trace_id.hex() == run["id"]]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/v1/traces"
        self.server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        self.server.answering.wait()
        self.send_response(self.server.status)
        self.send_header("content-length", "0")
        self.end_headers()


@pytest.fixture
def stopped_receiver():
    with Receiver() as receiver:
        yield receiver
        receiver.answering.set()
        if receiver.started:
            receiver.shutdown()


@pytest.fixture
def receiver(stopped_receiver):
    stopped_receiver.start()
    return stopped_receiver


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def tree(spans, parent=b""):
    return [(span.name, *tree(spans, span.span_id)) for span in spans if span.parent_span_id == parent]


def zebra_run(server, stub):
    call = {"name": "memory_write", "arguments": json.dumps({"key": "note", "value": "zebra password=hunter2"})}
    stub.script(
        [
            {"model": "researcher", "replies": [{"toolCalls": [call]}, {"text": "zebra"}]},
            {"model": "writer", "replies": [REFUSED | {"error": {"message": "zebra"}}]},
        ]
    )
    agents = [{"name": "researcher", "tools": ["memory_write"]}, "writer"]
    tasks = [task("Find", assignee="researcher", description="Find a zebra."), task("Write", "Find", assignee="writer")]
    return server.run({"team": team("zoo", agents), "tasks": tasks, "metadata": {"ticket": "T-1"}})


@pytest.mark.parametrize("profile", ["embedded", "scaled"])
def test_a_receiver_gets_the_span_tree_without_content_and_a_broken_one_changes_no_run(
    make_server, stub, receiver, profile
):
    server = make_server(profile, env={"OMAWEB_OTLP_ENDPOINT": receiver.url})
    run = zebra_run(server, stub)
    spans = eventually(lambda: receiver.spans_of(run))
    assert tree(spans) == [
        (
            "invoke_workflow zoo",
            (
                "execute_task",
                ("invoke_agent researcher", ("chat researcher",), ("execute_tool memory_write",), ("chat researcher",)),
            ),
            ("execute_task", ("invoke_agent writer", ("chat writer",))),
        )
    ]
    root, find, write = spans[:3]
    assert root.span_id.hex() == server.api.get(f"/runs/{run['id']}/receipt").json()["rootSpanId"]
    assert attributes(root)["oma.meta.ticket"] == "T-1"
    assert [link.span_id for link in write.links] == [find.span_id]
    assert (find.status.code, write.status.code) == (0, 2)
    assert all(
        root.start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano <= root.end_time_unix_nano
        for span in spans
    )
    chat = attributes(next(span for span in spans if span.name == "chat researcher"))
    assert (chat["gen_ai.operation.name"], chat["gen_ai.provider.name"]) == ("chat", "openai")
    assert sum(attributes(span).get("gen_ai.usage.input_tokens", 0) for span in spans) == run["usage"]["inputTokens"]
    assert b"zebra" not in b"".join(receiver.bodies)

    stub.script([])
    held = server.run({"team": team(), "tasks": [task("Work")], "options": {"approvals": {"plan": True}}})
    server.api.post(f"/runs/{held['id']}/cancel").raise_for_status()
    assert attributes(eventually(lambda: receiver.spans_of(held))[0])["oma.status"] == "cancelled"
    assert len(receiver.spans_of(run)) == len(spans)

    receiver.status = 400
    receiver.answering.clear()
    runs = [server.run({"team": team(), "tasks": [task("Work")]}) for _ in range(6)]
    assert {each["status"] for each in runs} == {"ok"}
    receiver.answering.set()
    eventually(lambda: f"did not take the trace of run {runs[-1]['id']}" in server.log.read_text())


def test_a_trace_outlasts_a_brief_outage_of_the_receiver(make_server, stopped_receiver):
    server = make_server(env={"OMAWEB_OTLP_ENDPOINT": stopped_receiver.url, "OTEL_EXPORTER_OTLP_TIMEOUT": "60"})
    run = server.run({"team": team(), "tasks": [task("Work")]})
    eventually(lambda: "retrying in" in server.log.read_text())
    stopped_receiver.start()
    assert len(eventually(lambda: stopped_receiver.spans_of(run))) == 4


def test_content_is_sent_when_asked_for_and_still_redacted(make_server, stub, receiver):
    server = make_server(env={"OMAWEB_OTLP_ENDPOINT": f"{receiver.url}/v1/traces", "OMAWEB_OTLP_CONTENT": "true"})
    run = zebra_run(server, stub)
    last = attributes(
        [span for span in eventually(lambda: receiver.spans_of(run)) if span.name == "chat researcher"][-1]
    )
    assert [each["role"] for each in json.loads(last["gen_ai.input.messages"])][-3:] == ["user", "assistant", "tool"]
    assert json.loads(last["gen_ai.output.messages"])[0]["parts"] == [{"type": "text", "content": "zebra"}]
    assert b"hunter2" not in b"".join(receiver.bodies)


def test_no_task_id_or_title_gives_away_a_credential_or_the_goal(make_server, receiver):
    server = make_server(env={"OMAWEB_OTLP_ENDPOINT": receiver.url})
    title = "Log in with password=hunter2"
    listed = server.run({"team": team(), "tasks": [task(title), task("Report", title)]})
    goal = f"A zebra has password=hunter2 {'and stripes ' * 10}"
    single = server.run({"team": team(), "goal": goal, "agent": "writer"})
    eventually(lambda: receiver.spans_of(single))
    first, second = (span for span in receiver.spans_of(listed) if span.name == "execute_task")
    assert [attributes(span)["oma.task.id"] for span in (first, second)] == ["log-in-with-password-redacted", "report"]
    assert [link.span_id for link in second.links] == [first.span_id]
    assert not any(word in body for body in receiver.bodies for word in (b"hunter2", b"zebra"))


def test_a_trace_with_much_content_is_sent_in_parts(make_server, receiver):
    server = make_server(env={"OMAWEB_OTLP_ENDPOINT": receiver.url, "OMAWEB_OTLP_CONTENT": "true"})
    run = server.run({"team": team(), "tasks": [task(f"T{n}", description="." * 600_000) for n in range(3)]})
    eventually(lambda: len(receiver.spans_of(run)) == 10)
    assert max(map(len, receiver.bodies)) < 1_000_000
