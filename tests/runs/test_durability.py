import re
import signal
import time
from collections import Counter

import pytest

from runs.driver.held_run import MOST_CRASHES
from tests.support.teams import task, team
from tests.support.waiting import eventually

SHORT_LEASE = {"OMAWEB_LEASE_SECONDS": "3"}
BOTH = pytest.mark.parametrize("profile", ["embedded", "scaled"])


def chain(*sleeps):
    return [task(f"T{n}", *([f"T{n - 1}"] if n else []), description=f"[[sleep {ms}]]") for n, ms in enumerate(sleeps)]


def calls_by_task(stub):
    return Counter(re.search(r"Task: (\w+)", call["request"]["messages"][-1]["content"])[1] for call in stub.calls())


@BOTH
def test_after_kill_9_the_run_finishes_by_itself_and_repeats_only_the_call_in_flight(make_server, stub, profile):
    server = make_server(profile, env=SHORT_LEASE)
    run_id = server.start_run({"team": team(), "tasks": chain(0, 0, 2000, 0)})
    eventually(lambda: stub.count() == 3, interval=0.01)
    server.kill()
    server.start()
    run = server.wait(run_id)
    assert (run["status"], run["usage"]["inputTokens"]) == ("ok", 400)
    assert calls_by_task(stub) == {"T0": 1, "T1": 1, "T2": 2, "T3": 1}


@BOTH
def test_on_sigterm_the_call_in_flight_finishes_and_the_run_is_handed_back(make_server, stub, profile):
    server = make_server(profile)
    run_id = server.start_run({"team": team(), "tasks": chain(2000, 0)})
    eventually(stub.count, interval=0.01)
    server.stop()
    assert (server.sql("SELECT status FROM runs_run"), server.sql("SELECT * FROM runs_worker")) == ([("queued",)], [])
    server.start()
    assert (server.wait(run_id)["status"], calls_by_task(stub)) == ("ok", {"T0": 1, "T1": 1})


def test_a_call_that_outlasts_the_grace_period_is_left_to_the_next_worker(make_server, stub):
    server = make_server(env={"OMAWEB_GRACE_SECONDS": "0.2"})
    run_id = server.start_run({"team": team(), "tasks": chain(600_000)})
    eventually(stub.count)
    server.stop()
    assert server.sql("SELECT status, crashes FROM runs_run") == [("queued", 0)]
    stub.script([{"replies": [{"text": "Quick now."}]}])
    server.start()
    assert server.wait(run_id)["output"] == "Quick now."


def test_a_worker_that_wakes_after_its_lease_writes_nothing_and_starts_nothing(make_server, stub):
    server = make_server("scaled", env=SHORT_LEASE)
    [frozen] = server.workers
    run_id = server.start_run({"team": team(), "tasks": chain(1000, 0, 0)})
    eventually(stub.count, interval=0.01)
    frozen.send_signal(signal.SIGSTOP)
    successor = server.add_worker()
    assert server.wait(run_id)["status"] == "ok"
    journal = server.events(run_id)
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: "belongs to another worker" in server.log.read_text())
    assert (server.events(run_id), calls_by_task(stub)) == (journal, {"T0": 2, "T1": 1, "T2": 1})
    successor.terminate()
    assert server.run({"team": team(), "goal": "Hi"})["status"] == "ok"


def test_a_run_whose_database_connections_are_cut_goes_on_and_repeats_nothing(make_server, stub):
    server = make_server("scaled")
    run_id = server.start_run({"team": team(), "tasks": chain(0, 1000, 0, 0)})
    eventually(lambda: stub.count() == 2, interval=0.01)
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    assert server.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
    eventually(lambda: server.sql("SELECT status FROM runs_run WHERE id = %s", [run_id]) == [("ok",)])
    assert calls_by_task(stub) == {"T0": 1, "T1": 1, "T2": 1, "T3": 1}


def test_runs_are_accepted_and_finish_while_redis_is_down_and_after_it_is_back(make_server):
    server = make_server("scaled")
    server.redis.stop()
    assert server.run({"team": team(), "goal": "Hi"})["status"] == "ok"
    server.redis.start()
    assert server.run({"team": team(), "goal": "Hi"})["status"] == "ok"


def test_a_run_that_keeps_killing_its_worker_ends_in_an_error(make_server, stub):
    server = make_server()
    run_id = server.start_run({"team": team(), "tasks": chain(600_000, 0)})
    eventually(stub.count)
    server.kill()
    server.sql("UPDATE runs_run SET crashes = %s", [MOST_CRASHES - 1])
    server.start()
    run = server.wait(run_id)
    assert (run["error"]["code"], [each["status"] for each in run["tasks"]]) == (
        "WORKER_CRASH_LOOP",
        ["failed", "skipped"],
    )
    assert (server.events(run_id)[-1]["type"], stub.count()) == ("run.finished", 1)


def test_one_runs_bad_write_does_not_fail_the_others(make_server):
    server = make_server()
    refuse = "WHEN instr(NEW.data, 'poison') AND NEW.type = 'model.started' BEGIN SELECT RAISE(ABORT, 'refused'); END"
    server.sql(f"CREATE TRIGGER refuse BEFORE INSERT ON runs_runevent {refuse}")
    tasks = [chain(300, *[0] * 30) for _ in range(6)]
    tasks[3][20]["description"] = "poison"
    runs = map(server.wait, [server.start_run({"team": team(), "tasks": each}) for each in tasks])
    assert [run["error"] and run["error"]["code"] for run in runs] == [None] * 3 + ["INTERNAL_ERROR"] + [None] * 2


def test_a_worker_holds_no_more_runs_than_its_limit_and_gets_to_the_rest(make_server, stub):
    server = make_server(env={"OMAWEB_MAX_RUNS": "2"})
    ids = [server.start_run({"team": team(), "tasks": chain(300)}) for _ in range(6)]
    assert {server.wait(run_id)["status"] for run_id in ids} == {"ok"}
    calls = stub.calls()
    assert max(sum(other["start"] <= call["start"] < other["end"] for other in calls) for call in calls) <= 2


def test_a_run_that_waits_for_a_worker_can_be_cancelled_at_once(make_server, stub):
    server = make_server(env={"OMAWEB_MAX_RUNS": "1"})
    server.start_run({"team": team(), "tasks": chain(600_000)})
    eventually(stub.count)
    waiting = server.start_run({"team": team(), "tasks": chain(0)})
    server.api.post(f"/runs/{waiting}/cancel")
    assert (server.wait(waiting, 30)["status"], stub.count()) == ("cancelled", 1)


def test_a_lease_outlives_a_call_that_is_longer_than_it(make_server, stub):
    server = make_server("scaled", workers=2, env=SHORT_LEASE)
    began = time.monotonic()
    run = server.run({"team": team(), "tasks": chain(7000)})
    assert (run["status"], stub.count(), time.monotonic() - began > 6) == ("ok", 1, True)
