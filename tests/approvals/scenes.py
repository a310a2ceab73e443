"""Runs on a real server that stop at each kind of request."""

import json

from tests.support.teams import task, team
from tests.support.waiting import eventually

COORDINATOR = {"provider": "openai", "model": "planner"}
PLAN = [task("Research", assignee="researcher"), task("Write", "Research", assignee="writer")]


def says(*texts):
    return [{"text": text if isinstance(text, str) else json.dumps(text)} for text in texts]


def calls(*named_arguments):
    return {"toolCalls": [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in named_arguments]}


def write(path, content="hello\n"):
    return "file_write", {"path": path, "content": content}


def goal_run(stub, *plans, name=None, **approvals):
    """The coordinator answers with each plan in turn, then with its synthesis."""
    stub.script([{"model": "planner", "replies": says(*(plans or [PLAN]), "The final answer.")}])
    return {
        "team": team(name, coordinator=COORDINATOR),
        "goal": "Report on tides",
        "options": {"approvals": {"plan": True, **approvals}},
    }


def task_run(tasks=PLAN, name=None, **approvals):
    return {"team": team(name), "tasks": tasks, "options": {"approvals": approvals}}


def tool_run(stub, *replies, tools=("file_write", "file_edit"), **approvals):
    stub.script([{"model": "coder", "replies": [*replies, *says("Done.")]}])
    coders = team(agents=[{"name": "coder", "tools": list(tools)}], orchestrator={"approvals": approvals})
    return {"team": coders, "tasks": [task("Code", assignee="coder")]}


def revision_run(stub):
    """Research fails, and the coordinator offers the writer's Retry in its place."""
    repair = {
        "reason": "The researcher's model refuses.",
        "add": [task("Retry", assignee="writer")],
        "supersede": [{"task": "Research", "by": "Retry"}],
    }
    body = goal_run(stub)
    stub.script(
        [
            {"model": "planner", "replies": says(PLAN, repair, "The final answer.")},
            {"model": "researcher", "replies": [{"status": 400}]},
        ]
    )
    body["options"]["recovery"] = {"mode": "repairable"}
    return body


def requests_of(server, run_id, **filters):
    """Oldest first."""
    return server.api.get("/approvals", params={"run": run_id, **filters}).raise_for_status().json()["items"][::-1]


def pending(server, run_id):
    """The run's one pending request, once there is one."""
    (request,) = eventually(lambda: requests_of(server, run_id, status="pending"))
    return request


def suspended(server, body):
    """Starts a run, and returns the request that it waits for."""
    run = server.run(body)
    assert run["status"] == "suspended", run["error"]
    return pending(server, run["id"])


def decide(api, request, decision="approve", **fields):
    body = {"decision": decision, "requestHash": request["requestHash"], **fields}
    return api.post(f"/approvals/{request['id']}/decision", json=body)


def approve(server, request):
    decide(server.api, request).raise_for_status()
    return server.wait(request["run"])


def edit(api, request, **change):
    return api.post(f"/approvals/{request['id']}/edit", json={"requestHash": request["requestHash"], **change})


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def models_called(stub):
    return [call["request"]["model"] for call in stub.calls()]


def last_prompt(stub, model):
    return json.dumps([call["request"]["messages"] for call in stub.calls() if call["request"]["model"] == model][-1])


def tools_run(server, run_id):
    return [event["arguments"] for event in server.events(run_id) if event.get("consequential")]


def statuses(run):
    return {each["title"]: each["status"] for each in run["tasks"]}
