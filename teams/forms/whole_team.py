"""The forms that act on a whole team: create one, import one, move one to a provider."""

from typing import Any

from django import forms

from common.documents import read_document
from common.errors import Refusal, TooLarge
from common.forms import MONO, ActionForm, Writing
from common.limits import enforce_limit
from teams.edits import moved_to
from teams.providers import provider_choices, provider_specs
from teams.spec import TeamSpec
from teams.starters import from_starter, get_starter

BLANK = TeamSpec.parse({"name": "blank", "agents": [{"name": "assistant", "description": "Does what it is asked"}]})


class ModelChoiceForm(ActionForm):
    provider = forms.ChoiceField(choices=provider_choices, help_text="An admin adds providers in Settings.")
    model = forms.CharField(
        max_length=200, widget=forms.TextInput({"list": "models"}), help_text="Sent to the provider as written."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.providers = provider_specs()
        real_first = sorted(self.providers.values(), key=lambda provider: provider.kind == "demo")
        if real_first and self.fields["provider"].required:
            # The first of a long list may be a model that cannot chat.
            name, models = real_first[0].name, real_first[0].models
            self.initial = {"provider": name, "model": models[0] if len(models) == 1 else "", **self.initial}

    @property
    def models(self) -> dict[str, list[str]]:
        return {name: provider.models for name, provider in self.providers.items()}


class NewTeamForm(ModelChoiceForm):
    starter = forms.CharField(required=False)
    name = forms.CharField(max_length=100, help_text="Runs, the API and the command line refer to the team by it.")

    def team(self) -> TeamSpec:
        data = self.cleaned_data
        starter = get_starter(data["starter"]) if data["starter"] else BLANK
        return from_starter(starter, data["name"], data["provider"], data["model"])


class ImportForm(ModelChoiceForm):
    file = forms.FileField(
        required=False, label="Team file", help_text="JSON or YAML, from omaweb or open-multi-agent."
    )
    text = Writing(12, MONO, strip=False, label="Or paste it")
    replace = forms.BooleanField(required=False, label="If a team has this name, add a version to it")
    name = forms.CharField(required=False, max_length=100, help_text="Left empty, the name in the file.")
    provider = forms.ChoiceField(
        required=False,
        choices=lambda: [("", "As in the file"), *provider_choices()],
        help_text="Replaces every provider that the file names.",
    )
    model = forms.CharField(
        required=False,
        max_length=200,
        widget=forms.TextInput({"list": "models"}),
        help_text="Replaces every model that the file names.",
    )

    def team(self) -> TeamSpec:
        data = self.cleaned_data
        team = TeamSpec.parse(self._document())
        if data["name"]:
            team = TeamSpec.parse({**team.to_json(), "name": data["name"]})
        return moved_to(team, data["provider"], data["model"])

    def _document(self) -> Any:
        upload, text = self.cleaned_data["file"], self.cleaned_data["text"]
        if upload:
            enforce_limit("max_body_bytes", upload.size, "bytes in a team file", TooLarge)
        elif not text.strip():
            raise Refusal("Choose a team file, or paste one.")
        source = upload.read() if upload else text
        if upload:
            # A browser forgets the chosen file, so a refused one comes back as text that can be corrected.
            self.data["text"] = source.decode("utf-8-sig", "replace")  # type: ignore[index]
        document = read_document(source)
        if not isinstance(document, dict):
            raise Refusal("A team file is an object with a `name` and a list of `agents`.")
        return document
