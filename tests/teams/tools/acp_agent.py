"""An ACP agent whose prompt is its script: a JSON list of steps."""

import json
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def play(steps, folder):
    for step in steps:
        if "update" in step:
            send(method="session/update", params={"sessionId": "s", "update": step["update"]})
        if "write" in step:
            (folder / step["write"]).write_text("written")
        if "ask" in step:
            send(id="ask", method="session/request_permission", params={"sessionId": "s", **step["ask"]})
            (folder / "answer.json").write_text(json.dumps(json.loads(input())["result"]["outcome"]))
        if "crash" in step:
            sys.exit(step["crash"])
    return {"stopReason": steps[-1].get("stop", "end_turn")}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        match request.get("method"):
            case "initialize":
                send(id=request["id"], result={"protocolVersion": 1})
            case "session/new" if "signed-out" in sys.argv:
                send(id=request["id"], error={"code": -32000, "message": "Authentication required"})
            case "session/new":
                folder = Path(request["params"]["cwd"])
                send(id=request["id"], result={"sessionId": "s"})
            case "session/prompt":
                send(id=request["id"], result=play(json.loads(request["params"]["prompt"][0]["text"]), folder))
