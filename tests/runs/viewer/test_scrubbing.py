import re

from playwright.sync_api import expect

from common.templatetags import ui
from tests.runs.viewer.runpage import REFUSED, box_of, diamond, expect_status, inspector, node, open_run, picture, row
from tests.support.teams import task, team
from tests.support.waiting import eventually


def test_stepping_shows_each_moment_and_its_link_restores_it(open_page, server):
    page = open_page(server)
    run = server.run(diamond())
    answered = next(event["seq"] for event in server.events(run["id"]) if event["type"] == "model.finished")
    open_run(page, run, f"?task={run['tasks'][0]['id']}&at={answered - 1}")
    expect_status(page, "Running")
    expect(node(page, "Collect")).to_contain_text("Running")
    expect(node(page, "Report")).to_contain_text("Blocked")
    expect(row(page, "Report").locator(".bar")).to_have_count(0)
    expect(page.locator("#run-tokens")).to_have_text("0")
    expect(inspector(page).get_by_role("heading", name="Output")).to_be_hidden()

    page.get_by_role("slider").focus()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#run-tokens")).to_have_text("150")
    expect(page.locator("#run-tasks")).to_have_text("1 of 4")
    expect(inspector(page).get_by_role("heading", name="Output")).to_be_visible()

    expect(page).to_have_url(re.compile(rf"span=\w+&at={answered + 2}&"))
    linked = open_page(server)
    linked.goto(page.url)
    eventually(lambda: picture(linked) == picture(page))


def test_dragging_goes_back_and_playing_reaches_the_end(page, server):
    open_run(page, server.run(diamond()))
    slider = page.get_by_role("slider")
    slider.hover()
    page.mouse.down()
    page.mouse.move(0, box_of(slider)["y"] + 5, steps=4)
    page.mouse.up()
    expect_status(page, "Queued")
    expect(page.locator(".graph-node")).to_have_count(0)
    page.get_by_label("Speed").select_option("4")
    page.get_by_role("button", name="Play").click()
    expect_status(page, "Succeeded")
    expect(page.get_by_role("button", name="Play")).to_have_attribute("aria-pressed", "false")


def test_the_browser_words_figures_as_the_server_does(page, server):
    open_run(page, server.run(diamond()))
    samples = {
        "duration": [0, 999.4, 999.6, 1240, 9990, 59_600, 184_000, 3_600_000, 90_061_000, 172_805_000],
        "tokens": [0, 999, 1000, 12_340, 999_960, 2_900_000, 3e9],
        "dollars": [None, 0, 0.00001, 0.0042, 0.05, 0.1, 1234.5],
    }
    for name, values in samples.items():
        worded = page.evaluate("([name, values]) => values.map(omaweb.viewer[name])", [name, values])
        assert worded == [getattr(ui, name)(value) for value in values]


def test_a_link_with_nonsense_in_it_opens_the_whole_run(page, server):
    open_run(page, server.run(diamond()), '?span=gone&at=99999&t=x&tab="]')
    expect_status(page, "Succeeded")
    expect(inspector(page)).to_contain_text("Routing")


def test_a_step_does_not_show_how_it_will_end(page, server, stub):
    stub.script([{"replies": [REFUSED]}])
    run = server.run({"team": team(), "tasks": [task("A")]})
    asked = next(event["seq"] for event in server.events(run["id"]) if event["type"] == "model.started")
    open_run(page, run, f"?at={asked}")
    call = page.locator(".span-row[data-kind=model]")
    expect(call).to_have_attribute("data-status", "running")
    assert "auth failed" not in call.text_content()
    assert "revoked" not in call.get_attribute("title")
    page.get_by_label("Next event").click()
    expect(call).to_contain_text("provider auth failed")


def test_an_earlier_moment_shows_neither_the_answer_nor_the_error(open_page, server, stub):
    stub.script([{"when": "Do B.", "replies": [REFUSED]}])
    page = open_page(server, viewport={"width": 1280, "height": 800})
    open_run(page, server.run({"team": team(), "tasks": [task("A"), task("B")]}))
    outcome = page.locator("#answer, #run-error").filter(visible=True)
    expect(outcome).to_have_count(2)
    place = box_of(page.get_by_label("Previous event"))
    page.get_by_label("Previous event").click()
    expect(outcome).to_have_count(0)
    assert box_of(page.get_by_label("Previous event")) == place
    page.get_by_role("slider").press(".")
    expect(outcome).to_have_count(2)
