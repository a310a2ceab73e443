from playwright.sync_api import expect

from tests.journeys.steps import fill, follow, go, press, serving
from tests.runs.viewer.runpage import expect_status, node
from tests.support.accessibility import assert_accessible

PASSWORD = "a long walk by the sea"
# Notes what the page shows as it changes, so that a slow test misses nothing. A reload would lose the notes.
TAKE_NOTES = """() => {
    window.seen = new Set();
    new MutationObserver(() => {
        for (const each of document.querySelectorAll(".card-node")) seen.add(each.dataset.status);
        if (document.querySelector("#inspector [data-stream]:not(:empty)")) seen.add("a streaming reply");
    }).observe(document.body, {subtree: true, childList: true, attributes: true});
}"""


def watch_the_run(page):
    page.wait_for_url("**/runs/*")
    page.evaluate(TAKE_NOTES)
    expect(node(page, "Draft a recommendation")).to_have_attribute("data-status", "completed")
    expect_status(page, "Succeeded")
    assert {"blocked", "in_progress", "completed", "a streaming reply"} <= set(page.evaluate("[...seen]"))


def test_a_newcomer_gets_from_an_empty_folder_to_an_answer(tmp_path, open_page):
    with serving(tmp_path / "data") as server:
        page = open_page(server, None)
        page.goto(server.printed(r"one-time link: (\S+)\n"))
        assert_accessible(page)
        fill(page, Username="nora", Password=PASSWORD, Password_again=PASSWORD)
        press(page, "Create admin")

        expect(page.get_by_text("Scripted demo.")).to_be_visible()
        assert_accessible(page)
        press(page, "Compare databases")
        press(page, "Start")
        watch_the_run(page)
        expect(page.locator("#answer")).to_contain_text("no model wrote this")

        go(page, "Teams", "New team")
        page.get_by_label("decision-memo").check()
        fill(page, Name="memo")
        press(page, "Create team")
        follow(page, "Start a run")
        fill(page, Goal="First weigh a move to Lisbon, then check the risks, and finally write a memo.")
        press(page, "Start")
        watch_the_run(page)
        expect(page.locator("#answer").get_by_role("heading", name="a move to Lisbon")).to_be_visible()
        expect(page.locator("#answer").get_by_role("cell", name="advocate").first).to_be_visible()
        page.close()
