"""What a person does in the browser. No journey types an address that it was not given."""

import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

from tests.support.server import environment
from tests.support.waiting import eventually

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


@contextmanager
def serving(data_dir, **settings):
    """`omaweb serve` on the directory as it is. Gives its `url`, and `printed`, which waits for a line of output."""
    log = data_dir.with_suffix(".log")
    env = environment(data_dir, **settings)
    with log.open("w") as output:
        command = [sys.executable, "-m", "omaweb", "serve", "--port", "0"]
        process = subprocess.Popen(command, env=env, cwd=data_dir.parent, stdout=output, stderr=output)

    def printed(pattern):
        def found():
            assert process.poll() is None, log.read_text()
            return re.search(pattern, log.read_text())

        return eventually(found, timeout=120)[1]

    try:
        yield SimpleNamespace(url=printed(r"serving (http\S+),"), printed=printed, env=env)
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


def sign_in(page, username, password):
    fill(page, Username=username, Password=password)
    press(page, "Sign in")


def download(page, name):
    with page.expect_download() as started:
        follow(page, name)
    return started.value
