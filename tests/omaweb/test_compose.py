"""No container runs here. The file's commands run as local processes, with only addresses and folders changed."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.support.programs import ROOT, need
from tests.support.server import SECRET_KEY
from tests.support.services import Postgres, free_port
from tests.support.teams import task, team
from tests.support.waiting import eventually

SECRETS = {"OMAWEB_SECRET_KEY": SECRET_KEY, "POSTGRES_PASSWORD": "awkward:/@#?"}


def config(folder, variables):
    """Read from an empty folder, so that a developer's own .env stays out of it."""
    command = [need("docker-compose"), "-f", ROOT / "docker-compose.yml", "--project-directory", folder]
    return subprocess.run([*command, "config", "--format", "json"], env=variables, capture_output=True, text=True)


class LocalCompose(ExitStack):
    def __init__(self, folder, postgres):
        super().__init__()
        self.services = json.loads(config(folder, SECRETS).stdout)["services"]
        self.ports = {"8000": free_port(), "6379": free_port(), "5432": postgres.port}
        self.folder = folder
        self.absent_proxy = f"http://127.0.0.1:{free_port()}"
        self.path = os.pathsep.join(
            [str(Path(sys.executable).parent), str(postgres.program.parent), os.environ["PATH"]]
        )

    def local(self, text):
        text = re.sub(r"(?<=[@/])(postgres|redis)(?=:\d)", "127.0.0.1", text)
        text = re.sub(r"\b(8000|6379|5432)\b", lambda port: str(self.ports[port[0]]), text)
        return str(self.folder) if text == "/data" else text

    def spawn(self, name, command, **options):
        env = {key: self.local(value) for key, value in self.services[name].get("environment", {}).items()}
        program = [sys.executable, "-m"] if command[0] == "omaweb" else []
        env |= {"PATH": self.path, "PYTHONPATH": str(ROOT), "http_proxy": self.absent_proxy}
        return subprocess.Popen([*program, *map(self.local, command)], env=env, **options)

    def up(self, name, *extra, **options):
        service = self.services[name]
        for _ in range(service.get("deploy", {}).get("replicas", 1)):
            process = self.enter_context(self.spawn(name, [*service["command"], *extra], **options))
            self.callback(process.terminate)
        check = service["healthcheck"]["test"][1:]
        eventually(lambda: self.spawn(name, check, stderr=subprocess.DEVNULL).wait() == 0, timeout=120, interval=0.5)


@pytest.fixture
def cluster():
    """A stopped PostgreSQL, set up as the image sets it up: a database and a user called omaweb, with a password."""
    postgres = Postgres()
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute("CREATE DATABASE omaweb")
        connection.execute(f"ALTER USER omaweb PASSWORD '{SECRETS['POSTGRES_PASSWORD']}'")
    postgres.stop()
    (postgres.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
    yield postgres
    postgres.remove()


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(tmp_path, missing):
    assert f"Set {missing} in .env" in config(tmp_path, SECRETS | {missing: ""}).stderr


def test_web_and_workers_share_a_volume_and_do_not_run_as_root(tmp_path):
    services = json.loads(config(tmp_path, SECRETS).stdout)["services"]
    assert services["web"]["volumes"] == services["worker"]["volumes"] != []
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert not any("user" in service for service in services.values())
    assert re.findall(r"^USER (\d+)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]


def test_its_commands_become_healthy_and_runs_spread_over_the_workers(tmp_path, cluster, stub):
    need("redis-server")
    with LocalCompose(tmp_path, cluster) as compose:
        owner = cluster.folder.owner() if os.geteuid() == 0 else None
        compose.up("postgres", "-D", "data", "-p", "5432", "-h", "127.0.0.1", "-k", "", cwd=cluster.folder, user=owner)
        compose.up("redis", "--bind", "127.0.0.1", cwd=tmp_path)
        compose.up("web")
        compose.up("worker")
        token = compose.spawn("web", ["omaweb", "token", "ci", "--role", "admin"], stdout=subprocess.PIPE, text=True)
        headers = {"Authorization": f"Bearer {token.communicate()[0].strip()}"}
        base_url = compose.local("http://127.0.0.1:8000/api/v1")
        with httpx.Client(base_url=base_url, headers=headers, timeout=120, trust_env=False) as api:
            api.post("/providers", json={"name": "openai", "kind": "openai-compatible", "baseURL": stub.url})
            eventually(lambda: "omaweb_workers 2.0" in api.get("/metrics").text)
            body = {"team": team(), "tasks": [task("Wait [[sleep 4000]]")]}
            runs = [api.post("/runs", json=body).json()["id"] for _ in range(30)]
            eventually(lambda: len(re.findall(r"omaweb_worker_runs\{.*\} [1-9]", api.get("/metrics").text)) == 2)
            assert {api.get(f"/runs/{run}", params={"wait": 90}).json()["status"] for run in runs} == {"ok"}
