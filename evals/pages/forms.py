"""The forms for sets, cases and policies. The specs validate; these only draw and collect."""

from typing import Any

from django import forms

from common.documents import read_json
from common.errors import Issue, Refusal
from common.forms import MONO, ActionForm, Writing
from common.templatetags.ui import pretty_json
from evals.formats.case_tables import read_tags, write_tags
from evals.formats.set_files import FILE_ENDINGS
from evals.formats.sets import CaseSpec

FILE_HELP = "JSON, JSON Lines, YAML or CSV. A CSV needs a column called input; id, expected and tags are optional."
SET_FILES = {"accept": ",".join(FILE_ENDINGS)}


class NewSetForm(ActionForm):
    file = forms.FileField(
        required=False, label="File of cases", help_text=FILE_HELP, widget=forms.FileInput(SET_FILES)
    )
    name = forms.CharField(
        required=False, help_text="With a file, the name in it or the file's own. Without one, the set starts empty."
    )


class ImportForm(ActionForm):
    file = forms.FileField(label="File of cases", help_text=FILE_HELP, widget=forms.FileInput(SET_FILES))
    version = forms.CharField(required=False, help_text="Left empty, the version in the file, or else the next one.")


class SettingsForm(ActionForm):
    description = Writing(2)
    repeats = forms.IntegerField(help_text="How often an eval runs each case, unless it says otherwise.")
    concurrency = forms.IntegerField(help_text="How many cases an eval works on at once, unless it says otherwise.")


class CaseForm(ActionForm):
    id = forms.CharField(help_text="Reports and baselines know the case by it.")
    input = Writing(5, required=True, strip=False, help_text="The goal that the team is given.")
    input_is_json = forms.BooleanField(required=False, label="The input is JSON")
    expected = Writing(3, strip=False, help_text="What exact and contains compare with, and what judges are shown.")
    expected_is_json = forms.BooleanField(required=False, label="The expected answer is JSON")
    tags = forms.CharField(required=False, help_text="Separated by commas. Evals filter by them, and report on each.")
    metadata = Writing(2, MONO, help_text="A JSON object, which judges and plug-ins see.")

    @staticmethod
    def showing(case: CaseSpec) -> dict[str, Any]:
        shown: dict[str, Any] = {
            "id": case.id,
            "tags": write_tags(case.tags),
            "metadata": pretty_json(case.metadata) * bool(case.metadata),
        }
        for name, value in (("input", case.input), ("expected", case.expected)):
            is_json = not isinstance(value, str | None)
            shown |= {name: pretty_json(value) if is_json else value, f"{name}_is_json": is_json}
        return shown

    def case(self) -> CaseSpec:
        typed = self.cleaned_data
        values = {"id": typed["id"], "tags": read_tags(typed["tags"])}
        for name in ("input", "expected", "metadata"):
            try:
                if typed[name]:
                    values[name] = read_json(typed[name]) if typed.get(f"{name}_is_json", True) else typed[name]
            except Refusal as refusal:
                raise Refusal(issues=[Issue(refusal.message, name)]) from None
        return CaseSpec.parse(values)


class RunCaseForm(CaseForm):
    eval_set = forms.CharField(
        widget=forms.TextInput({"list": "eval-sets", "autocomplete": "off"}),
        help_text="Pick one, or type a new name to start a set.",
    )
    field_order = ["eval_set"]


class PolicyForm(ActionForm):
    name = forms.CharField(help_text="What CI passes as --policy.")
    source = Writing(16, MONO, label="Policy", help_text="YAML or JSON, with thresholds or metrics.")
    file = forms.FileField(
        required=False, label="Or upload a file", widget=forms.FileInput({"accept": ".json,.yaml,.yml"})
    )
