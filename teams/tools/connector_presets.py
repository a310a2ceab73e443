"""What the form for a new connector starts from: a blank one of each kind, and well-known agents."""

from dataclasses import dataclass, field
from typing import Any

from teams.tools.connector import Kind


@dataclass(frozen=True)
class ConnectorPreset:
    title: str
    kind: Kind
    icon: str
    summary: str
    values: dict[str, Any] = field(default_factory=dict)


def _coding_agent(title: str, name: str, args: list[str], env: dict[str, str]) -> ConnectorPreset:
    summary = f"Over ACP. Needs Node.js on the server and {next(iter(env))}."
    return ConnectorPreset(title, "acp", "bot", summary, {"name": name, "command": "npx", "args": args, "env": env})


KINDS: dict[str, ConnectorPreset] = {
    each.kind: each
    for each in (
        ConnectorPreset("MCP server (command)", "mcp-stdio", "terminal", "Tools from a program on this server."),
        ConnectorPreset("MCP server (URL)", "mcp-http", "server", "Tools from a server, over streamable HTTP."),
        ConnectorPreset("Web origins", "http", "globe", "The sites and APIs that http_fetch may read."),
        ConnectorPreset("Process agent", "process", "cpu", "Any program that takes a prompt and prints an answer."),
        ConnectorPreset("ACP agent", "acp", "bot", "Any agent that speaks the Agent Client Protocol."),
    )
}

# Versions are pinned, because `npx` would otherwise run whatever was published last.
PRESETS = KINDS | {
    "claude-code": _coding_agent(
        "Claude Code", "claude-code", ["-y", "@agentclientprotocol/claude-agent-acp@0.117.1"], {"ANTHROPIC_API_KEY": ""}
    ),
    "gemini-cli": _coding_agent(
        "Gemini CLI", "gemini-cli", ["-y", "@google/gemini-cli@0.72.0", "--acp"], {"GEMINI_API_KEY": ""}
    ),
    "codex": _coding_agent(
        "Codex",
        "codex",
        ["-y", "@agentclientprotocol/codex-acp@2.14.1"],
        {"CODEX_API_KEY": "", "DEFAULT_AUTH_REQUEST": '{"methodId":"api-key"}'},
    ),
}
