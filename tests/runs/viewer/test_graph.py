"""What the run page shows on opening, whatever the shape of the graph."""

import random
from itertools import combinations, pairwise

import pytest
from playwright.sync_api import expect

from tests.runs.viewer.runpage import REFUSED, box_of, chain, diamond, expect_status, inspector, node, open_run, row
from tests.support.accessibility import assert_accessible
from tests.support.teams import task, team
from tests.support.waiting import eventually

LAPTOP = {"width": 1280, "height": 800}


def tangle():
    pick = random.Random(1).sample
    layers = [[f"Step {layer * 10 + place}" for place in range(1, 11)] for layer in range(6)]
    return [
        *map(task, layers[0]),
        *(task(title, *pick(above, 2)) for above, layer in pairwise(layers) for title in layer),
    ]


def fan():
    return [task("Step 1"), *(task(f"Step {number}", "Step 1") for number in range(2, 61))]


def overlap(a, b):
    return all(a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in (("x", "width"), ("y", "height")))


@pytest.mark.parametrize(
    ("tasks", "too_large"), [(tangle(), True), (chain(60), False), (fan(), False)], ids=["tangle", "chain", "fan"]
)
def test_sixty_tasks_open_readable_and_at_the_failure(open_page, server, stub, tasks, too_large):
    stub.script([{"when": "Do Step 58.", "replies": [REFUSED]}])
    page = open_page(server, viewport=LAPTOP)
    open_run(page, server.run({"team": team(), "tasks": tasks}))
    expect(node(page, "Step 58")).to_be_in_viewport(ratio=0.99)
    expect(row(page, "Step 58")).to_be_in_viewport()
    title_size = "(it) => parseFloat(getComputedStyle(it).fontSize) * it.getBoundingClientRect().width / it.offsetWidth"
    assert node(page, "Step 58").locator(".graph-title").evaluate(title_size) > 9.9
    expect(page.locator(".graph-map")).to_be_visible(visible=too_large)
    boxes = page.locator(".card-node").evaluate_all("(all) => all.map((it) => it.getBoundingClientRect().toJSON())")
    assert len(boxes) == 60 and not any(overlap(a, b) for a, b in combinations(boxes, 2))


def test_long_titles_take_two_lines_and_are_not_cut(open_page, server):
    titles = [f"Compare the prices of all the suppliers in region {number}" for number in range(8)]
    tasks = [*map(task, titles[:2]), *map(task, titles[2:], titles)]
    page = open_page(server, viewport=LAPTOP)
    open_run(page, server.run({"team": team(), "tasks": tasks}))
    cut = "(all) => all.map((it) => it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight + 2)"
    assert page.locator(".graph-title").evaluate_all(cut) == [False] * 8


def test_the_map_and_the_counts_lead_to_what_is_out_of_sight(open_page, server, stub):
    stub.script([{"when": "Do Step 79.", "replies": [REFUSED]}])
    page = open_page(server, viewport={**LAPTOP, "width": 1140})
    open_run(page, server.run({"team": team(), "tasks": chain(80)}))
    expect(node(page, "Step 1")).not_to_be_in_viewport()
    page.locator(".graph-map").click(position={"x": 2, "y": 1})
    expect(node(page, "Step 1")).to_be_in_viewport()
    page.get_by_role("button", name="1 not run").click()
    expect(node(page, "Step 80")).to_be_in_viewport()
    expect(inspector(page).locator("h2")).to_have_text("Step 80")
    assert_accessible(page)
    page.get_by_label("Fit the graph").click()
    expect(page.locator(".graph-map")).to_be_hidden()


def test_a_selection_keeps_its_lineage_and_dims_the_other_edges(page, server):
    open_run(page, server.run(diamond()))
    node(page, "Quick check").click()
    expect(page.locator(".card-node.related .graph-title")).to_have_text(["Collect", "Quick check", "Report"])
    opacities = "(all) => all.map((it) => +getComputedStyle(it).opacity).sort()"
    assert page.locator(".graph-edge").evaluate_all(opacities) == [0.4, 0.4, 1, 1]


def test_a_failure_is_followed_to_its_prompt_its_fork_and_the_comparison(open_page, server, stub):
    stub.script([{"when": "Do Step 28.", "replies": [REFUSED, {"text": "Mended"}]}])
    page = open_page(server, viewport=LAPTOP)
    open_run(page, server.run({"team": team(), "tasks": chain(30)}))
    expect(page.locator(".scrubber-marks > .failed")).to_have_count(1)
    page.get_by_role("button", name="Events").click()
    page.get_by_role("button", name="Error", exact=True).click()
    expect(page.locator("#panel tbody tr").first).to_contain_text("model.finished")
    page.locator("#panel tbody tr").first.locator("[data-span]").click()
    expect(inspector(page)).to_contain_text("Do Step 28.")
    narrow = box_of(inspector(page))["width"]
    page.keyboard.press("w")
    page.wait_for_url("**&wide=1")
    assert box_of(inspector(page))["width"] > narrow * 1.5

    page.get_by_role("link", name="Fork here").click()
    expect(page.locator("#fork-error")).to_contain_text("The key was revoked.")
    expect(node(page, "Step 28")).to_have_attribute("aria-current", "true")
    page.get_by_role("button", name="Start the fork").click()
    expect_status(page, "Succeeded")
    expect(row(page, "Step 29")).to_be_in_viewport()
    page.get_by_role("link", name="Compare with the earlier run").click()
    node(page, "Step 28").last.click()
    expect(page.locator("#chosen")).to_contain_text("Mended")


def test_a_long_answer_leaves_room_for_the_timeline_until_it_is_opened(open_page, server, stub):
    stub.script([{"model": "writer", "replies": [{"text": "A finding.\n\n" * 40 + "The end."}]}])
    page = open_page(server, viewport=LAPTOP)
    open_run(page, server.run(diamond()))
    expect(page.get_by_role("slider")).to_be_in_viewport()
    expect(row(page, "Report")).to_be_in_viewport(ratio=0.99)
    assert box_of(page.get_by_role("tree"))["height"] > 7 * box_of(row(page, "Report"))["height"]
    page.get_by_text("Read all").click()
    eventually(lambda: box_of(page.locator("#answer"))["height"] > LAPTOP["height"])


def test_the_search_steps_through_its_matches_both_ways(page, server):
    open_run(page, server.run({"team": team(), "tasks": chain(4), "options": {"planOnly": True}}))
    search, matches = page.get_by_label("Find a task"), page.locator(".graph-matches")
    search.fill("null")
    expect(matches).to_have_text("No match")
    search.fill("step")
    for key, number in [("Enter", 1), ("Enter", 2), ("Shift+Enter", 1), ("Shift+Enter", 4)]:
        search.press(key)
        expect(matches).to_have_text(f"{number} of 4")
