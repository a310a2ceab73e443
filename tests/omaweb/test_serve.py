import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.omaweb.helpers import browser_session, omaweb
from tests.support.server import environment
from tests.support.teams import team


def test_a_second_embedded_server_on_the_same_data_is_refused(server):
    result = server.command("serve", "--port", "0")
    assert (result.returncode, "Another omaweb is serving" in result.stderr) == (2, True)


def test_the_database_is_private_even_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    assert omaweb(environment(tmp_path), "token", "ci", "--role", "viewer").returncode == 0
    assert (tmp_path / "omaweb.sqlite3").stat().st_mode & 0o077 == 0


def test_a_port_in_use_is_a_plain_error(server, tmp_path):
    result = omaweb(environment(tmp_path), "serve", "--port", str(server.port))
    assert (result.returncode, "--port" in result.stderr, "Traceback" in result.stderr) == (2, True, False)


@pytest.mark.parametrize(
    ("command", "settings", "named"),
    [
        ("serve", {"OMAWEB_REDIS_URL": "redis://unused.invalid"}, "PostgreSQL"),
        (
            "worker",
            {
                "OMAWEB_REDIS_URL": "redis://unused.invalid",
                "OMAWEB_DATABASE_URL": "postgresql://unused.invalid/x",
                "OMAWEB_SECRET_KEY": "",
            },
            "OMAWEB_SECRET_KEY",
        ),
        ("worker", {}, "OMAWEB_REDIS_URL"),
    ],
)
def test_half_a_scaled_out_profile_refuses_to_start(tmp_path, command, settings, named):
    result = omaweb(environment(tmp_path, **settings), command)
    assert (result.returncode, named in result.stderr) == (2, True), result.stderr


def test_the_live_socket_announces_changes_to_our_own_pages_only(any_server):
    url = any_server.url.replace("http", "ws") + "/ws/live"
    options = {"additional_headers": {"Cookie": f"sessionid={any_server.credentials('admin')[1]}"}, "proxy": None}
    with connect(url, origin=any_server.url, **options) as socket:
        for _ in range(3):
            socket.recv(30)
        any_server.run({"team": team(), "goal": "Hi"})
        while "runs" not in socket.recv(30):
            pass
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, origin=f"http://127.0.0.1:{any_server.port + 1}", **options)


@pytest.mark.parametrize("prefix", ["/api", "/healthz", "/"])
def test_no_header_moves_a_page_out_from_behind_the_sign_in(server, prefix):
    with browser_session(server, None) as nobody:
        answer = nobody.get("/evals/policies", headers={"Daphne-Root-Path": prefix})
    assert (answer.status_code, answer.headers["Location"]) == (302, "/accounts/login/?next=/evals/policies")
