"""What a person does in the browser. No journey types an address that it was not given."""

import re
import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.support.server import environment, sign_in
from tests.support.waiting import eventually

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


class Served:
    """`omaweb serve` on a directory as it is, with no account or provider added."""

    def __init__(self, process, log, env):
        self._process, self._log, self._env = process, log, env
        self.url = self.printed(r"serving (http\S+),")

    def printed(self, pattern):
        def found():
            assert self._process.poll() is None, self._log.read_text()
            return re.search(pattern, self._log.read_text())

        return eventually(found, timeout=120)[1]

    def credentials(self, name, *roles):
        return sign_in(self._env, name, *roles)

    def api_as(self, name, *roles):
        headers = {"Authorization": f"Bearer {self.credentials(name, *roles)[0]}"}
        return httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=180, trust_env=False)


@contextmanager
def serving(data_dir, **settings):
    log, env = data_dir.with_suffix(".log"), environment(data_dir, **settings)
    with log.open("w") as output:
        command = [sys.executable, "-m", "omaweb", "serve", "--port", "0"]
        process = subprocess.Popen(command, env=env, cwd=data_dir.parent, stdout=output, stderr=output)
    try:
        yield Served(process, log, env)
    finally:
        process.terminate()
        process.wait(90)


def go(page, section, *links):
    """Opens a section from the navigation, then follows each link."""
    page.get_by_role("navigation", name="Main").get_by_role("link", name=section).click()
    for link in links:
        follow(page, link)


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def fill(page, **fields):
    """By label, with `_` for a space."""
    for label, value in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(value)


def download(page, name):
    with page.expect_download() as started:
        follow(page, name)
    return started.value
