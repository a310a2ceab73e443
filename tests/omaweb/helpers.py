import html
import re
import subprocess
import sys

PASSWORD = "correct horse battery"
TWICE = {"password": PASSWORD, "again": PASSWORD}


def text_of(response):
    return html.unescape(response.text)


def secret_in(response):
    return re.search(r'<pre id="secret"[^>]*>(.*?)</pre>', response.text)[1]


def submit(client, path, data, form_at=None):
    """Post a form with an httpx client, as a browser would."""
    token = re.search(r'name="csrf-token" content="(\w+)"', client.get(form_at or path).text)[1]
    return client.post(path, data={**data, "csrfmiddlewaretoken": token})


def omaweb(env, *args):
    command = [sys.executable, "-m", "omaweb", *map(str, args)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=180)
