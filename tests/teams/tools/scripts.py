"""Runs on a real server in which the model stub calls tools."""

import json

from tests.support.teams import team


def calls(*pairs, **fields):
    """A reply that calls each (name, arguments). Arguments that are text go as they are."""
    listed = [{"name": name, "arguments": each if isinstance(each, str) else json.dumps(each)} for name, each in pairs]
    return {"toolCalls": listed, **fields}


def script(stub, *replies):
    stub.script([{"model": "worker", "replies": [*replies, {"text": "Done."}]}])


def job(*tools, waive=(), agent=None, **fields):
    """A run of one agent, called worker, that holds `tools`."""
    agents = [{"name": "worker", "tools": list(tools), **(agent or {})}]
    members = team(agents=agents, orchestrator={"approvals": {"waiveTools": list(waive)}})
    return {"team": members, "goal": "Do the job.", "agent": "worker", **fields}


def results(stub):
    """What the model was told of its calls, by the end."""
    return [each["content"] for each in stub.calls()[-1]["request"]["messages"] if each["role"] == "tool"]


def connect(server, settings):
    server.api.delete(f"/connectors/{settings['name']}")
    added = server.api.post("/connectors", json=settings)
    assert added.status_code == 201 and (added.json()["test"] or {"ok": True})["ok"], added.text


def upload(server, files):
    parts = [("files", (name, content.encode())) for name, content in files.items()]
    return server.api.post("/files", files=parts).raise_for_status().json()["attachments"]


def files_of(server, run_id):
    listed = server.api.get(f"/runs/{run_id}/files").json()["items"]
    return {each["path"]: server.api.get(f"/runs/{run_id}/files/{each['path']}").text for each in listed}


def pending(server, run_id):
    return server.api.get("/approvals", params={"run": run_id, "status": "pending"}).json()["items"]


def decide(server, approval, decision, reason=""):
    body = {"decision": decision, "requestHash": approval["requestHash"], "reason": reason}
    server.api.post(f"/approvals/{approval['id']}/decision", json=body).raise_for_status()
