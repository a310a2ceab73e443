import json

import pytest
from playwright.sync_api import expect

from tests.runs.viewer.runpage import REFUSED, diamond, expect_status, inspector, node, unpacked
from tests.support.accessibility import assert_accessible
from tests.support.teams import task, team

KEY = "sk-" + "made0up" * 4


@pytest.fixture
def open_file(open_page, server, tmp_path):
    """Saves a run's offline file and opens it from disk. It may ask for nothing but itself."""
    requests = []

    def open_(run, query="", **params):
        path = tmp_path / "run.html"
        path.write_bytes(server.api.get(f"/runs/{run['id']}/viewer.html", params=params).raise_for_status().content)
        page = open_page(server, None, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda socket: requests.append(socket.url))
        page.goto(path.as_uri() + query)
        return page, unpacked(path.read_text())

    yield open_
    assert len(requests) == 1


def test_the_file_has_the_graph_timeline_inspector_and_scrubber(open_file, server, stub):
    stub.script([{"model": "writer", "replies": [{"text": "Tides </script> <!-- follow the moon."}]}])
    page, _ = open_file(server.run(diamond()))
    expect(page.locator("#answer")).to_contain_text("follow the moon")
    node(page, "Report").click()
    page.locator(".span-row[data-kind=model]").click()
    expect(inspector(page)).to_contain_text("Do Report.")
    expect(inspector(page).get_by_text("follow the moon")).to_be_visible()
    for _ in range(4):
        page.get_by_label("Previous event").click()
    expect(node(page, "Report")).to_contain_text("Running")
    expect(inspector(page).get_by_text("follow the moon")).to_be_hidden()
    page.wait_for_url("**/run.html?span=*")
    page.get_by_role("button", name="Events").click()
    expect(page.locator("#panel")).to_contain_text("task.assigned")
    assert_accessible(page)


def secretive_run(server, stub):
    """`zebra` is in every kind of content, and so is a key."""
    secret = f"zebra {KEY}"
    call = {
        "name": "memory_write",
        "arguments": json.dumps({"key": "note", "value": {"title": secret, "password": "hunter2"}}),
    }
    refused = REFUSED | {"error": {"message": secret}}
    first = {
        "deltas": [
            {"reasoning_content": secret},
            {"content": secret},
            {"tool_calls": [{"index": 0, "id": "a", "function": call}]},
        ]
    }
    stub.script([{"replies": [refused | {"status": 500, "headers": {"retry-after": "0"}}, first, {"text": secret}]}])
    agents = [{"name": "keeper", "systemPrompt": secret, "tools": ["memory_write"]}]
    return server.run(
        {"team": team(agents=agents), "goal": f"Keep {secret}", "agent": "keeper", "metadata": {"note": "zebra"}}
    )


def test_credentials_are_redacted_everywhere(open_file, server, stub):
    page, text = open_file(secretive_run(server, stub))
    expect(page.locator("#answer")).to_contain_text("zebra [redacted]")
    assert "zebra [redacted]" in text
    assert KEY not in text and "hunter2" not in text and "csrfmiddlewaretoken" not in text


def test_content_can_be_left_out_and_the_shape_stays(open_file, server, stub):
    page, text = open_file(secretive_run(server, stub), content="false")
    expect(page.locator(".span-row[data-kind=tool]")).to_contain_text("memory_write")
    expect(page.locator("#run-tokens")).to_have_text("300")
    assert "memory_write" in text and "zebra" not in text.lower()


def test_a_long_conversation_is_held_once_and_every_prompt_and_event_can_be_reached(open_file, server, stub):
    notes = [json.dumps({"key": f"note-{turn}", "value": turn}) for turn in range(60)]
    turns = [{"toolCalls": [{"name": "memory_write", "arguments": note}]} for note in notes]
    stub.script([{"replies": [*turns, {"text": "Done"}]}])
    agents = [{"name": "keeper", "systemPrompt": "Count the zebras.", "tools": ["memory_write"], "maxTurns": 99}]
    page, text = open_file(server.run({"team": team(agents=agents), "tasks": [task("Count")]}))
    assert text.count("Count the zebras.") == 1

    page.get_by_role("button", name="Events").click()
    page.locator("#panel").get_by_role("button", name="2", exact=True).click()
    expect(page.locator("#panel")).to_contain_text("run.finished")
    page.locator("#panel").get_by_role("button", name="Model").click()
    expect(page.locator("#panel tbody tr")).to_have_count(122)
    page.locator("#panel").get_by_role("link", name="keeper").last.click()
    sent = stub.calls()[-1]["request"]["messages"]
    shown = [each["content"] or "{name}({arguments})".format(**each["tool_calls"][0]["function"]) for each in sent]
    expect(inspector(page).locator(".message:not(.assistant) pre")).to_have_text(shown)


def test_the_file_of_an_unfinished_run_stands_still(open_file, server):
    page, _ = open_file(server.run(diamond(options={"approvals": {"plan": True}})))
    expect_status(page, "Waiting")
    expect(page.locator("#waiting")).to_be_visible()
    shown = page.locator("#run-time").inner_text()
    page.wait_for_timeout(300)
    node(page, "Report").click()
    expect(inspector(page)).to_contain_text("Do Report.")
    assert page.locator("#run-time").inner_text() == shown


def text_of_file(server, run_id, **params):
    return unpacked(server.api.get(f"/runs/{run_id}/viewer.html", params=params).raise_for_status().text)


def test_a_fork_with_new_instructions_does_not_give_away_the_goal_in_its_title(server):
    run = server.run({"team": team(), "goal": "Draft the zebra letter", "agent": "writer"})
    change = {"task": run["tasks"][0]["id"], "description": "Make it shorter"}
    fork = server.wait(server.api.post(f"/runs/{run['id']}/fork", json=change).json()["id"])
    assert "zebra" not in text_of_file(server, fork["id"], content=False)


@pytest.mark.parametrize("title_length", [80, 300])
def test_a_password_is_redacted_where_a_title_would_be_cut_before_its_host(server, title_length):
    login = " postgres://admin:hunter2hunter2"
    goal = ("Check the orders table. " * 20)[: title_length - 1 - len(login)].rstrip() + login + "@db.example/shop"
    run = server.run({"team": team(orchestrator={"approvals": {"plan": True}}), "goal": goal, "agent": "writer"})
    assert "hunter2" not in text_of_file(server, run["id"])
    server.api.post(f"/runs/{run['id']}/cancel")
