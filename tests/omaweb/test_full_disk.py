import secrets
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from tests.omaweb.helpers import browser_session, one_task, submit
from tests.support.programs import need
from tests.support.server import Server
from tests.support.waiting import eventually


class OnSmallDisk(Server):
    """Its data directory is a file system of 16 MB that only its own process has mounted."""

    @property
    def disk(self):
        pid = (self.data_dir / "pid").read_text().strip()
        return Path(f"/proc/{pid}/root{self.data_dir}/small")

    def _spawn(self, *args):
        small = self.data_dir / "small"
        mount = [need("bwrap"), "--die-with-parent", "--dev-bind", "/", "/", "--size", str(2**24), "--tmpfs", small]
        script = 'echo $$ > pid && cp omaweb.sqlite3* small && exec "$0" -m omaweb "$@"'
        env = {**self.env, "OMAWEB_DATA_DIR": str(small)}
        with self.log.open("a") as log:
            command = [*mount, "sh", "-c", script, sys.executable, *args]
            return subprocess.Popen(command, env=env, cwd=self.data_dir, stdout=log, stderr=log)


def test_a_full_disk_is_a_clear_error_and_everything_goes_on_once_there_is_room(tmp_path, stub):
    with closing(OnSmallDisk(tmp_path, stub)) as server, browser_session(server) as browser:
        earlier = server.run(one_task())
        stub.script([{"replies": [{"text": "word " * 20_000, "delayMs": 1500}]}])
        caught = server.start_run(one_task())
        eventually(stub.count)
        with suppress(OSError):
            (server.disk / "filler").write_bytes(bytes(2**24))

        refused = [
            server.api.post("/runs", json=one_task(goal=secrets.token_hex(40_000))),
            server.api.post("/files", files={"files": ("big.bin", bytes(2**20))}),
        ]
        assert [(each.status_code, each.json()["error"]["code"]) for each in refused] == [(507, "DISK_FULL")] * 2
        page = submit(browser, "/settings/tokens", {"name": "late"})
        assert (page.status_code, "disk is full" in page.text) == (507, True)
        assert "The disk is nearly full" in browser.get("/settings/status").text
        assert server.api.get(f"/runs/{earlier['id']}").json() == earlier
        assert server.api.get(f"/runs/{caught}", params={"wait": 3}).json()["status"] == "running"

        (server.disk / "filler").unlink()
        assert server.wait(caught)["status"] == "ok"
        assert stub.count() == 1
        assert len(server.api.get("/runs").json()["items"]) == 2
        for file in server.disk.glob("omaweb.sqlite3*"):
            (tmp_path / file.name).write_bytes(file.read_bytes())
        assert server.sql("PRAGMA integrity_check") == [("ok",)]
