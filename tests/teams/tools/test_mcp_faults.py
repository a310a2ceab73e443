"""An MCP server over HTTP that pages its tools, forgets sessions, drops connections and falls silent."""

import pytest

from teams.tools import mcp_connection
from teams.tools.connector import ConnectorSpec
from teams.tools.probe import probe
from tests.support.wire_server import Answer, Handler, WireServer, json_answer

OUTPUT_SCHEMA = {"type": "object", "required": ["receipt"]}


class Site(WireServer):
    """Speaks the protocol of 2025-06-18, with one tool on each page. `faults` answer the next tool calls."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = SessionHandler
        self.settings = {"name": "web", "kind": "mcp-http", "url": f"{self.url}/mcp"}
        self.next_page = {"first": "second", "second": None}
        self.session, self.calls, self.faults, self.silent_goodbye = "1", 0, [], False
        self.script(self._answer)

    def _answer(self, request):
        method, params = (request.body or {}).get("method"), (request.body or {}).get("params") or {}
        if method == "initialize":
            about = {"serverInfo": {"name": "site", "version": "1"}, "capabilities": {"tools": {}}}
            return self._result(request, protocolVersion="2025-06-18", **about)
        if method in (None, "server/discover"):
            return Answer(status=405)
        if request.headers["mcp-session-id"] != self.session:
            return Answer(status=404)
        if method == "tools/list":
            name = params.get("cursor", "first")
            tool = {"name": name, "inputSchema": {"type": "object"}, "outputSchema": OUTPUT_SCHEMA}
            return self._result(request, tools=[tool], nextCursor=self.next_page[name])
        if method != "tools/call":
            return Answer(status=202)
        if self.faults:
            return self.faults.pop()
        self.calls += 1
        return self._result(request, content=[{"type": "text", "text": f"Call {self.calls}"}])

    def _result(self, request, **result):
        message = {"jsonrpc": "2.0", "id": request.body["id"], "result": result}
        return json_answer(message, **{"mcp-session-id": self.session})


class SessionHandler(Handler):
    def do_DELETE(self):
        if not self.server.silent_goodbye:
            return self.do_POST()
        self.rfile.read()
        return self.server.hung_up.set()


@pytest.fixture
async def site(bench):
    with Site() as site:
        await bench.connect(site.settings)
        yield site
        await bench.toolbox.aclose()


async def test_tools_on_every_page_work_even_if_a_result_misses_its_own_schema(bench, site):
    assert [(await tool.call({})).output for tool in await bench.tools("web_*")] == ["Call 1", "Call 2"]


async def test_a_list_of_tools_that_never_ends_is_refused(site):
    site.next_page["second"] = "first"
    tested = await probe(ConnectorSpec.parse(site.settings), [])
    assert not tested.ok and "did not end" in tested.message


async def test_a_forgotten_session_is_opened_again_and_the_call_runs_once(bench, site):
    (tool,) = await bench.tools("web_first")
    site.session = "2"
    assert [(await tool.call({})).output for _ in range(2)] == ["Call 1", "Call 2"]


@pytest.mark.parametrize(
    ("fault", "cause"), [(None, "disconnected"), (Answer(status=401), "HTTP 401"), (Answer(status=429), "HTTP 429")]
)
async def test_a_failed_request_is_explained_is_not_repeated_and_spoils_no_later_call(bench, site, fault, cause):
    (tool,) = await bench.tools("web_first")
    site.faults.append(fault)
    failed = await tool.call({})
    assert failed.is_error and cause in failed.output
    assert (await tool.call({})).output == "Call 1"


async def test_a_server_that_never_answers_the_goodbye_does_not_hold_the_run(bench, site, monkeypatch):
    monkeypatch.setattr(mcp_connection, "GOODBYE_TIMEOUT_S", 0.2)
    await bench.tools("web_first")
    site.silent_goodbye = True
    await bench.toolbox.aclose()
    assert site.hung_up.wait(60)
