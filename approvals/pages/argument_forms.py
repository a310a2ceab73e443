"""Two ways to edit a tool call: a field for each argument, or all of them as JSON."""

import json
import re
from typing import Any

from django import forms

from approvals.hidden import HIDDEN
from common.documents import read_json
from common.errors import Refusal
from common.templatetags.ui import pretty_json

LINE_BREAK = re.compile(r"\r\n?")
MOST_ROWS = 24


def _textarea(text: str) -> forms.Textarea:
    rows = min(text.count("\n") + len(text) // 100 + 2, MOST_ROWS)
    return forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false", "autocapitalize": "off"})


class TextArgument(forms.Field):
    """Browsers send every line break as CRLF, which must not reach a command or a file that had none."""

    def __init__(self, label: str, original: str) -> None:
        super().__init__(label=label, initial=original, required=False, widget=_textarea(original))
        self.original = original

    def to_python(self, value: Any) -> str:
        text = LINE_BREAK.sub("\n", value or "")
        if text == LINE_BREAK.sub("\n", self.original):
            return self.original
        return text.replace("\n", "\r\n") if "\r\n" in self.original else text


class JsonArgument(forms.Field):
    def __init__(self, label: str, original: Any) -> None:
        text = HIDDEN.sub(lambda found: json.dumps(found[0])[1:-1], pretty_json(original))
        super().__init__(label=label, initial=text, required=False, widget=_textarea(text), help_text="As JSON.")

    def to_python(self, value: Any) -> Any:
        try:
            return read_json(value or "")
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None


class ArgumentsForm(forms.Form):
    def __init__(self, arguments: dict[str, Any], as_json: bool, data: Any = None) -> None:
        super().__init__(data)
        self.names, self.as_json = list(arguments), as_json
        if as_json:
            self.fields["arguments"] = JsonArgument("Arguments", arguments)
            return
        # Numbered, because a model chose the names.
        for number, (name, value) in enumerate(arguments.items()):
            self.fields[f"argument{number}"] = (TextArgument if isinstance(value, str) else JsonArgument)(name, value)

    @property
    def arguments(self) -> Any:
        if self.as_json:
            return self.cleaned_data["arguments"]
        return {name: self.cleaned_data[f"argument{number}"] for number, name in enumerate(self.names)}
