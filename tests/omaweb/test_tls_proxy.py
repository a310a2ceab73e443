import re
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.omaweb.helpers import PASSWORD, one_task
from tests.support.programs import ROOT, need
from tests.support.server import environment
from tests.support.services import free_port
from tests.support.waiting import eventually

# Chromium sends every name under .localhost to loopback.
HOST = "omaweb.localhost"


def nginx_config(folder, port, upstream):
    """The configuration in the docs, with local addresses."""
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
    local = {
        "443": f"127.0.0.1:{port}",
        "omaweb.example.com": HOST,
        "/etc/ssl": folder,
        "http://127.0.0.1:8000": upstream,
    }
    site = re.sub("|".join(map(re.escape, local)), lambda found: str(local[found[0]]), site)
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    return f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary} {site} }}"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def proxied(make_server, tmp_path):
    nginx, port = need("nginx"), free_port()
    server = make_server(env={"OMAWEB_PUBLIC_URL": f"https://{HOST}:{port}"})
    certificate = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={HOST} -keyout omaweb.key -out omaweb.crt"
    subprocess.run([need("openssl"), *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "nginx.conf").write_text(nginx_config(tmp_path, port, server.url))
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: is_listening(port))
            yield server
        finally:
            process.terminate()


def test_setup_forms_and_live_pages_work_through_nginx(proxied, open_page):
    public = proxied.env["OMAWEB_PUBLIC_URL"]
    page = open_page(proxied, None, base_url=public, ignore_https_errors=True)
    link = eventually(lambda: re.search(rf"{public}/setup/\S+", proxied.log.read_text()))[0]
    assert page.goto(link).headers["strict-transport-security"] == "max-age=31536000"
    page.get_by_label("Username").fill("root")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create admin").click()
    page.wait_for_url(f"{public}/")
    assert {cookie["name"]: cookie["secure"] for cookie in page.context.cookies()} == {
        "csrftoken": True,
        "sessionid": True,
    }

    with page.expect_websocket() as live:
        page.goto("/runs")
    assert live.value.url.startswith(f"wss://{HOST}")
    proxied.run(one_task(goal="Seen through the proxy"))
    expect(page.get_by_text("Seen through the proxy")).to_be_visible()
    assert proxied.api.get(f"{proxied.url}/runs").headers["Location"] == f"{public}/runs"


def test_djangos_deployment_checks_pass(tmp_path):
    env = environment(tmp_path, OMAWEB_PUBLIC_URL="https://omaweb.example.com", OMAWEB_SECRET_KEY="")
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
