"""Connectors for the real third-party servers, and for the small programs that stand in for the rest."""

import fcntl
import shlex
import sys
from pathlib import Path

from tests.support.programs import need, npm_package

MCP_SERVERS_VERSION = "2026.8.31"
HERE = Path(__file__).parent


def _node(name, kind, script, *args):
    return {"name": name, "kind": kind, "command": need("node"), "args": [str(script), *args]}


def everything(name="everything"):
    package = npm_package("@modelcontextprotocol/server-everything", MCP_SERVERS_VERSION)
    return _node(name, "mcp-stdio", package / "dist/index.js")


def filesystem(name="fs"):
    package = npm_package("@modelcontextprotocol/server-filesystem", MCP_SERVERS_VERSION)
    return _node(name, "mcp-stdio", package / "dist/index.js", "{workspace}")


def example_agent(name="example"):
    return _node(name, "acp", npm_package("@agentclientprotocol/sdk", "1.0.0") / "dist/examples/agent.js")


def scripted_agent(name="scripted", **fields):
    return {"name": name, "kind": "acp", "command": sys.executable, "args": [str(HERE / "acp_agent.py")], **fields}


def shell(script, name="script", kind="process", **fields):
    return {"name": name, "kind": kind, "command": "sh", "args": ["-c", script, "sh"], **fields}


def wrapped(before, settings):
    """The same server, started by a shell that does something else first."""
    command = shlex.join([settings["command"], *settings["args"]])
    return shell(f"{before}; exec {command}", settings["name"], "mcp-stdio")


def holding(lock):
    """A shell command that leaves a grandchild, in a session of its own, holding a lock for as long as it lives."""
    need("flock")
    holder = f"setsid flock {lock} sh -c 'echo held > {lock}; exec sleep 600' > /dev/null 2>&1"
    return f"({holder} &); until [ -s {lock} ]; do sleep 0.02; done"


def is_held(lock):
    if not (lock.exists() and lock.read_text()):
        return False
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
