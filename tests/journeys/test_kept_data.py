"""A data directory of the first version must go on working in every later one."""

import shutil
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.journeys.data_v1.make import HERE, SECRET_KEY
from tests.journeys.steps import follow, go, press, serving
from tests.runs.viewer.runpage import expect_status, node, run_id_of


def test_a_kept_data_directory_is_read_and_its_suspended_run_finishes(tmp_path, open_page):
    data = tmp_path / "data"
    shutil.copytree(HERE / "blobs", data / "blobs")
    with closing(sqlite3.connect(data / "omaweb.sqlite3")) as database:
        database.executescript((HERE / "omaweb.sql").read_text(encoding="utf-8"))

    with serving(data, OMAWEB_SECRET_KEY=SECRET_KEY) as server, server.api_as("founder") as api:
        assert api.get("/providers/unused").json()["keySource"] == "stored"
        page = open_page(server, "founder")
        page.goto("/runs?q=tides")
        follow(page, "Report on tides")
        expect(page.locator("#answer")).to_contain_text("no model wrote this")
        expect(node(page, "Look for risks")).to_contain_text("Completed")
        press(page, "Files")
        follow(page, "tides.txt")
        expect(page.get_by_text("High water is at noon.")).to_be_visible()

        go(page, "Evals", "greetings", "starter")
        expect(page.locator("#verdict")).to_contain_text("The gate passed.")
        expect(page.locator("#grid .score")).to_have_text(["1.00, passed", "0.00, failed"])

        go(page, "Runs", "Announce the spring tide")
        expect_status(page, "Waiting")
        follow(page, "Review in the inbox")
        page.locator("#requests").get_by_role("link").click()
        press(page, "Approve")
        follow(page, "Announce the spring tide")
        expect_status(page, "Succeeded")
        expect(page.locator("#answer")).to_contain_text("spring tide")
        events = api.get(f"/runs/{run_id_of(page)}/events").json()["items"]
        assert [event["task"] for event in events if event["type"] == "model.started"] == [
            "read-the-tables",
            "announce",
        ]
        page.close()
