from django import forms
from django.forms.renderers import TemplatesSetting
from pydantic.alias_generators import to_snake

from common.errors import Issue, Refusal

MOST_SHOWN = 20


class Renderer(TemplatesSetting):
    form_template_name = "ui/form.html"
    field_template_name = "ui/field.html"


def show_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    """Each fault goes beside its field, or else above the form."""
    for issue in refusal.issues[:MOST_SHOWN] or [Issue(refusal.message)]:
        field = to_snake(issue.path.partition(".")[0])
        form.add_error(*((field, issue.message) if field in form.fields else (None, str(issue))))
