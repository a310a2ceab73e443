"""The form for a provider. It only gathers values: teams.providers decides whether they are right."""

from typing import Any, get_args

from django import forms
from django.http import QueryDict

from common.forms import ActionForm
from teams.llm.provider import MaxTokensField, ProviderSettings, ProviderSpec, ResponseFormat, ThinkingField

ONLY_FOR_VENDOR = {
    "api_version": "azure",
    "region": "bedrock",
    "access_key_id": "bedrock",
    "aws_credential_chain": "bedrock",
}
ADVANCED = ("models", "response_format", "max_tokens_field", "thinking_field", "stream_options", "extra_body")
_NOT_A_LOGIN = {"autocomplete": "off", "spellcheck": "false"}


def _text(label: str, help_text: str = "", **attrs: str) -> forms.CharField:
    widget = forms.TextInput({**_NOT_A_LOGIN, **attrs})
    return forms.CharField(label=label, help_text=help_text, required=False, empty_value=None, widget=widget)


def _rate(label: str, required: bool = False) -> forms.FloatField:
    widget = forms.NumberInput({"aria-label": label, "step": "any"})
    return forms.FloatField(label=label, min_value=0, max_value=10**6, required=required, widget=widget)


def _menu(label: str, literal: object, **words: str) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices={value: words.get(value, value) for value in get_args(literal)})


class PriceForm(forms.Form):
    model = forms.CharField(max_length=200, widget=forms.TextInput({"aria-label": "Model", "list": "models"}))
    input = _rate("Input", required=True)
    output = _rate("Output", required=True)
    cached_input = _rate("Cached input")
    cache_write = _rate("Cache write")

    def has_changed(self) -> bool:
        """A row that was emptied is a price that was removed."""
        return any(str(field.data or "").strip() for field in self)


class PriceRows(forms.BaseFormSet):  # type: ignore[type-arg]
    def get_form_kwargs(self, index: int | None) -> dict[str, Any]:
        return {"empty_permitted": True}

    def clean(self) -> None:
        models = [form.cleaned_data["model"] for form in self if "model" in form.cleaned_data]
        if repeated := {model for model in models if models.count(model) > 1}:
            raise forms.ValidationError(f"Give one price for {', '.join(sorted(repeated))}.")


PriceFormSet = forms.formset_factory(PriceForm, PriceRows, extra=2)


class ProviderForm(ActionForm):
    name = forms.CharField(help_text="Teams name it in their provider field. It cannot be changed later.")
    vendor = _text("Vendor", "litellm's name for the service, such as cohere_chat or together_ai.")
    base_url = _text("URL", inputmode="url")
    region = _text("Region", placeholder="us-east-1")
    api_version = _text("API version", "Leave empty for Azure's v1 API.")
    access_key_id = _text("Access key ID", "Leave empty if the key below is a Bedrock API key.")
    api_key = forms.CharField(
        label="Key",
        required=False,
        help_text="Stored encrypted, and never shown again.",
        # The server never sends a key back, so the browser keeps it while other fields are put right.
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"}),
    )
    remove_key = forms.BooleanField(label="Remove the stored key", required=False)
    api_key_env = _text("Or read the key from an environment variable", "Its name. Set it for every server and worker.")
    aws_credential_chain = forms.BooleanField(label="Or use the server's own AWS role or profile", required=False)
    max_concurrency = forms.IntegerField(
        label="Most calls at once", required=False, min_value=1, help_text="Shared by all runs in a worker."
    )
    models = forms.CharField(
        label="Models to suggest",
        required=False,
        help_text="One on each line. The connection test fills this in.",
        widget=forms.Textarea({"rows": 3, **_NOT_A_LOGIN}),
    )
    response_format = _menu(
        "Structured replies", ResponseFormat, json_schema="JSON schema", json_object="JSON mode", none="Prompt only"
    )
    max_tokens_field = _menu("Limit on a reply", MaxTokensField, none="Never sent")
    thinking_field = _menu("Thinking switch", ThinkingField, none="Never sent")
    stream_options = forms.BooleanField(
        label="Ask for token counts with stream_options",
        required=False,
        help_text="Where a server reports no counts, they are estimated and marked so.",
    )
    extra_body = forms.JSONField(
        label="Extra request fields",
        required=False,
        help_text="A JSON object added to every request. Everyone with a role can read it.",
        widget=forms.Textarea({"rows": 2, **_NOT_A_LOGIN}),
    )

    def __init__(self, data: QueryDict | None, settings: ProviderSettings, name: str) -> None:
        shown = {"name": name, "models": "\n".join(settings.models)}
        super().__init__(data, initial=dict(settings) | shown, label_suffix="")
        prices = [{"model": model, **dict(price)} for model, price in settings.prices.items()]
        self.prices = PriceFormSet(data, initial=prices, prefix="prices") if settings.kind != "demo" else None
        self.fields = {name: field for name, field in self.fields.items() if _applies(name, settings)}
        self._describe(settings)

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.prices is None or self.prices.is_valid()])

    def values(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        removed = values.pop("remove_key", False)
        values["api_key"] = values.get("api_key") or ("" if removed else None)
        if self.prices is not None:
            rows = (dict(row) for row in self.prices.cleaned_data if row)
            values["prices"] = {row.pop("model"): row for row in rows}
            values["models"] = [line for line in values["models"].splitlines() if line.strip()]
            values["extra_body"] = values["extra_body"] or {}
        return {ProviderSpec.model_fields[name].alias or name: value for name, value in values.items()}

    def basic_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in ADVANCED]

    def advanced_is_wrong(self) -> bool:
        return any(name in self.errors for name in ADVANCED)

    def _describe(self, settings: ProviderSettings) -> None:
        if "base_url" in self.fields:
            needed = settings.kind == "openai-compatible" or settings.vendor == "azure"
            self.fields["base_url"].required = needed
            if settings.kind == "openai-compatible":
                self.fields["base_url"].help_text = "Up to, but without, /chat/completions. It often ends in /v1."
            elif not needed:
                self.fields["base_url"].help_text = "Leave empty for the service's own address."
        if "region" in self.fields:
            self.fields["region"].required = True
        if "remove_key" in self.fields:
            keeping = "A key is stored. Leave this empty to keep it, unless you change the URL."
            self.fields["api_key"].help_text = keeping


def _applies(field: str, settings: ProviderSettings) -> bool:
    saved = settings if isinstance(settings, ProviderSpec) else None
    if field == "name":
        return saved is None
    if settings.kind == "demo":
        return field == "max_concurrency"
    if field == "vendor":
        return settings.kind == "litellm" and not settings.vendor
    if field == "remove_key":
        return saved is not None and saved.key_source in ("stored", "unreadable")
    return ONLY_FOR_VENDOR.get(field, settings.vendor) == settings.vendor
