import asyncio
import json

import pytest

from runs.engine.external import run_external
from teams.tools.connector import ConnectorSpec
from teams.tools.probe import probe
from tests.support.waiting import eventually
from tests.teams.tools import peers


class Recorder:
    def __init__(self, permits=True):
        self.permits = permits
        self.heard = []

    def on_delta(self, kind, text):
        self.heard.append((kind, text))

    def tool_started(self, call_id, name, arguments):
        self.heard.append(("started", name, arguments))

    def tool_finished(self, call_id, output, is_error):
        self.heard.append(("finished", output, is_error))

    async def permit(self, call_id, title, arguments):
        self.heard.append(("asked", title, arguments))
        return self.permits


def run(bench, settings, prompt, listener=None):
    return run_external(ConnectorSpec.parse(settings), prompt, bench.workspace, listener or Recorder())


def update(kind, **fields):
    return {"update": {"sessionUpdate": kind, **fields}}


def says(text, kind="agent_message_chunk"):
    return update(kind, content={"type": "text", "text": text})


async def test_a_process_reads_the_prompt_works_on_the_files_and_streams_its_answer(bench):
    await bench.attach({"in.txt": "attached\n"})
    listener = Recorder()
    result, usage, failure = await run(bench, peers.shell("cat > prompt.txt; cat in.txt; pwd"), "Héllo", listener)
    assert (result.output, usage, failure) == ("attached\n/workspace\n", None, None)
    assert (result.reads, result.writes) == (["**"], {"prompt.txt": bench.workspace.blobs.put(["Héllo".encode()])})
    assert "".join(text for _, text in listener.heard) == result.output


@pytest.mark.parametrize(
    ("prompt", "received"), [("$(touch made); 'x'", "$(touch made); 'x'"), ("--force", " --force")]
)
async def test_a_prompt_given_as_an_argument_stays_text(bench, prompt, received):
    result, _, _ = await run(bench, peers.shell('printf %s "$1"', input="argument"), prompt)
    assert (result.output, result.writes) == (received, {})


async def test_a_process_may_ignore_a_long_prompt(bench):
    result, _, failure = await run(bench, peers.shell("echo done"), "x" * 1_000_000)
    assert (result.output, failure) == ("done\n", None)


async def test_a_process_gets_only_the_listed_environment(bench, monkeypatch):
    monkeypatch.setenv("SERVER_SETTING", "of-the-server")
    result, _, _ = await run(
        bench, {"name": "env", "kind": "process", "command": "env", "env": {"KEY": "key-123456"}}, ""
    )
    variables = dict(line.split("=", 1) for line in result.output.splitlines())
    assert set(variables) == {"PATH", "HOME", "LANG", "KEY"} and variables["KEY"] == "[redacted]"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (peers.shell("echo bad token=abc >&2; exit 2"), "code 2.\nbad token=[redacted]"),
        ({"name": "gone", "kind": "process", "command": "no-such-program"}, "Cannot start no-such-program"),
        ({"name": "gone", "kind": "acp", "command": "no-such-program"}, "Cannot start no-such-program"),
        (peers.shell("true", cwd="/no/such/folder"), "could not start"),
    ],
)
async def test_an_agent_that_fails_says_why(bench, settings, cause):
    result, _, failure = await run(bench, settings, "")
    assert result.is_error and failure.code == "EXTERNAL_AGENT_FAILED" and cause in failure.message


async def test_what_a_process_leaves_running_ends_with_it(bench):
    await run(bench, peers.shell(peers.holding("lock")), "")
    assert bench.content("lock") == b"held\n" and not peers.is_held(bench.workspace.root / "lock")


@pytest.mark.parametrize("kind", ["process", "acp"])
async def test_cancelling_kills_the_whole_tree(bench, tmp_path, kind):
    lock = tmp_path / "lock"
    turn = asyncio.create_task(run(bench, peers.shell(f"{peers.holding(lock)}; sleep 600", kind=kind), ""))
    await asyncio.to_thread(eventually, lambda: peers.is_held(lock))
    turn.cancel()
    await asyncio.wait([turn])
    assert turn.cancelled() and not peers.is_held(lock)


async def test_an_acp_agents_words_thoughts_calls_usage_and_files_all_arrive(bench):
    listener = Recorder()
    steps = [
        says("Hmm", "agent_thought_chunk"),
        says("Looking."),
        update("tool_call", toolCallId="1", title="Read", rawInput={}),
        update("tool_call_update", toolCallId="1", rawInput={"path": f"{bench.workspace.root}/a"}),
        update("tool_call_update", toolCallId="1", status="failed", rawOutput="no such file"),
        update("usage_update", used=700, size=9000),
        {"write": "made"},
        says("Done."),
    ]
    result, usage, failure = await run(bench, peers.scripted_agent(), json.dumps(steps), listener)
    assert (result.output, list(result.writes), usage.input_tokens, failure) == (
        "Looking.\n\nDone.",
        ["made"],
        700,
        None,
    )
    assert listener.heard == [
        ("reasoning", "Hmm"),
        ("text", "Looking."),
        ("started", "Read", {"path": "/workspace/a"}),
        ("finished", "no such file", True),
        ("text", "\n\nDone."),
    ]


@pytest.mark.parametrize(
    ("permission", "permits", "offered", "chosen"),
    [
        ("ask", True, ["allow_always", "allow_once", "reject_once"], "allow_once"),
        ("ask", False, ["allow_once", "reject_always", "reject_once"], "reject_once"),
        ("ask", False, ["allow_once"], None),
        ("reject", True, ["allow_once", "reject_once"], "reject_once"),
        ("auto-approve", False, ["allow_once", "reject_once"], "allow_once"),
    ],
)
async def test_a_permission_request_gets_the_narrowest_answer(bench, permission, permits, offered, chosen):
    listener = Recorder(permits)
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in offered]
    steps = [
        {"ask": {"toolCall": {"toolCallId": "1", "title": "Push", "rawInput": {"to": "main"}}, "options": options}}
    ]
    await run(bench, peers.scripted_agent(permission=permission), json.dumps(steps), listener)
    assert json.loads(bench.content("answer.json")).get("optionId") == chosen
    assert (("asked", "Push", {"to": "main"}) in listener.heard) == (permission == "ask")


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ({"stop": "refusal"}, "AGENT_REFUSED"),
        ({"stop": "max_tokens"}, "AGENT_BUDGET_EXHAUSTED"),
        ({"stop": "cancelled"}, "EXTERNAL_AGENT_FAILED"),
        ({"crash": "out of memory"}, "EXTERNAL_AGENT_FAILED"),
    ],
)
async def test_an_acp_turn_that_ends_early_is_a_failure_that_keeps_its_work(bench, ending, code):
    result, _, failure = await run(bench, peers.scripted_agent(), json.dumps([says("Half"), {"write": "made"}, ending]))
    assert (result.output, result.is_error, list(result.writes), failure.code) == ("Half", True, ["made"], code)
    assert ending.get("crash", "") in failure.message


async def test_testing_an_acp_agent_tells_whether_it_is_signed_in():
    connector = ConnectorSpec.parse(peers.scripted_agent())
    assert (await probe(connector, [])).ok
    connector.args.append("signed-out")
    assert "not signed in" in (await probe(connector, [])).message
