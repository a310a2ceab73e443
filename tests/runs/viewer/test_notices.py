"""What the run page says of governance, revisions, verdicts and external agents, and deleting a run."""

from playwright.sync_api import expect

from runs.engine import events as ev
from runs.trace import Trace
from runs.viewer.updates import update_after
from tests.approvals.scenes import COORDINATOR
from tests.runs.viewer.runpage import box_of, inspector, node, open_run, row
from tests.support.accessibility import assert_accessible
from tests.support.engine import says, spec_of
from tests.support.teams import task, team
from tests.teams.tools import peers
from tests.teams.tools.scripts import connect

GOVERNED = {"governanceIntent": "required", "requiredRoles": ["researcher", "writer"]}


def test_the_header_says_whether_required_governance_was_satisfied(page, server):
    crew = team(coordinator=COORDINATOR, orchestrator={**GOVERNED, "requiredOrder": ["researcher", "writer"]})
    open_run(page, server.run({"team": crew, "goal": "Assess the supplier"}))
    expect(page.get_by_text("Governance satisfied")).to_be_visible()

    open_run(page, server.run({"team": crew, "goal": "Assess the supplier", "agent": "researcher"}))
    expect(page.locator("#governance")).to_contain_text("writer completed no task.")
    expect(inspector(page)).to_contain_text("took the place of the team's required roles")
    assert_accessible(page)


def test_a_repaired_run_says_why_it_succeeded_with_a_failed_task(page, server, stub):
    repair = {"reason": "Use the mirror.", "add": [task("Mirror")], "supersede": [{"task": "Fetch", "by": "Mirror"}]}
    stub.script([says("planner", repair), says("", {"status": 400}, when="Task: Fetch")])
    crew = team(coordinator=COORDINATOR, orchestrator={"recovery": {"mode": "repairable"}})
    open_run(page, server.run({"team": crew, "tasks": [task("Fetch")]}))
    expect(page.locator("#revised")).to_contain_text("Use the mirror.")
    page.get_by_role("link", name="Show the revision").click()
    expect(node(page, "Mirror")).to_have_attribute("data-status", "pending")
    assert_accessible(page)


def test_verdicts_on_the_runs_answer_show_in_the_inspector_and_the_timeline(page, server, stub):
    verdicts = [{"accept": False, "critique": "The sum is wrong."}, {"accept": True}]
    stub.script([says("planner", [task("Add", assignee="writer")], "Four."), says("judge", *verdicts)])
    crew = team(None, ["writer", "judge"], coordinator=COORDINATOR, orchestrator={"verify": {"judges": ["judge"]}})
    open_run(page, server.run({"team": crew, "goal": "Add it up", "options": {"mode": "team"}}), "?tab=timeline")
    expect(inspector(page)).to_contain_text("The sum is wrong.")
    expect(row(page, "dissents")).to_have_count(1)
    expect(row(page, "accepts")).to_have_count(1)


def test_a_verdict_reaches_a_page_that_already_has_its_judge():
    events = [
        ev.AgentStarted(seq=1, at=1, key="j", agent="critic", purpose="judge"),
        ev.AgentFinished(seq=2, at=2, key="j"),
        ev.VerdictGiven(seq=3, at=3, key="j", judge="critic", round=1, accept=False),
    ]
    spans = update_after(Trace.of(spec_of(goal="Add it up"), events), 2)["spans"]
    assert [span["note"] for span in spans if span["kind"] == "agent"] == ["dissents"]


def test_an_acp_agents_own_calls_are_nested_under_it(page, server):
    connect(server, {**peers.example_agent("nested"), "permission": "auto-approve"})
    crew = team(agents=[{"name": "coder", "backend": {"connector": "nested"}}])
    open_run(page, server.run({"team": crew, "goal": "Update the host", "agent": "coder"}))
    expect(row(page, "Reading project files")).to_have_attribute("aria-level", "5")
    row(page, "external agent").click()
    expect(inspector(page)).to_contain_text("It reported no usage")


def test_tasks_that_start_together_are_drawn_in_one_column(page, server):
    open_run(page, server.run({"team": team(), "tasks": [task("A"), task("B", "A"), task("C"), task("D", "B", "C")]}))
    assert box_of(node(page, "C"))["x"] == box_of(node(page, "A"))["x"]


def test_only_an_admin_is_offered_to_delete_a_run(page, server, open_page):
    run = server.run({"team": team(), "goal": "Hi"})
    operator = open_page(server, "olga", "operator")
    open_run(operator, run)
    expect(operator.get_by_text("Delete run")).to_have_count(0)

    open_run(page, run)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Delete run").click()
    expect(page.get_by_text("Deleted the run.")).to_be_visible()
    assert server.api.get(f"/runs/{run['id']}").status_code == 404
