"""Throwaway PostgreSQL and Redis servers on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.support.programs import need
from tests.support.waiting import eventually


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    def __init__(self):
        self.program = Path(need("postgres")).resolve()
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="omaweb-postgres-"))
        # PostgreSQL refuses to run as root.
        self._options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self._options["user"] = "nobody"
        initdb = [self.program.with_name("initdb"), "-D", "data", "-U", "omaweb", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(initdb, check=True, **self._options)
        self.start()

    def url(self, database):
        return f"postgresql://omaweb@127.0.0.1:{self.port}/{database}"

    def new_database(self, template="template1"):
        name = f"omaweb_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def start(self):
        command = [self.program, "-D", "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-N", "300"]
        self.process = subprocess.Popen(command, **self._options)
        eventually(self._answers)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis:
    def __init__(self):
        self.program = need("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [self.program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port)), redis.Redis.from_url(self.url) as client:
                return client.ping()
        except (OSError, redis.RedisError):
            return False
