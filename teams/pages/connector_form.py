"""The form for a connector. ConnectorSettings does the checking; this turns its lists into lines."""

from typing import Any

from django import forms

from common.forms import MONO, ActionForm
from teams.tools.connector import DEFAULT_MCP_TIMEOUT_MS, FIELDS_OF, ConnectorSettings, ConnectorSpec, Kind

CODE = {**MONO, "autocomplete": "off", "autocapitalize": "off"}
KEPT_SECRET = "Values are encrypted and never shown again. Leave one empty to keep what is stored."


class Lines(forms.Field):
    def __init__(self, placeholder: str, **options: Any) -> None:
        widget = forms.Textarea({**CODE, "rows": 3, "placeholder": placeholder})
        super().__init__(widget=widget, **{"required": False, **options})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]


class Pairs(Lines):
    def __init__(self, sign: str, placeholder: str, **options: Any) -> None:
        super().__init__(placeholder, **options)
        self.sign = sign

    def prepare_value(self, value: Any) -> Any:
        return (
            "\n".join(f"{name}{self.sign}{each}" for name, each in value.items()) if isinstance(value, dict) else value
        )

    def to_python(self, value: Any) -> Any:
        pairs = {}
        for number, line in enumerate(super().to_python(value), 1):
            name, sign, text = line.removeprefix("export ").partition(self.sign)
            if not sign:
                raise forms.ValidationError(f"Line {number} needs a name, “{self.sign}” and a value.")
            pairs[name.strip()] = _unquoted(text.strip())
        return pairs


def _unquoted(text: str) -> str:
    """Lines pasted from a shell or a .env file often have quotes."""
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


class ConnectorForm(ActionForm):
    name = forms.CharField(help_text="Teams use this name, and an MCP server's tools start with it.")
    description = forms.CharField(required=False, help_text="Operators see this, the name and the tools; nothing else.")
    command = forms.CharField(
        widget=forms.TextInput(CODE),
        help_text="One program, by name or absolute path. It runs with no shell or sandbox.",
    )
    args = Lines("", label="Arguments", help_text="One on each line. {workspace} stands for the run's folder.")
    env = Pairs("=", "NAME=value", label="Environment", help_text=f"It gets these, PATH, HOME and LANG. {KEPT_SECRET}")
    cwd = forms.CharField(
        label="Working folder",
        required=False,
        widget=forms.TextInput(CODE),
        help_text="Optional. By default agents work in the run's workspace, and MCP servers start in HOME.",
    )
    input = forms.ChoiceField(
        label="Give it the prompt",
        choices=[("stdin", "On standard input"), ("argument", "As the last argument"), ("none", "Not at all")],
    )
    permission = forms.ChoiceField(
        label="When it asks for permission",
        choices=[("ask", "Ask a reviewer in the inbox"), ("reject", "Always refuse"), ("auto-approve", "Always allow")],
    )
    url = forms.CharField(label="URL", widget=forms.TextInput({**CODE, "placeholder": "https://example.com/mcp"}))
    origins = Lines(
        "https://api.example.com", required=True, help_text="One on each line. Every path on them is allowed."
    )
    headers = Pairs(":", "Authorization: Bearer …", help_text=f"Sent with every request. {KEPT_SECRET}")
    request_timeout_ms = forms.IntegerField(label="Time allowed for a call (ms)", initial=DEFAULT_MCP_TIMEOUT_MS)

    def __init__(self, kind: Kind, data: Any, initial: dict[str, Any], *, saved: bool = False) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        self.kind = kind
        self.fields = {name: self.fields[name] for name in ("name", "description", *FIELDS_OF[kind])}
        self.fields["name"].disabled = saved

    @classmethod
    def of(cls, connector: ConnectorSpec, data: Any) -> "ConnectorForm":
        initial = dict(connector) | {connector.secret_field: dict.fromkeys(connector.secrets, "")}
        return cls(connector.kind, data, initial, saved=True)

    def clean_args(self) -> Any:
        """The API can store arguments that lines cannot show, such as a script. They stay unless the lines change."""
        field, stored, typed = self.fields["args"], self.initial.get("args", []), self.cleaned_data["args"]
        return stored if field.to_python(field.prepare_value(stored)) == typed else typed

    def settings(self) -> ConnectorSettings:
        return ConnectorSettings.parse({"kind": self.kind, **self.cleaned_data})
