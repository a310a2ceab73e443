import html
import re
import secrets
import subprocess
import sys

import httpx

from tests.support.teams import task, team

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


def upload(server, content, name="notes.txt"):
    return server.api.post("/files", files={"files": (name, content)}).raise_for_status().json()["attachments"]


def one_task(**fields):
    return {"team": team(), "tasks": [task("Look")], **fields}


def waiting_run(server, **fields):
    """A run that is suspended for approval of its plan, and that request."""
    run = server.run(one_task(options={"approvals": {"plan": True}}, **fields))
    return run["id"], server.api.get("/approvals", params={"run": run["id"]}).json()["items"][0]


def approve(server, approval):
    decision = {"decision": "approve", "requestHash": approval["requestHash"]}
    server.api.post(f"/approvals/{approval['id']}/decision", json=decision).raise_for_status()


def gate_body(server):
    cases = {
        "name": f"set-{secrets.token_hex(4)}",
        "version": "1",
        "cases": [{"id": "a", "input": "Hi", "expected": "hold"}],
    }
    server.api.post("/evalsets", json=cases).raise_for_status()
    policy = {"schemaVersion": 1, "thresholds": [{"scorer": "has", "metric": "avg", "min": 0.5}]}
    return {
        "evalSet": cases["name"],
        "team": team(),
        "scorers": [{"name": "has", "type": "contains"}],
        "policy": policy,
    }


def finished_gate(server):
    gate_id = server.api.post("/gates", json=gate_body(server)).raise_for_status().json()["id"]
    server.api.get(f"/gates/{gate_id}/check", params={"wait": 90}).raise_for_status()
    return gate_id


def browser_session(server, name="admin", *roles):
    """An httpx client that is signed in as a browser is."""
    cookies = {"sessionid": server.credentials(name, *roles)[1]} if name else {}
    return httpx.Client(base_url=server.url, cookies=cookies, timeout=60, trust_env=False)
