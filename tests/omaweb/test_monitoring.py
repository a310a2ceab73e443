import json
import re

import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.omaweb.helpers import browser_session, one_task, waiting_run
from tests.support.accessibility import assert_accessible
from tests.support.programs import ROOT
from tests.support.server import Server
from tests.support.services import Postgres
from tests.support.waiting import eventually


def metrics(server):
    families = text_string_to_metric_families(server.api.get("/metrics").raise_for_status().text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_follow_runs_and_are_all_documented(any_server):
    before = metrics(any_server)
    run = any_server.run(one_task())
    waiting, _ = waiting_run(any_server)
    after = metrics(any_server)
    any_server.api.post(f"/runs/{waiting}/cancel")

    def growth(*name):
        return after[name] - before[name]

    assert growth("omaweb_runs_ended_total") == growth("omaweb_runs", "suspended") == 1
    assert growth("omaweb_approvals_pending") == 1
    assert growth("omaweb_tokens_total") == run["usage"]["inputTokens"] + run["usage"]["outputTokens"]
    assert after["omaweb_workers",] == after["omaweb_broker_up",] == 1
    documented = set(re.findall(r"`(omaweb_\w+)", (ROOT / "docs/deployment.md").read_text()))
    assert {name for name, *_ in after} == documented


@pytest.fixture(scope="module")
def fragile(tmp_path_factory, stub_process):
    """A scaled-out server with no worker, whose database may be stopped."""
    postgres = Postgres()
    server = Server(tmp_path_factory.mktemp("fragile"), stub_process, postgres, 0, {"OMAWEB_LOG_FORMAT": "json"})
    yield server
    server.close()
    postgres.remove()


def test_the_cost_counter_never_falls_when_postgresql_moves_a_row(fragile):
    for shard, cost in enumerate([0.1, 0.2, 0.3]):
        columns = "day, shard, runs, failures, tokens, cost, unpriced"
        fragile.sql(f"INSERT INTO runs_runtally ({columns}) VALUES ('2001-01-01', %s, 1, 0, 0, %s, 0)", [shard, cost])
    before = metrics(fragile)["omaweb_cost_dollars_total",]
    fragile.sql("UPDATE runs_runtally SET runs = 2 WHERE day = '2001-01-01' AND shard = 0")
    assert metrics(fragile)["omaweb_cost_dollars_total",] == before == 0.6


def test_every_page_says_when_no_worker_is_alive(fragile, server):
    with browser_session(fragile) as without, browser_session(server) as with_one:
        assert "No worker is alive" in without.get("/runs").text
        assert "No worker is alive" not in with_one.get("/runs").text


def test_the_status_page_follows_workers_and_json_logs_name_the_run(fragile, stub, open_page):
    stub.script([{"replies": [{"status": 401, "error": "Wrong key"}]}])
    run_id = fragile.start_run(one_task())
    assert metrics(fragile)["omaweb_queue_wait_seconds",] > 0
    assert fragile.command("worker-health").returncode == 1
    page = open_page(fragile)
    page.goto("/settings/status")
    expect(page.get_by_role("heading", name="No worker is alive")).to_be_visible()
    assert_accessible(page)

    worker = fragile.add_worker()
    expect(page.get_by_role("cell", name=f":{worker.pid}")).to_be_visible()
    assert fragile.wait(run_id)["status"] == "error"
    worker.terminate()
    worker.wait()
    lines = [json.loads(line) for line in fragile.log.read_text().splitlines() if line.startswith("{")]
    assert {"timestamp", "level", "logger", "message"} <= next(
        line for line in lines if line["run_id"] == run_id
    ).keys()


def test_an_outage_is_a_clear_503_that_ends_when_the_service_is_back(fragile):
    with browser_session(fragile) as browser:
        fragile.redis.stop()
        assert "Redis does not answer" in browser.get("/settings/status").text
        assert metrics(fragile)["omaweb_broker_up",] == 0
        fragile.redis.start()

        fragile.postgres.stop()
        answers = [browser.get("/healthz"), browser.get("/runs"), fragile.api.get("/me")]
        fragile.postgres.start()
        assert [(each.status_code, "database cannot be reached" in each.text) for each in answers] == [(503, True)] * 3
        assert browser.get("/healthz").status_code == browser.get("/runs").status_code == 200


def test_no_call_fails_on_a_connection_that_a_restart_broke(fragile):
    eventually(lambda: fragile.api.get("/me").is_success)
    fragile.postgres.stop()
    fragile.postgres.start()
    assert {fragile.api.get("/me").status_code for _ in range(20)} == {200}


def socket_of(server, path):
    return connect(server.url.replace("http", "ws") + path, additional_headers=server.api.headers.items(), proxy=None)


def test_while_redis_is_down_sockets_are_refused_and_open_pages_catch_up_afterwards(fragile):
    with socket_of(fragile, "/ws/live") as page:
        for _ in range(3):
            page.recv(30)
        fragile.redis.stop()
        try:
            run_id = fragile.start_run(one_task())
            eventually(lambda: "Could not publish to pages" in fragile.log.read_text())
            for path in ("/ws/live", f"/ws/runs/{run_id}"):
                with pytest.raises(InvalidStatus, match="503"):
                    socket_of(fragile, path)
        finally:
            fragile.redis.start()
        assert json.loads(page.recv(30)) == {"topic": "runs"}
    with socket_of(fragile, "/ws/live") as page:
        assert page.recv(30)


def test_the_socket_of_a_run_closes_when_the_database_goes_so_that_its_page_reconnects(fragile):
    path = f"/ws/runs/{fragile.start_run(one_task())}"
    with socket_of(fragile, path) as page:
        page.recv(30)
        fragile.postgres.stop()
        try:
            with pytest.raises(ConnectionClosed, match="received 1011"):
                page.recv(30)
            with pytest.raises(InvalidStatus, match="503"):
                socket_of(fragile, path)
        finally:
            fragile.postgres.start()
