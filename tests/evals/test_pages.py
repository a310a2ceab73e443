import json
import re
import secrets

from playwright.sync_api import expect

from tests.evals.cast import BAD_PROMPT, EXACT, JUDGE, POLICY, TRIAGE_SCRIPT, numbered, router, says

EXCEL = "\ufeffID;Input;Expected;Tags\r\na;I was charged.;billing;money\r\n;;;\r\nb;It <b>crashes</b>;technical;\r\n"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()


def refused(page):
    """Chromium logs the status of a form that comes back."""
    assert all("422" in error for error in page.errors)
    page.errors.clear()


def open_set(page, name):
    page.goto("/evals")
    follow(page, name)


def test_a_spreadsheet_becomes_a_set_an_eval_and_a_report(gates, stub, page):
    stub.script(
        [says({"score": 0.25, "pass": False, "reason": "Too <i>curt</i>."}, model="judge", delay=500), *TRIAGE_SCRIPT]
    )
    team, name = gates.save_team(router()), f"tickets-{secrets.token_hex(3)}"
    page.goto("/evals/sets/new")
    page.get_by_label("File of cases").set_input_files(
        {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": EXCEL.encode()}
    )
    press(page, "Create")
    expect(page.get_by_text("It <b>crashes</b>")).to_be_visible()

    follow(page, "Run eval")
    page.get_by_label("Run each case on").select_option(label=team)
    press(page, "Add a scorer")
    second = page.get_by_role("group", name="Scorer 2")
    second.get_by_label("Type").select_option("judge")
    second.get_by_role("combobox", name="Model").fill("judge")
    page.get_by_label("Or write one").fill("metrics: {judge: {min: 0.5}}")
    press(page, "Start")

    expect(page.locator("#verdict")).to_contain_text("judge avg is 0.25, below the minimum of 0.5")
    expect(page.locator("#by-tag")).to_contain_text("money")
    page.get_by_text("Download").click()
    with page.expect_download() as download:
        follow(page, "JSON")
    assert json.loads(download.value.path().read_text())["caseCount"] == 2

    page.locator("#sample-0").get_by_role("link", name="0.25").press("Enter")
    expect(page.get_by_text("Too <i>curt</i>.")).to_be_visible()
    follow(page, "Open the run")
    expect(page).to_have_url(re.compile("/runs/"))


def test_a_pinned_baseline_shows_which_cases_got_worse_and_scores_over_time(gates, page):
    name = gates.save_set()
    page.goto(f"/evals/gates/{gates.run(evalSet=name, team=router(name='desk'))['id']}")
    press(page, "Pin as baseline")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    page.goto(f"/evals/gates/{gates.run(evalSet=name, team=router(BAD_PROMPT, 'desk'), policy=POLICY)['id']}")
    expect(page.locator("#aggregates")).to_contain_text("-0.667")
    follow(page, "Got worse")
    expect(page.locator("#grid tbody th a")).to_have_text(["double-charge", "late-fee"])
    follow(page, "late-fee")
    expect(page.locator(".diff")).to_contain_text("billing")
    follow(page, name)
    expect(page.locator(".history circle")).to_have_count(2)


def test_progress_is_live_and_an_eval_can_be_cancelled(gates, stub, page):
    stub.script([says("Late.", when="Ticket <2>", delay=600_000), says("technical", delay=300)])
    page.goto(f"/evals/gates/{gates.start(evalSet=gates.save_set(numbered(5)), concurrency=1)}")
    expect(page.get_by_text("2 of 5 samples")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Cancel")
    expect(page.locator("#verdict")).to_contain_text("2 of 5 samples ended. admin cancelled it.")


def test_the_grid_is_paged_and_filtered(gates, page):
    cases = [*numbered(55), {"id": "odd", "input": "charged", "expected": "technical"}]
    page.goto(f"/evals/gates/{gates.run(evalSet=gates.save_set(cases), concurrency=20)['id']}")
    expect(page.locator("#grid tbody tr")).to_have_count(50)
    follow(page, "Next")
    expect(page.locator("#grid tbody tr")).to_have_count(6)
    follow(page, "Failed 1")
    expect(page.locator("#grid tbody th a")).to_have_text(["odd"])


def test_a_faulty_scorer_comes_back_filled_in_and_then_scores_the_eval_again(gates, stub, page):
    page.goto(f"/evals/gates/{gates.run(scorers=[EXACT, {**JUDGE, 'name': 'kind'}])['id']}")
    follow(page, "Score again")
    press(page, "Remove scorer 2")
    expect(page.get_by_role("group", name="Scorer 2")).to_have_count(0)
    page.get_by_label("Type").select_option("regex")
    page.get_by_label("Pattern").fill("(bill")
    press(page, "Start")
    expect(page.get_by_text("Not a regular expression")).to_be_visible()
    expect(page.get_by_label("Pattern")).to_have_value("(bill")
    refused(page)
    stub.script([])
    page.get_by_label("Pattern").fill("bill")
    press(page, "Start")
    expect(page.locator("#aggregates")).to_contain_text("0.67")
    assert stub.count() == 0


def test_editing_a_used_set_starts_a_version_and_leaves_the_old_one_alone(gates, page):
    name = gates.run()["evalSet"]["name"]
    open_set(page, name)
    follow(page, re.compile("^Cases"))
    follow(page, "crash")
    page.get_by_label("Input", exact=True).fill('{"app": "crashes"')
    page.get_by_label("The input is JSON").check()
    press(page, "Save")
    expect(page.get_by_text("not valid JSON")).to_be_visible()
    refused(page)
    page.get_by_label("Input", exact=True).fill('{"app": "crashes"}')
    press(page, "Save")
    follow(page, "late-fee")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.get_by_text(f"{name}@1.0.1 has 2 cases")).to_be_visible()
    latest, first = (gates.api.get(f"/evalsets/{each}").json()["cases"] for each in (name, f"{name}@1.0.0"))
    assert (latest[1]["input"], first[1]["input"], len(first)) == ({"app": "crashes"}, "The app crashes on launch.", 3)


def test_a_run_becomes_a_case_of_a_new_set(gates, page):
    run, name = gates.server.run({"team": router(), "goal": "I was charged."}), f"from-runs-{secrets.token_hex(3)}"
    page.goto(f"/evals/add?run={run['id']}")
    page.get_by_label("Eval set").fill(name)
    press(page, "Add case")
    expect(page.get_by_text(f"{name}@1 has 1 case")).to_be_visible()
    assert gates.run(evalSet=name)["averages"] == {"exact": 1}


def test_a_policy_is_checked_as_it_is_saved(gates, page):
    name = f"release-{secrets.token_hex(3)}"
    page.goto("/evals/policies/new")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Policy", exact=True).fill("metric: {exact: {min: 1}}")
    press(page, "Save")
    expect(page.get_by_text("metric: Unknown field")).to_be_visible()
    refused(page)
    page.get_by_label("Policy", exact=True).fill("metrics: {exact: {min: 1}}")
    press(page, "Save")
    expect(page.get_by_text(f"Saved {name}")).to_be_visible()
    assert gates.run(policy=name, scorers=[])["averages"] == {"exact": 1}


def test_a_viewer_is_offered_nothing_to_change_and_can_change_nothing(gates, open_page):
    gate = gates.run()
    page = open_page(gates.server, "vera", "viewer")
    page.goto(f"/evals/gates/{gate['id']}")
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    follow(page, gate["evalSet"]["name"])
    token = {"csrfmiddlewaretoken": page.locator("[name=csrfmiddlewaretoken]").first.input_value()}
    paths = [f"{page.url}/{each}" for each in ("run", "case", "case/delete", "import", "settings", "delete")]
    paths += [f"/evals/gates/{gate['id']}/{each}" for each in ("pin", "cancel", "rescore")]
    answers = [page.request.post(path, form=token) for path in [*paths, "/evals/sets/new", "/evals/policies/new"]]
    assert all(answer.status == 403 and "operator role" in answer.text() for answer in answers)
