"""What providers do wrong, through a real server and the runs API."""

import itertools
import json
import secrets

import pytest

from tests.support import anthropic_stub as anthropic
from tests.support.teams import task, team
from tests.support.waiting import eventually
from tests.support.wire_server import Answer, WireServer, json_answer
from tests.teams.llm.chunks import reply

KEY = "sk-test-0123456789"
FINE = {"text": "Fine."}
WRITE = {"name": "file_write", "arguments": json.dumps({"path": "a.txt", "content": "A"})}


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture
def add_provider(server):
    def add(**settings):
        name = secrets.token_hex(4)
        server.api.post("/providers", json={"name": name, **settings}).raise_for_status()
        return name

    return add


@pytest.fixture
def claude(add_provider, wire):
    provider = add_provider(kind="litellm", vendor="anthropic", baseURL=wire.url, apiKey=KEY)
    return {"provider": provider, "model": anthropic.MODEL}


def one_task(options=None, **agent):
    return {"team": team(agents=[{"name": "worker", **agent}]), "tasks": [task("A")], "options": options or {}}


def of_type(server, run, kind):
    return [event for event in server.events(run["id"]) if event["type"] == kind]


def codes(server, run):
    return [(each.get("error") or {}).get("code") for each in of_type(server, run, "model.finished")]


def approve(server, run):
    [request] = server.api.get("/approvals", params={"run": run["id"], "status": "pending"}).json()["items"]
    decision = {"decision": "approve", "requestHash": request["requestHash"]}
    server.api.post(f"/approvals/{request['id']}/decision", json=decision).raise_for_status()
    return server.wait(run["id"])


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ({"body": {"error": {"message": "Upstream is busy"}}}, "PROVIDER_ERROR", "Upstream is busy"),
        ({"body": {"choices": None}}, "PROVIDER_ERROR", "no choices"),
        ({"body": {"choices": []}}, "PROVIDER_ERROR", "no choices"),
        ({"text": None}, "EMPTY_REPLY", "empty"),
        ({"text": "<think>never closed"}, "EMPTY_REPLY", "no answer"),
    ],
)
def test_a_reply_that_is_no_answer_is_tried_a_bounded_number_of_times(server, stub, fault, code, words):
    stub.script([{"replies": [fault]}])
    run = server.run(one_task({"maxCallRetries": 1}))
    assert (run["status"], codes(server, run), stub.count()) == ("error", [code, code], 2)
    assert words in run["tasks"][0]["error"]["message"]


def test_a_stream_that_stops_halfway_is_retried_and_the_half_is_never_a_result(server, stub):
    stub.script([{"replies": [{"text": "Half " * 400, "cut": True}, FINE]}])
    run = server.run(one_task())
    assert (run["output"], codes(server, run)) == ("Fine.", ["STREAM_INTERRUPTED", None])


def test_retry_after_is_waited_for(server, stub):
    stub.script([{"replies": [{"status": 429, "headers": {"retry-after": "2"}}, FINE]}])
    assert server.run(one_task())["output"] == "Fine."
    first, second = stub.calls()
    assert second["start"] - first["start"] >= 2


def test_the_wait_for_a_retry_can_be_cancelled(server, stub):
    stub.script([{"replies": [{"status": 429, "headers": {"retry-after": "50"}}]}])
    run = {"id": server.start_run(one_task())}
    eventually(lambda: codes(server, run))
    server.api.post(f"/runs/{run['id']}/cancel").raise_for_status()
    assert (server.wait(run["id"], 40)["status"], stub.count()) == ("cancelled", 1)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"status": 429, "error": {"code": "insufficient_quota"}}, "Add credit"),
        ({"status": 401, "error": {"message": "Wrong key: stub-key"}}, "check its key"),
    ],
)
def test_no_credit_or_a_wrong_key_fails_at_once_and_says_what_to_fix(server, stub, fault, words):
    stub.script([{"replies": [fault]}])
    run = server.run(one_task() | {"tasks": [task("A", maxRetries=2)]})
    assert (words in run["tasks"][0]["error"]["message"], stub.count()) == (True, 1)
    assert "stub-key" not in json.dumps(server.events(run["id"])) + server.log.read_text()


def test_usage_is_read_or_else_estimated_marked_and_charged(server, stub):
    assert server.run(one_task())["usage"].items() >= {"inputTokens": 100, "outputTokens": 50}.items()
    stub.script([{"replies": [{"text": "x" * 400, "usage": False}]}])
    run = server.run(one_task({"maxTokenBudget": 50}) | {"tasks": [task("A"), task("B", "A")]})
    assert (run["status"], run["usage"]["outputTokens"], stub.count()) == ("budget_exhausted", 100, 1)
    assert of_type(server, run, "model.finished")[0]["usage"]["estimated"]


def test_cached_tokens_are_priced_apart(server, wire, add_provider):
    provider = add_provider(baseURL=wire.url, prices={"worker": {"input": 10, "cachedInput": 1, "output": 0}})
    counts = {"prompt_tokens": 1000, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 900}}
    wire.script(reply("Fine.", usage=counts))
    [call] = of_type(server, server.run(one_task(provider=provider)), "model.finished")
    assert call["cost"] == pytest.approx((100 * 10 + 900 * 1) / 1e6)


def test_opaque_fields_are_sent_back_after_a_suspension(server, stub):
    signed = {"index": 0, "id": "a", "function": WRITE, "extra_content": {"google": {"thought_signature": "s"}}}
    stub.script([{"replies": [{"deltas": [{"reasoning_content": "Write it."}, {"tool_calls": [signed]}]}, FINE]}])
    run = server.run(one_task(tools=["file_write"]))
    assert (run["status"], approve(server, run)["status"]) == ("suspended", "ok")
    said = stub.calls()[1]["request"]["messages"][-2]
    assert (said["reasoning_content"], said["tool_calls"][0]["extra_content"]) == ("Write it.", signed["extra_content"])


def test_a_conversation_that_is_too_long_is_compacted_in_pairs_and_never_resent_unchanged(server, stub):
    too_long = {"status": 400, "error": {"code": "context_length_exceeded"}}
    uploaded = server.api.post("/files", files={"files": ("big.txt", ("word " * 200 + "\n") * 2000)}).json()
    turns = [{"toolCalls": [{"name": "file_read", "arguments": json.dumps({"path": "big.txt"})}]}, too_long, FINE]
    stub.script([{"replies": turns}])
    run = server.run(one_task(tools=["file_read"], maxToolOutputChars=3_000_000) | uploaded)
    assert run["output"] == "Fine.", run
    _, refused, accepted = (call["request"]["messages"] for call in stub.calls())
    assert len(json.dumps(accepted)) < len(json.dumps(refused)) / 2
    assert accepted[-1]["tool_call_id"] == accepted[-2]["tool_calls"][0]["id"]


def test_a_server_that_refuses_parameters_works_through_its_providers_settings(server, wire, add_provider):
    def picky(request):
        refused = request.body.keys() & {"response_format", "stream_options", "max_tokens"}
        return json_answer({"error": f"Unknown: {sorted(refused)}"}, 400) if refused else reply('{"n": 1}')

    wire.script(picky)
    provider = add_provider(baseURL=wire.url)
    body = one_task(provider=provider, maxTokens=50, outputSchema={"type": "object"})
    assert "responseFormat setting" in server.run(body)["tasks"][0]["error"]["message"]
    settings = {"responseFormat": "none", "streamOptions": False, "maxTokensField": "max_completion_tokens"}
    server.api.patch(f"/providers/{provider}", json=settings).raise_for_status()
    assert (server.run(body)["status"], wire.received[-1].body["max_completion_tokens"]) == ("ok", 50)


def test_reasoning_is_kept_apart_from_a_structured_answer(server, stub):
    stub.script([{"replies": [{"text": '<think>{"n":1}</think>{"n":2}'}]}])
    run = server.run(one_task(outputSchema={"type": "object"}))
    assert json.loads(run["output"]) == {"n": 2}
    assert of_type(server, run, "model.finished")[0]["reply"]["reasoning"] == '{"n":1}'


def test_oddly_streamed_calls_that_end_in_stop_each_run_once(server, stub):
    def fragment(**function):
        return {"tool_calls": [{"index": 3, "id": "same", "function": function}]}

    deltas = [fragment(name="glob", arguments='{"pattern"'), fragment(arguments=': "*.a"}')]
    deltas.append(fragment(name="glob", arguments='{"pattern": "*.b"}'))
    stub.script([{"replies": [{"deltas": deltas, "finishReason": "stop"}, FINE]}])
    run = server.run(one_task(tools=["glob"]))
    said, *results = stub.calls()[1]["request"]["messages"][-3:]
    assert [json.loads(call["function"]["arguments"])["pattern"] for call in said["tool_calls"]] == ["*.a", "*.b"]
    assert len({result["tool_call_id"] for result in results}) == len(of_type(server, run, "tool.finished")) == 2


def test_a_call_cut_by_the_token_limit_is_never_run_and_the_model_is_told(server, stub):
    stub.script([{"replies": [{"toolCalls": [WRITE], "finishReason": "length"}, FINE]}])
    run = server.run(one_task(tools=["file_write"]))
    assert run["status"] == "ok"
    assert "limit" in stub.calls()[1]["request"]["messages"][-1]["content"]
    assert not of_type(server, run, "approval.requested")


def test_a_call_written_as_text_runs_for_a_granted_tool_only(server, stub):
    granted, other = (f'<tool_call>{{"name": "{name}", "arguments": {{}}}}</tool_call>' for name in ("glob", "bash"))
    stub.script([{"replies": [{"text": granted}, {"text": other}]}])
    run = server.run(one_task(tools=["glob"]))
    assert (run["output"], len(of_type(server, run, "tool.finished"))) == (other, 1)


def test_a_providers_limit_is_shared_by_all_runs(server, stub, add_provider):
    stub.script([{"replies": [FINE | {"delayMs": 100}]}])
    body = one_task(provider=add_provider(baseURL=stub.url, maxConcurrency=1)) | {"tasks": [task("A"), task("B")]}
    assert [server.wait(each)["status"] for each in [server.start_run(body) for _ in range(2)]] == ["ok", "ok"]
    calls = stub.calls()
    assert all(before["end"] <= after["start"] for before, after in itertools.pairwise(calls))


def test_a_goal_runs_to_its_answer_on_anthropics_wire_format(server, wire, claude):
    plan = {"tasks": [task("Write", assignee="writer")]}
    thought = anthropic.thinking("I need a file.", "signed")
    write = anthropic.tool_use("toolu_1", "file_write", json.loads(WRITE["arguments"]))
    wire.script(
        anthropic.error(529, "overloaded_error", "Overloaded", **{"retry-after": "0"}),
        anthropic.message(anthropic.text(json.dumps(plan))),
        anthropic.message(thought, write),
        anthropic.message(anthropic.text("Written.")),
        anthropic.message(anthropic.text("All done.")),
    )
    writer = {"name": "writer", **claude, "tools": ["file_write"], "thinking": {"budgetTokens": 2000}}
    options = {"mode": "team", "egressPolicy": {"mode": "offline"}}
    run = approve(server, server.run({"team": team(agents=[writer]), "goal": "Write a file.", "options": options}))
    assert (run["status"], run["output"], run["usage"]["inputTokens"]) == ("ok", "All done.", 400)
    said, result = wire.received[3].body["messages"][-2:]
    assert said["content"][0] == {"type": "thinking", "thinking": "I need a file.", "signature": "signed"}
    assert result["content"][0]["tool_use_id"] == "toolu_1"
    assert {(each.body["stream"], each.headers["x-api-key"]) for each in wire.received} == {(True, KEY)}
    assert of_type(server, run, "model.finished")[-1]["cost"] == pytest.approx((100 * 3 + 50 * 15) / 1e6)


@pytest.mark.parametrize("transport", [{}, {"kind": "litellm", "vendor": "anthropic"}], ids=["openai", "litellm"])
def test_a_run_follows_no_redirect_and_obeys_its_egress_policy(server, wire, add_provider, transport):
    provider = add_provider(**transport, baseURL=wire.url, apiKey=KEY)
    with WireServer() as elsewhere:
        wire.script(Answer(status=307, headers={"location": elsewhere.url}))
        policy = {"egressPolicy": {"mode": "allowlist", "allowedOrigins": [elsewhere.url]}}
        for body in (one_task(policy, provider=provider), one_task(provider=provider, **policy)):
            assert (codes(server, server.run(body)), wire.received) == (["EGRESS_POLICY_DENIED"], [])
        assert codes(server, server.run(one_task(provider=provider))) == ["PROVIDER_REDIRECTED"]
        assert elsewhere.received == []


def test_the_servers_egress_policy_binds_runs_and_connection_tests(make_server, stub, wire):
    server = make_server(env={"OMAWEB_EGRESS": wire.url})
    assert codes(server, server.run(one_task())) == ["EGRESS_POLICY_DENIED"]
    result = server.api.post("/providers/openai/test", json={"model": "m"}).json()
    assert (result["error"]["code"], stub.count()) == ("EGRESS_POLICY_DENIED", 0)


def test_the_demo_answers_any_goal_with_a_parallel_plan_and_says_that_it_is_scripted(server, add_provider):
    demo = {"provider": add_provider(preset="demo"), "model": "scripted"}
    crew = team(agents=[{"name": name, **demo} for name in ("first", "second")])
    goal = "Should we {move} to <b>Lisbon</b>?"
    run = server.run({"team": crew, "goal": goal, "options": {"mode": "team", "verify": {"judges": ["second"]}}})
    assert (run["status"], len(run["tasks"]), sum(not each["dependsOn"] for each in run["tasks"])) == ("ok", 5, 3)
    for text in [run["output"], *(each["output"] for each in run["tasks"])]:
        assert goal in text
        assert "Scripted" in text
    assert all(f"| {each['title']} | {each['assignee']} | completed |" in run["output"] for each in run["tasks"])
    assert {call.get("cost") for call in of_type(server, run, "model.finished")} == {0}
