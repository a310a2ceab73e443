from playwright.sync_api import expect

from tests.runs.viewer.runpage import chain, diamond, expect_status, inspector, node, open_run, run_id_of
from tests.support.accessibility import assert_accessible
from tests.support.teams import team


def open_fork_page(page, run, title):
    open_run(page, run)
    node(page, title).click()
    inspector(page).get_by_role("link", name="Fork here").click()


def choose(page, action):
    page.get_by_label("More actions").click()
    page.locator(".menu-items").get_by_text(action).click()


def test_forking_the_last_task_of_ten_makes_one_model_call_and_compares_with_its_source(page, server, stub):
    run = server.run({"team": team(), "tasks": chain(10)})
    stub.script([{"replies": [{"text": "A shorter ending"}]}])
    open_fork_page(page, run, "Step 10")
    expect(page.locator("#fork-rerun")).to_have_text("1")
    expect(page.locator("#fork-reused")).to_have_text("9")
    expect(node(page, "Step 10")).to_contain_text("To run")
    assert_accessible(page)
    page.get_by_label("Instructions").fill("Be brief.")
    page.get_by_label("Model").fill("larger")
    page.get_by_role("button", name="Start the fork").click()
    expect(page.locator("#answer")).to_contain_text("A shorter ending")
    expect(page.locator(".card-node", has_text="Reused")).to_have_count(9)
    expect(page.locator("#run-tokens")).to_have_text("150")
    assert [call["request"]["model"] for call in stub.calls()] == ["larger"]

    page.get_by_role("button", name="Related").click()
    page.locator("#panel").get_by_role("link", name="Compare").click()
    page.get_by_role("link", name="Swap sides").click()
    expect(page.locator(".stat", has_text="Model calls")).to_contain_text("10 → 1")
    expect(page.locator(".graph-node")).to_have_count(20)
    page.get_by_role("link", name="Different 1").click()
    page.locator(".pair > summary").click()
    expect(page.locator(".pair del").first).to_have_text("Do Step 10.")
    expect(page.locator(".pair ins").first).to_have_text("Be brief.")
    assert_accessible(page)


def test_replacing_an_output_previews_and_runs_only_what_follows(page, server, stub):
    run = server.run(diamond())
    stub.script([])
    open_fork_page(page, run, "Collect")
    expect(page.locator("#fork-rerun")).to_have_text("4")
    node(page, "Quick check").click()
    expect(page.locator("#fork-rerun")).to_have_text("2")
    page.get_by_label("Replace its output").check()
    page.get_by_role("textbox", name="Output").fill("Checked\nby hand")
    expect(page.locator("#fork-rerun")).to_have_text("1")
    expect(node(page, "Quick check")).to_contain_text("Replaced")
    page.get_by_role("button", name="Start the fork").click()
    expect_status(page, "Succeeded")
    [call] = stub.calls()
    assert "Checked\nby hand" in call["request"]["messages"][-1]["content"]


def test_a_refused_fork_says_why_and_keeps_what_was_typed(page, server):
    open_fork_page(page, server.run(diamond()), "Report")
    page.get_by_label("Instructions").fill("Keep this.")
    page.get_by_label("Model").fill("m" * 201)
    page.get_by_role("button", name="Start the fork").click()
    expect(page.get_by_role("alert")).to_contain_text("model: String should have at most 200")
    expect(page.get_by_label("Instructions")).to_have_value("Keep this.")


def test_a_recorded_replay_makes_no_model_call(page, server, stub):
    run = server.run(diamond())
    stub.script([])
    open_run(page, run)
    choose(page, "Replay the recording")
    expect(page.get_by_role("link", name="Replay of an earlier run")).to_be_visible()
    expect_status(page, "Succeeded")
    expect(page.get_by_text("No request differed")).to_be_visible()
    assert (server.wait(run_id_of(page))["output"], stub.count()) == (run["output"], 0)


def test_a_replay_that_differs_stops_and_shows_the_difference(page, server):
    run = server.run(diamond())
    change = "UPDATE runs_runevent SET data = replace(data, 'Do Report', 'Do it') WHERE run_id = %s AND type = %s"
    server.sql(change, [run["id"], "model.started"])
    open_run(page, run)
    choose(page, "Replay the recording")
    expect(page.locator("#run-error")).to_contain_text("a request differed")
    expect(page.locator("#run-error del").last).to_contain_text("Do it")
    expect(page.locator("#run-error ins").last).to_contain_text("Do Report")
    expect(page.get_by_text("No request differed")).to_have_count(0)


def test_a_follow_up_starts_a_linked_run_and_a_blank_one_is_refused(page, server):
    open_run(page, server.run(diamond()))
    page.get_by_role("button", name="Follow up").click()
    page.get_by_label("What next?").fill("  ")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Describe the goal")
    page.get_by_label("What next?").fill("Shorten it")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Shorten it")
    expect(page.get_by_role("link", name="Follow up of an earlier run")).to_be_visible()
    expect_status(page, "Succeeded")


def test_any_run_can_be_compared_by_pasting_its_link(page, server):
    first, second = server.run(diamond()), server.run({"team": team(), "tasks": chain(2)})
    open_run(page, first)
    choose(page, "Compare with…")
    for typed in ("nothing", f"{server.url}/runs/{second['id']}?tab=events"):
        page.get_by_role("searchbox").fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_text("There is no run with" if typed == "nothing" else "Task by task")).to_be_visible()
    expect(page.get_by_text("only in A")).to_have_count(4)
    expect(page.get_by_text("only in B")).to_have_count(2)


def test_long_answers_that_differ_only_at_their_end_show_that_difference(page, server, stub):
    stub.script([{"replies": [{"text": "A line of the report\n" * 1600 + end} for end in ("APPROVE", "REJECT")]}])
    first, second = (server.run({"team": team(), "goal": "Report", "agent": "writer"})["id"] for _ in range(2))
    page.goto(f"/runs/{first}/compare/{second}")
    expect(page.locator("details", has_text="Line by line").first).to_contain_text("REJECT")
