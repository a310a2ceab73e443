import json
import sqlite3
import stat
import threading
from contextlib import closing
from zipfile import ZipFile

import pytest

from tests.omaweb.helpers import approve, finished_gate, omaweb, one_task, upload, waiting_run
from tests.support.server import SECRET_KEY, environment
from tests.support.teams import task, team


def tables_in(backup):
    with ZipFile(backup) as archive:
        names = [name for name in archive.namelist() if name.startswith("tables/")]
        rows = {name: map(json.loads, archive.read(name).splitlines()) for name in names}
    return {name: sorted(json.dumps(row, sort_keys=True) for row in each) for name, each in rows.items()}


def rewritten(backup, target, change):
    """A copy in which each entry is `change(name, content)`, or is missing where that is None."""
    with ZipFile(backup) as old, ZipFile(target, "w") as new:
        for name in old.namelist():
            if (content := change(name, old.read(name))) is not None:
                new.writestr(name, content)
    return target


def query(data_dir, sql):
    with closing(sqlite3.connect(data_dir / "omaweb.sqlite3")) as database:
        return database.execute(sql).fetchall()


@pytest.fixture(scope="module")
def backup(embedded_server, tmp_path_factory):
    path = tmp_path_factory.mktemp("backup") / "omaweb.zip"
    embedded_server.run(one_task())
    assert "you also need the secret key" in embedded_server.command("backup", path).stdout
    return path


def test_moving_from_sqlite_to_postgresql_loses_nothing(make_server, postgres, stub, tmp_path):
    address = {"OMAWEB_PUBLIC_URL": "http://localhost"}
    old = make_server(env=address)
    old.api.post("/teams", json=team("crew")).raise_for_status()
    ended, decided = waiting_run(old, attachments=upload(old, "café \0"), metadata={"customer": "Zoë"})
    approve(old, decided)
    old.wait(ended)
    old.api.delete(f"/runs/{old.run(one_task())['id']}").raise_for_status()
    waiting, pending = waiting_run(old)
    paths = [f"/runs/{ended}{part}" for part in ("", "/events", "/files")]
    paths += [f"/gates/{finished_gate(old)}", "/runs", "/approvals", "/teams/crew", "/providers", "/audit"]
    before = [old.api.get(path).raise_for_status().json() for path in paths]
    old.stop()
    assert old.command("backup", tmp_path / "old.zip").returncode == 0

    new = make_server("scaled", workers=0, env=address)
    new.kill()
    new.env["OMAWEB_DATABASE_URL"] = postgres.new_database()
    new.api.headers["Authorization"] = old.api.headers["Authorization"]
    restored = new.command("restore", tmp_path / "old.zip")
    assert restored.returncode == 0, restored.stderr
    assert new.command("backup", tmp_path / "new.zip").returncode == 0
    assert tables_in(tmp_path / "new.zip") == tables_in(tmp_path / "old.zip")

    new.start()
    assert [new.api.get(path).json() for path in paths] == before
    assert new.api.get(f"/runs/{ended}/files/notes.txt").text == "café \0"
    stub.script([])
    new.add_worker()
    approve(new, pending)
    assert new.wait(waiting)["status"] == "ok"
    assert "stub-key" in str(stub.calls())
    assert new.api.post("/teams", json=team("newer")).status_code == 201


def test_a_backup_beside_a_busy_server_is_of_one_moment(any_server, tmp_path):
    done = threading.Event()
    chain = [task(str(number), *([str(number - 1)] if number else [])) for number in range(20)]

    def keep_busy():
        while not done.is_set():
            any_server.run({"team": team(), "tasks": chain})

    (load := threading.Thread(target=keep_busy)).start()
    made = any_server.command("backup", tmp_path / "busy.zip")
    done.set()
    load.join()
    assert made.returncode == 0, made.stderr
    restored = omaweb(environment(tmp_path), "restore", tmp_path / "busy.zip")
    assert restored.returncode == 0, restored.stderr
    journals = query(tmp_path, "SELECT last_seq, (SELECT count(*) FROM runs_runevent WHERE run_id = id) FROM runs_run")
    assert journals
    assert all(last == count for last, count in journals)


def test_a_backup_is_private_holds_no_usable_secret_and_overwrites_nothing(backup, server):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    with ZipFile(backup) as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    for secret in (SECRET_KEY, "stub-key", *server.credentials("admin")):
        assert secret.encode() not in everything
    assert "exists already" in server.command("backup", backup).stderr
    assert "has people or runs already" in server.command("restore", backup).stderr


def test_restoring_needs_the_secret_key_or_a_decision_to_do_without(backup, server, tmp_path):
    without, carried = (environment(tmp_path / name, OMAWEB_SECRET_KEY="") for name in ("without", "carried"))
    assert "Set OMAWEB_SECRET_KEY" in omaweb(without, "restore", backup).stderr
    assert omaweb(without, "restore", backup, "--new-secret-key").returncode == 0
    server.command("backup", tmp_path / "with-key.zip", "--with-secret-key")
    assert omaweb(carried, "restore", tmp_path / "with-key.zip").returncode == 0
    assert (tmp_path / "carried/secret-key").read_text() == SECRET_KEY


def test_a_bad_file_restores_nothing_and_an_older_backup_is_brought_up_to_date(backup, tmp_path):
    def with_migrations(edit):
        def change(name, content):
            if name != "manifest.json":
                return content
            manifest = json.loads(content)
            return json.dumps(manifest | {"migrations": edit(manifest["migrations"])})

        return change

    def without_sessions(migrations):
        return [each for each in migrations if each[0] != "sessions"]

    env = environment(tmp_path)
    older = rewritten(backup, tmp_path / "older.zip", with_migrations(without_sessions))
    newer = rewritten(backup, tmp_path / "newer.zip", with_migrations(lambda known: [*known, ["runs", "9999_future"]]))
    holed = rewritten(older, tmp_path / "holed.zip", lambda name, content: None if "runs_task" in name else content)
    (cut := tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-100])
    for path, complaint in [(cut, "is damaged"), (newer, "Upgrade first"), (holed, "is damaged")]:
        assert complaint in omaweb(env, "restore", path).stderr
    assert query(tmp_path, "SELECT id FROM runs_run") == []

    assert omaweb(env, "restore", older).returncode == omaweb(env, "token", "admin").returncode == 0
    assert query(tmp_path, "SELECT id FROM runs_run")
    assert query(tmp_path, "SELECT * FROM django_session") == []
