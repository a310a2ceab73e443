import os
import secrets

from tests.omaweb.helpers import approve, browser_session, finished_gate, one_task, submit, upload, waiting_run
from tests.support.teams import task, team
from tests.support.waiting import eventually

LONG_AGO = "2020-01-01 00:00:00"


def stored(server, attachments):
    return [path for digest in attachments.values() for path in (server.data_dir / "blobs").glob(f"*/{digest}")]


def exists(server, run_id):
    return server.api.get(f"/runs/{run_id}").status_code == 200


def test_deleting_a_run_takes_its_rows_and_own_files_and_leaves_the_audit_log(any_server):
    server = any_server
    shared, own = upload(server, secrets.token_hex(), "shared.txt"), upload(server, secrets.token_hex())
    run_id, approval = waiting_run(server, attachments=shared | own)
    assert server.api.delete(f"/runs/{run_id}").json()["error"]["code"] == "RUN_NOT_ENDED"
    approve(server, approval)
    other = server.run(one_task(attachments=shared))["id"]
    assert server.wait(run_id)["status"] == "ok"

    assert server.api.delete(f"/runs/{run_id}").status_code == 204
    assert server.api.delete(f"/runs/{run_id}").status_code == 404
    for table in ("runs_runevent", "runs_task", "runs_snapshot", "approvals_approval"):
        assert not server.sql(f"SELECT 1 FROM {table} WHERE run_id = %s", [run_id])
    assert not stored(server, own)
    assert server.api.get(f"/runs/{other}/files/shared.txt").status_code == 200
    deletion, *_ = server.api.get("/audit", params={"kind": "run"}).json()["items"]
    assert (deletion["actor"], deletion["action"], run_id in str(deletion)) == ("admin", "deleted", True)
    assert server.api.get("/audit", params={"kind": "decision", "q": run_id, "action": "created"}).json()["items"]


def test_a_fork_keeps_its_parent_until_it_ends_and_then_outlives_it_with_its_files(server, stub):
    content = secrets.token_hex()
    write = {"name": "file_write", "arguments": f'{{"path": "out.txt", "content": "{content}"}}'}
    stub.script([{"when": "Do Write", "replies": [{"toolCalls": [write]}, {"text": "Written."}]}])
    crew = team(
        agents=[{"name": "scribe", "tools": ["file_write"]}], orchestrator={"approvals": {"waiveTools": ["file_write"]}}
    )
    parent = server.run({"team": crew, "tasks": [task("Write"), task("Check")]})
    stub.script([{"replies": [{"text": "Slow.", "delayMs": 60_000}]}])
    fork = server.api.post(f"/runs/{parent['id']}/fork", json={"task": parent["tasks"][1]["id"]}).json()["id"]
    assert server.api.delete(f"/runs/{parent['id']}").json()["error"]["code"] == "RUN_IN_USE"
    eventually(stub.count)
    server.api.post(f"/runs/{fork}/cancel")
    server.wait(fork)

    with browser_session(server) as browser:
        assert submit(browser, f"/runs/{parent['id']}/delete", {}, "/runs").headers["Location"] == "/runs"
        assert browser.get(f"/runs/{fork}").status_code == 200
    assert not exists(server, parent["id"])
    assert server.api.get(f"/runs/{fork}/files/out.txt").text == content


def test_the_page_of_an_ended_run_offers_deletion_to_admins_only(server):
    run_id = server.run(one_task())["id"]
    with browser_session(server) as admin, browser_session(server, "olga", "operator") as operator:
        assert [f"/runs/{run_id}/delete" in each.get(f"/runs/{run_id}").text for each in (admin, operator)] == [
            True,
            False,
        ]


def test_old_ended_runs_are_pruned_by_command_and_by_setting_and_reports_stay_whole(make_server):
    server = make_server()
    attached, abandoned, fresh = (upload(server, word) for word in ("attached", "abandoned", "fresh"))
    gate = finished_gate(server)
    report = server.api.get(f"/gates/{gate}").json()
    old = server.run(one_task(attachments=attached))["id"]
    waiting, _ = waiting_run(server)
    server.sql("UPDATE runs_run SET created_at = %s", [LONG_AGO])
    server.sql("UPDATE runs_run SET ended_at = %s WHERE ended_at IS NOT NULL", [LONG_AGO])
    recent = server.run(one_task())["id"]
    for path in stored(server, attached) + stored(server, abandoned):
        os.utime(path, (0, 0))
    (leftover := server.data_dir / "workspaces" / old).mkdir(parents=True)

    mistaken = server.command("prune", env={"OMAWEB_DATABASE_URL": f"sqlite:///{server.data_dir}/other.sqlite3"})
    assert (mistaken.stdout, "another database's" in mistaken.stderr) == ("Deleted 0 runs and 0 files.\n", True)
    assert server.command("prune", "--days", 30, "--dry-run").stdout == "Would delete 2 runs.\n"
    assert server.command("prune", "--days", 30).stdout == "Deleted 2 runs and 2 files.\n"
    assert [exists(server, each) for each in (old, waiting, recent)] == [False, True, True]
    assert stored(server, fresh)
    assert not leftover.exists()
    assert server.api.get(f"/gates/{gate}").json() == report

    server.sql("UPDATE runs_run SET ended_at = %s WHERE id = %s", [LONG_AGO, recent])
    server.stop()
    server.env["OMAWEB_RETENTION_DAYS"] = "30"
    server.start()
    eventually(lambda: not exists(server, recent))
    assert exists(server, waiting)
