"""Made omaweb.sql and blobs/ beside this file: `python -m tests.journeys.data_v1.make`.

They stand for a data directory that somebody has kept since the first version. Do not make them again to get a test to
pass: write the migration that such a directory needs. For a later format, copy this folder and add it to the test.
"""

import re
import shutil
import socket
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tests.journeys.steps import serving
from tests.support.teams import task

HERE = Path(__file__).parent
SECRET_KEY = "a-throwaway-key-that-protects-only-this-fixture-0123456789"
CREDENTIALS = {"django_session", "accounts_apitoken", "accounts_onetimelink"}


def fill(api):
    def post(path, **request):
        return api.post(path, **request).raise_for_status().json()

    def settled(path):
        return api.get(path, params={"wait": 120}).raise_for_status().json()["status"]

    post("/providers", json={"name": "unused", "baseURL": "https://models.invalid/v1", "apiKey": "not-a-real-key"})
    files = post("/files", files={"files": ("tides.txt", b"High water is at noon.\n")})
    finished = post("/runs", json={"team": "starter", "goal": "Report on tides", "options": {"mode": "team"}, **files})
    tasks = [task("Read the tables", assignee="researcher"), task("Announce", "Read the tables", assignee="writer")]
    options = {"approvals": {"task": {"agents": ["writer"]}}}
    body = {"team": "starter", "goal": "Announce the spring tide", "tasks": tasks, "options": options}
    suspended = post("/runs", json={**body, **files})
    cases = [{"id": "hit", "input": "Say hi", "expected": "Scripted"}, {"id": "miss", "input": "Hi", "expected": "Zzz"}]
    post("/evalsets", json={"name": "greetings", "version": "1.0.0", "cases": cases})
    gate = post("/gates", json={"evalSet": "greetings", "team": "starter", "policy": "metrics: {contains: {min: 0.5}}"})
    paths = f"/runs/{finished['id']}", f"/runs/{suspended['id']}", f"/gates/{gate['id']}"
    assert [settled(path) for path in paths] == ["ok", "suspended", "passed"]


def statements(database):
    """Unlike iterdump(), copies a full-text table by its rows, and adds the triggers once the rows are in."""
    kinds = {name: kind for _, name, kind, *_ in database.execute("PRAGMA table_list")}
    schema = database.execute("SELECT type, name, sql FROM sqlite_master WHERE sql > '' ORDER BY type <> 'table'")
    for kind, name, sql in schema.fetchall():
        if kinds.get(name) == "shadow" or name == "sqlite_sequence":
            continue
        yield sql
        if kind == "table" and "fts5vocab" not in sql and name not in (*CREDENTIALS, "audit_subjects"):
            columns = [f'"{column}"' for _, column, *_ in database.execute(f"PRAGMA table_info({name})")]
            columns += ["rowid"] if kinds[name] == "virtual" else []
            for row in database.execute(f"SELECT {', '.join(f'quote({each})' for each in columns)} FROM {name}"):
                yield f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({', '.join(row)})"
    # This index keeps no text to copy.
    yield "INSERT INTO audit_subjects (rowid, subject) SELECT id, upper(object_repr) || '  ' FROM auditlog_logentry"


def main():
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        with serving(data, OMAWEB_SECRET_KEY=SECRET_KEY) as server, server.api_as("founder", "admin") as api:
            fill(api)
        with closing(sqlite3.connect(data / "omaweb.sqlite3")) as database:
            dump = "".join(f"{statement};\n" for statement in ("BEGIN", *statements(database), "COMMIT"))
        # A journal names the worker that took the run, by host and process.
        dump = re.sub(rf"\b{re.escape(socket.gethostname())}:\d+", "host:1", dump)
        assert folder not in dump
        (HERE / "omaweb.sql").write_text(dump, encoding="utf-8")
        shutil.copytree(data / "blobs", HERE / "blobs", dirs_exist_ok=True)


if __name__ == "__main__":
    main()
