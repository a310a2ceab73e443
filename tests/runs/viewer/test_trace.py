import orjson

from runs.engine import events as ev
from runs.engine.plan import PlanPatch
from runs.trace import Trace
from runs.trace_content import redacted_journal, without_content
from runs.viewer.updates import messages_of, update_after
from teams.tools.types import ToolResult
from tests.runs.viewer.journals import BROKEN, START, Journal, planned


def outline(span):
    return [(each.kind, each.status) for each in span.walk()]


def test_steps_nest_under_their_conversation_task_and_run():
    journal = Journal(planned("draft"))
    journal.start("draft")
    call = {"key": "call", "task": "draft", "parent": "draft/1"}
    journal.add(ev.ToolStarted(name="delegate_to_agent", arguments={}, **call))
    journal.add(ev.AgentStarted(key="call/agent", task="draft", parent="call", agent="editor", purpose="delegated"))
    delegated = journal.trace().of_kind("agent")[-1]
    assert [span.name for span in (delegated, delegated.parent, delegated.parent.parent)] == [
        "editor",
        "delegate_to_agent",
        "author",
    ]
    journal.add(ev.ToolFinished(result=ToolResult(output="No", is_error=True), **call))
    assert journal.trace().of_kind("tool")[0].status == "error"


def test_a_task_keeps_each_status_with_the_event_that_brought_it():
    journal = Journal(planned("draft"), planned("edit", "draft"))
    journal.work("draft")
    edit = journal.trace().tasks["edit"]
    assert [(phase.seq, phase.status) for phase in edit.phases] == [(2, "blocked"), (len(journal.events), "pending")]
    assert edit.start is None and edit.depends_on == ("draft",)


def test_each_try_and_each_pause_between_tries_is_a_span():
    journal = Journal(planned("draft"))
    journal.start("draft")
    journal.add(ev.ModelFinished(error=BROKEN, retry_in_ms=2000, cost=0, **journal.ask("draft")))
    journal.now += 2000
    journal.answer(journal.ask("draft", 2))
    agent = journal.trace().of_kind("agent")[0]
    assert outline(agent)[1:] == [("model", "error"), ("wait", "ok"), ("model", "ok")]
    assert agent.children[1].duration_ms == 2010


def test_a_call_that_a_crash_cut_short_does_not_span_the_downtime():
    journal = Journal(planned("draft"))
    journal.start("draft")
    journal.ask("draft")
    journal.add(ev.RunStarted(), after=60_000)
    journal.answer(journal.ask("draft"))
    first, second = journal.trace().of_kind("model")
    assert (first.status, first.duration_ms, second.status) == ("interrupted", 0, "ok")
    assert first.id != second.id


def test_nothing_is_left_running_when_the_run_ends():
    journal = Journal(planned("draft"))
    journal.start("draft")
    journal.ask("draft")
    journal.add(ev.TaskFinished(task="draft", status="failed", error=BROKEN))
    journal.add(ev.RunFinished(status="cancelled"))
    assert outline(journal.trace().root) == [
        ("run", "cancelled"),
        ("task", "failed"),
        ("agent", "interrupted"),
        ("model", "interrupted"),
    ]


def test_reused_steps_take_no_time_and_cost_nothing():
    journal = Journal(planned("draft"), planned("edit", "draft"))
    journal.work("draft", reused=True, at=START - 86_400_000)
    journal.work("edit")
    trace = journal.trace()
    assert (trace.tasks["draft"].reused, trace.tasks["draft"].duration_ms) == (True, 0)
    assert trace.root.spend() == trace.state.spend and trace.root.spend().tokens == 120


def test_a_revision_ends_superseded_tasks_and_moves_dependencies():
    journal = Journal(planned("draft"), planned("check", "draft"), planned("print", "check"))
    journal.work("draft", error=BROKEN)
    patch = PlanPatch(add=[planned("again")], supersede={"draft": "again", "check": "again"})
    journal.add(ev.PlanRevised(task="draft", patch=patch))
    tasks = journal.trace().tasks
    assert (tasks["check"].status, tasks["check"].error.code) == ("skipped", "SUPERSEDED")
    assert [phase.depends_on for phase in tasks["print"].phases] == [("check",), ("again",)]


def test_a_replaced_plan_drops_its_tasks():
    journal = Journal(planned("draft"), planned("extra"))
    journal.add(ev.PlanMade(source="reviewer", tasks=[planned("draft")]))
    trace = journal.trace()
    assert list(trace.tasks) == ["draft"] and trace.find("task", "extra").status == "removed"


def test_a_prompt_is_rebuilt_from_the_turns_before_it():
    journal = Journal(planned("draft"))
    journal.start("draft")
    journal.answer(journal.ask("draft"))
    journal.ask("draft", 2, [(0, 1), {"role": "user", "content": "More"}])
    trace = journal.trace()
    assert [[each["content"] for each in trace.prompt_of(call)] for call in trace.of_kind("model")] == [
        ["Go"],
        ["Go", "More"],
    ]


def test_a_call_that_an_external_agent_named_in_prose_counts_as_content():
    calls = [ev.ToolStarted(parent="turn", name=name, arguments={}) for name in ("file_read", "cat salaries.csv")]
    assert [without_content(call).name for call in calls] == ["file_read", "tool"]


def test_a_task_id_that_is_a_credential_is_replaced_everywhere_and_the_tree_stays():
    secret = "sk-hunter2hunter2hunter2"
    journal = Journal(planned(secret).model_copy(update={"title": "Use token=hunter2", "description": "Go"}))
    journal.start(secret)
    journal.answer(journal.ask(secret, messages=[{"role": "user", "content": f"See author/task:{secret}:result"}]))
    journal.finish(secret)
    events = redacted_journal(journal.events)
    assert "hunter2" not in "".join(map(ev.write_event, events))
    spans = Trace.of(journal.spec, events).tasks["redacted-1"].walk()
    assert [(span.kind, span.status) for span in spans] == [("task", "completed"), ("agent", "ok"), ("model", "ok")]


def test_updates_from_any_cursor_add_up_to_the_whole_trace():
    journal = Journal(planned("draft"), planned("edit", "draft"), planned("print", "edit"))
    journal.work("draft")
    journal.work("edit", error=BROKEN)
    journal.add(ev.RunFinished(status="error"))
    final = journal.trace()
    whole = update_after(final, -1)
    for cursor in range(len(journal.events)):
        before = update_after(Trace.of(journal.spec, journal.events[:cursor], START), -1)
        after = update_after(final, cursor)
        assert list({span["id"]: span for span in before["spans"] + after["spans"]}.values()) == whole["spans"]
        assert before["events"] + after["events"] == whole["events"]


def test_an_event_sends_its_change_and_a_large_update_fits_the_socket():
    journal = Journal(*(planned(f"task{number}") for number in range(5000)))
    journal.start("task7")
    trace = journal.trace()
    assert [span["kind"] for span in update_after(trace, trace.seq - 1)["spans"]] == ["agent"]
    messages = list(messages_of(update_after(trace, -1)))
    parts = list(map(orjson.loads, messages))
    assert max(map(len, messages)) < 2**19 and sum(len(part["spans"]) for part in parts) == 5002
    assert ["now" in part for part in parts] == [False] * (len(parts) - 1) + [True]
