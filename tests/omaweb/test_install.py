"""The installed package, in an empty folder, far from this checkout."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.support.programs import ROOT, need
from tests.support.server import environment

PIP = [sys.executable, "-m", "pip", "--quiet"]
# The build backend and the dependencies are this environment's, so nothing is downloaded.
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def wheel(tmp_path):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT], check=True)
    return next(tmp_path.glob("omaweb-*.whl"))


def git_url(tmp_path):
    need("git")
    if not (ROOT / ".git").exists():
        pytest.skip("This is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def install(source, folder):
    """A new environment that sees our dependencies, but not the .pth file that points at this checkout."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    subprocess.run([*PIP, "install", *OFFLINE, "--target", folder / "package", source], check=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    (packages / "paths.pth").write_text(f"{folder / 'package'}\n{sysconfig.get_path('purelib')}\n")
    return [folder / "bin/python", folder / "package/bin/omaweb"]


@pytest.mark.parametrize("source", [wheel, git_url])
def test_once_installed_it_serves_styled_pages_and_finishes_a_run(source, tmp_path):
    omaweb = install(source(tmp_path), tmp_path / "venv")
    (empty := tmp_path / "empty").mkdir()
    env = environment(tmp_path / "data")
    for name in ("PYTHONPATH", "DJANGO_SETTINGS_MODULE", "OMAWEB_SECRET_KEY"):
        del env[name]
    options = {"env": env, "cwd": empty, "text": True}
    where = subprocess.check_output([omaweb[0], "-c", "import runs; print(runs.__file__)"], **options)
    assert Path(where.strip()).is_relative_to(tmp_path)

    with subprocess.Popen([*omaweb, "serve", "--port", "0"], stdout=subprocess.PIPE, **options) as process:
        try:
            url = re.search(r"http://[\d.:]+", process.stdout.readline())[0]
            setup_link = process.stdout.readline().split()[-1]
            token = subprocess.check_output([*omaweb, "token", "ci", "--role", "operator"], **options).strip()
            with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=90) as client:
                stylesheet = re.search(r'href="(/static/css/app[^"]*)"', client.get(setup_link).text)[1]
                assert "text/css" in client.get(stylesheet).raise_for_status().headers["content-type"]
                run = client.post("/api/v1/runs", json={"team": "starter", "goal": "Name a colour"}).json()
                assert client.get(f"/api/v1/runs/{run['id']}?wait=60").json()["status"] == "ok"
        finally:
            process.terminate()
    assert (process.returncode, list(empty.iterdir())) == (0, [])
