"""A connector: a command or an address that an admin has allowed teams to use."""

import hashlib
import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AnyHttpUrl, Field, SecretStr, model_validator
from pydantic.alias_generators import to_camel

from common.schema import Spec, Text
from teams.policies import Milliseconds, Origin

Kind = Literal["mcp-stdio", "mcp-http", "process", "acp", "http"]

WORKSPACE_PLACEHOLDER = "{workspace}"
LONGEST_TOOL_NAME = 64
SHORTEST_SECRET = 8
DEFAULT_MCP_TIMEOUT_MS = 60_000

# The first field of each kind is required.
FIELDS_OF: dict[Kind, tuple[str, ...]] = {
    "mcp-stdio": ("command", "args", "env", "cwd", "request_timeout_ms"),
    "mcp-http": ("url", "headers", "request_timeout_ms"),
    "process": ("command", "args", "env", "cwd", "input"),
    "acp": ("command", "args", "env", "cwd", "permission"),
    "http": ("origins", "headers"),
}


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


def _plain_url(url: str) -> str:
    parsed = AnyHttpUrl(url)
    if parsed.username or parsed.password:
        raise ValueError("Put credentials in a header, where they are encrypted, not in the URL")
    return str(parsed)


def _sendable(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[ -~]*", value.get_secret_value()):
        raise ValueError("A header's value is one line of ASCII")
    return SecretStr(value.get_secret_value().strip())


ConnectorName = Annotated[
    str, _matching(r"[A-Za-z][A-Za-z0-9_-]{0,31}", "Use up to 32 letters, digits, - and _, starting with a letter")
]
# A relative path would be looked up in the workspace, which operators and models fill.
Command = Annotated[Text, _matching(r"/.+|[^/\s]*", "Give one program, by its name or its absolute path")]
AbsolutePath = Annotated[Text, _matching(r"(/.*)?", "Give an absolute path")]
VariableName = Annotated[str, _matching(r"[A-Za-z_][A-Za-z0-9_]*", "A variable's name has letters, digits and _")]
HeaderName = Annotated[str, _matching(r"[A-Za-z0-9_-]+", "A header's name has letters, digits and -")]


class ConnectorSettings(Spec):
    """What an admin enters. A variable or header with an empty value keeps the stored one."""

    name: ConnectorName
    kind: Kind
    description: Annotated[Text, Field(max_length=500)] = ""
    command: Command = ""
    args: list[Text] = []
    env: dict[VariableName, SecretStr] = {}
    cwd: AbsolutePath = ""
    input: Literal["stdin", "argument", "none"] = "stdin"
    permission: Literal["ask", "auto-approve", "reject"] = "ask"
    url: Annotated[str, AfterValidator(_plain_url)] | None = None
    origins: list[Origin] = []
    headers: dict[HeaderName, Annotated[SecretStr, AfterValidator(_sendable)]] = {}
    request_timeout_ms: Milliseconds = DEFAULT_MCP_TIMEOUT_MS

    @model_validator(mode="after")
    def _fields_fit_the_kind(self) -> Self:
        own = FIELDS_OF[self.kind]
        if not getattr(self, own[0]):
            raise ValueError(f"A connector of kind {self.kind} needs `{own[0]}`")
        for name in sorted({name for fields in FIELDS_OF.values() for name in fields} - set(own)):
            if getattr(self, name) != ConnectorSettings.model_fields[name].default:
                raise ValueError(f"`{to_camel(name)}` does not apply to a connector of kind {self.kind}")
        return self

    @property
    def is_mcp(self) -> bool:
        return self.kind in ("mcp-stdio", "mcp-http")

    @property
    def is_agent(self) -> bool:
        return self.kind in ("process", "acp")

    @property
    def sees_workspace(self) -> bool:
        return any(WORKSPACE_PLACEHOLDER in each for each in self.args)

    @property
    def secret_field(self) -> str:
        return "env" if self.command else "headers"

    @property
    def secrets(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in (self.env or self.headers).items()}

    def command_line(self, workspace: Path) -> list[str]:
        return [self.command, *(each.replace(WORKSPACE_PLACEHOLDER, os.fspath(workspace)) for each in self.args)]

    def hide_secrets(self, text: str) -> str:
        values = {part for value in self.secrets.values() for part in (value, value.removeprefix("Bearer "))}
        for value in sorted(values, key=len, reverse=True):
            if len(value) >= SHORTEST_SECRET:
                text = text.replace(value, "[redacted]")
        return text

    def tool_name(self, remote_name: str) -> str:
        """The name that teams and models use, in the form that every provider accepts."""
        name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.name}_{remote_name}")
        if len(name) <= LONGEST_TOOL_NAME:
            return name
        return f"{name[: LONGEST_TOOL_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class KnownTool(Spec):
    """`source` is `built-in`, `custom` or a connector's name."""

    name: str
    description: Text = ""
    consequential: bool = False
    source: str = "built-in"


class ConnectorSpec(ConnectorSettings):
    """`tools` are those that the server offered when it was last tested. A `problem` makes it unusable."""

    tools: list[KnownTool] = []
    problem: str = ""
