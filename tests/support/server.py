"""A real omaweb in processes of its own, in either profile."""

import atexit
import functools
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import psycopg

from tests.support.programs import ROOT
from tests.support.services import Redis, free_port
from tests.support.waiting import eventually

SECRET_KEY = "only-for-tests-" + "0123456789abcdef" * 3
NOT_INHERITED = ("OMAWEB_", "DJANGO_", "PYTHONDONTWRITEBYTECODE")


def environment(data_dir, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    return {
        **inherited,
        "PYTHONPATH": str(ROOT),
        "DJANGO_SETTINGS_MODULE": "omaweb.settings",
        "OMAWEB_DATA_DIR": str(data_dir),
        "OMAWEB_SECRET_KEY": SECRET_KEY,
        **settings,
    }


def sign_in(env, name, *roles):
    command = [sys.executable, "-m", "tests.support.sign_in", name, *roles]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return tuple(result.stdout.split())


@functools.cache
def _migrated(postgres):
    """A database with an admin, to copy, because migrating takes seconds."""
    folder = Path(tempfile.mkdtemp(prefix="omaweb-template-"))
    atexit.register(shutil.rmtree, folder)
    url = postgres.new_database() if postgres else ""
    return folder, url.rpartition("/")[2], sign_in(environment(folder, OMAWEB_DATABASE_URL=url), "admin", "admin")


class Server:
    """Scaled out if it is given a PostgreSQL server, else embedded."""

    def __init__(self, data_dir, stub, postgres=None, workers=1, env=None):
        template, template_database, admin = _migrated(postgres)
        self.data_dir = Path(shutil.copytree(template, data_dir, dirs_exist_ok=True))
        self.postgres, self.redis = postgres, Redis() if postgres else None
        self.profile = "scaled" if postgres else "embedded"
        self.env = environment(data_dir, **(env or {}))
        if postgres:
            self.env["OMAWEB_DATABASE_URL"] = postgres.new_database(template_database)
            self.env["OMAWEB_REDIS_URL"] = self.redis.url
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.data_dir / "processes.log"
        self.web, self.workers, self._worker_count = None, [], workers if postgres else 0
        self._credentials, self._clients = {"admin": admin}, {}
        self.api = self.api_as("admin")
        try:
            self.start()
            provider = {"name": "openai", "kind": "openai-compatible", "baseURL": stub.url, "apiKey": "stub-key"}
            self.api.post("/providers", json=provider).raise_for_status()
        except BaseException:
            self.close()
            raise

    def start(self):
        """Start whatever is not running."""
        if not self.web or self.web.poll() is not None:
            self.web = self._spawn("serve", "--port", str(self.port))
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < self._worker_count:
            self.add_worker()
        eventually(self._healthy, timeout=120)

    def add_worker(self):
        self.workers.append(worker := self._spawn("worker"))

        def has_a_lease():
            assert worker.poll() is None, self.log.read_text()
            return self.sql("SELECT 1 FROM runs_worker WHERE name LIKE %s", [f"%:{worker.pid}"])

        eventually(has_a_lease, timeout=120)
        return worker

    def kill(self):
        self._end(subprocess.Popen.kill)

    def stop(self):
        self._end(subprocess.Popen.terminate)

    def close(self):
        self.kill()
        for client in self._clients.values():
            client.close()
        if self.redis:
            self.redis.stop()

    def credentials(self, name, *roles):
        """An API token and a session key. The roles count the first time a name is used."""
        if name not in self._credentials:
            self._credentials[name] = sign_in(self.env, name, *roles)
        return self._credentials[name]

    def api_as(self, name, *roles):
        if name not in self._clients:
            headers = {"Authorization": f"Bearer {self.credentials(name, *roles)[0]}"}
            self._clients[name] = httpx.Client(
                base_url=f"{self.url}/api/v1", headers=headers, timeout=180, trust_env=False
            )
        return self._clients[name]

    def command(self, *args, env=None, **options):
        """Run `omaweb ARGS` against this server, as its admin."""
        env = {**self.env, "OMAWEB_URL": self.url, "OMAWEB_TOKEN": self.credentials("admin")[0], **(env or {})}
        command = [sys.executable, "-m", "omaweb", *map(str, args)]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=180, **options)

    def sql(self, query, params=()):
        """Rows of a query whose placeholders are %s."""
        if self.postgres:
            connection = psycopg.connect(self.env["OMAWEB_DATABASE_URL"], autocommit=True)
        else:
            connection = sqlite3.connect(self.data_dir / "omaweb.sqlite3", timeout=30, isolation_level=None)
            query = query.replace("%s", "?")
        with closing(connection):
            cursor = connection.execute(query, params)
            return cursor.fetchall() if cursor.description else []

    def start_run(self, body):
        response = self.api.post("/runs", json=body)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def wait(self, run_id, seconds=90):
        """The run, once it has ended or is suspended."""
        run = self.api.get(f"/runs/{run_id}", params={"wait": seconds}).raise_for_status().json()
        assert run["status"] not in ("queued", "running"), self.log.read_text()[-3000:]
        return run

    def run(self, body):
        return self.wait(self.start_run(body))

    def events(self, run_id):
        events = []
        while page := self.api.get(f"/runs/{run_id}/events", params={"after": len(events)}).json()["items"]:
            events += page
        return events

    def _spawn(self, *args):
        with self.log.open("a") as log:
            command = [sys.executable, "-m", "omaweb", *args]
            return subprocess.Popen(command, env=self.env, cwd=self.data_dir, stdout=log, stderr=log)

    def _end(self, how):
        processes = [process for process in [self.web, *self.workers] if process]
        for process in processes:
            how(process)
        for process in processes:
            process.wait(90)

    def _healthy(self):
        assert self.web.poll() is None, self.log.read_text()
        try:
            return self.api.get(f"{self.url}/healthz").status_code == 200
        except httpx.TransportError:
            return False
