from collections.abc import Callable
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpResponse
from django.utils.text import normalize_newlines
from pydantic.alias_generators import to_snake

from common.errors import Issue, Refusal

MOST_SHOWN = 20
MONO = {"class": "mono", "spellcheck": "false"}


class Renderer(TemplatesSetting):
    form_template_name = "ui/form.html"
    field_template_name = "ui/field.html"


class Writing(forms.CharField):
    """Several lines of text, optional unless you say. Browsers send each line break as CRLF, which this undoes."""

    def __init__(self, rows: int, attrs: dict[str, str] | None = None, **options: Any) -> None:
        super().__init__(**{"required": False, **options}, widget=forms.Textarea({"rows": rows, **(attrs or {})}))

    def to_python(self, value: Any) -> str:
        return normalize_newlines(super().to_python(value) or "")


class ActionForm(forms.Form):
    """A form whose action can be refused."""

    def submit(self, act: Callable[[], HttpResponse]) -> HttpResponse | None:
        """What `act` answers, or None with each fault beside its field, or else above the form."""
        try:
            return act() if self.is_valid() else None
        except Refusal as refusal:
            for issue in refusal.issues[:MOST_SHOWN] or [Issue(refusal.message)]:
                field = to_snake(issue.path.partition(".")[0])
                self.add_error(*((field, issue.message) if field in self.fields else (None, str(issue))))
            return None

    @property
    def status(self) -> int:
        return 422 if self.errors else 200
