"""Clients that read slowly, stop reading or leave, against a real server."""

import io
import json
import random
import socket
import zipfile
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from omaweb.asgi import VIEW_THREADS
from tests.omaweb.helpers import browser_session, one_task, upload
from tests.support.waiting import eventually

CONTENT = random.Random(0).randbytes(24 * 2**20)

needs_proc = pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="It watches the server through /proc")


def files_address(server):
    return f"/runs/{server.run(one_task(attachments=upload(server, CONTENT, 'big.bin')))['id']}/files"


def connect(server):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
    return closing(connection)


def ask(server, connection, path, method="GET"):
    """The response, with its body still unread."""
    connection.request(method, path, headers={"Cookie": f"sessionid={server.credentials('admin')[1]}"})
    response = connection.getresponse()
    assert response.status == 200
    return response


def memory_of(server):
    return int(Path(f"/proc/{server.web.pid}/statm").read_text().split()[1]) * 4096


def open_blobs(server):
    count = 0
    for descriptor in Path(f"/proc/{server.web.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += descriptor.readlink().is_relative_to(server.data_dir / "blobs")
    return count


@needs_proc
def test_slow_clients_hold_neither_memory_nor_threads_and_get_every_byte(server):
    files = files_address(server)
    before = memory_of(server)
    with ExitStack() as clients:
        paths = [f"{files}/big.bin", f"{files}.zip"] * VIEW_THREADS
        file, packed, *_ = responses = [ask(server, clients.enter_context(connect(server)), path) for path in paths]
        assert server.api.get("/me").status_code == 200
        assert file.read() == zipfile.ZipFile(io.BytesIO(packed.read())).read("big.bin") == CONTENT
        assert memory_of(server) - before < len(responses) * len(CONTENT) / 4
        assert open_blobs(server) == len(responses) - 2


@needs_proc
@pytest.mark.parametrize("ending", ["/big.bin", ".zip"])
def test_a_client_that_leaves_ends_its_download_quietly(server, ending):
    path, logged = files_address(server) + ending, server.log.read_text()
    with connect(server) as connection, ask(server, connection, path) as response:
        response.read(1000)
        assert open_blobs(server) == 1
    eventually(lambda: not open_blobs(server))
    assert server.log.read_text() == logged


@needs_proc
def test_a_client_that_stops_reading_is_cut_off(make_server):
    server = make_server(env={"OMAWEB_SEND_TIMEOUT_SECONDS": "1"})
    with connect(server) as connection:
        response = ask(server, connection, f"{files_address(server)}/big.bin")
        eventually(lambda: not open_blobs(server))
        with pytest.raises(ConnectionResetError):
            response.read()


def test_a_head_request_gets_no_body_and_leaves_its_connection_usable(server):
    with connect(server) as connection:
        head = ask(server, connection, f"{files_address(server)}/big.bin", "HEAD")
        assert (head.headers["Content-Length"], head.read()) == (str(len(CONTENT)), b"")
        assert ask(server, connection, "/healthz").read() == b"ok"


def test_a_large_answer_that_is_not_a_file_arrives_whole(server):
    tasks = [{"title": f"Task {number}", "description": f"{number} " * 20_000} for number in range(20)]
    run_id = server.run(one_task(tasks=tasks))["id"]
    answer = server.api.get(f"/runs/{run_id}/events", params={"limit": 1000})
    assert len(answer.content) > 2**20
    assert all(each["description"].strip() in json.dumps(answer.json()) for each in tasks[::5])


def test_a_download_that_fails_halfway_is_cut_rather_than_left_hanging(make_server):
    server = make_server()
    attachments = upload(server, CONTENT, "a.bin") | upload(server, b"Lost from the disk", "b.txt")
    run_id = server.run(one_task(attachments=attachments))["id"]
    next(server.data_dir.glob(f"blobs/*/{attachments['b.txt']}")).unlink()
    with browser_session(server) as browser, pytest.raises((httpx.ReadError, httpx.RemoteProtocolError)):
        browser.get(f"/runs/{run_id}/files.zip")
    eventually(lambda: "FileNotFoundError" in server.log.read_text())
