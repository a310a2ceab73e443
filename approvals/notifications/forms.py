"""An admin's forms for email and webhook destinations."""

from typing import Any

import httpx
from django import forms
from django.conf import settings
from django.core.validators import validate_email
from django.utils import timezone

from approvals.models import Destination
from approvals.notifications.transports import new_signing_secret
from common.encryption import encrypt
from teams.catalog import team_names
from teams.policies import origin_of

LABELS = {
    "requests": "When a request needs a decision",
    "endings": "When a run ends",
    "people_concerned": "Also write to the people concerned",
}
HELP_TEXTS = {
    "people_concerned": "The reviewers who may decide a request, and whoever started a run that ended.",
}
LONGEST_HOST = 253
EVENT_FIELDS = ["requests", "endings", "team_name", "enabled"]


class AddressesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        addresses: list[str] = super().clean(value).replace(",", " ").replace(";", " ").split()
        for address in addresses:
            try:
                validate_email(address)
            except forms.ValidationError:
                raise forms.ValidationError(f"{address} is not an email address.") from None
        return addresses


class DestinationForm(forms.ModelForm):  # type: ignore[type-arg]
    signing_secret = ""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.link_base = settings.PUBLIC_URL
        teams = [("", "Every team"), *((name, name) for name in team_names(self.instance.team_name))]
        self.fields["team_name"] = forms.ChoiceField(label="For", choices=teams, required=False)

    def clean(self) -> None:
        super().clean()
        if not self.cleaned_data.get("requests") and self.cleaned_data.get("endings") == Destination.Endings.NONE:
            self.add_error("requests", "Choose at least one event, or untick Enabled to pause this destination.")


class EmailForm(DestinationForm):
    recipients = AddressesField(required=False, widget=forms.Textarea({"rows": 3}), help_text="One address a line.")

    class Meta:
        model = Destination
        fields = ["name", "recipients", "people_concerned", *EVENT_FIELDS]
        labels = LABELS
        help_texts = HELP_TEXTS

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("recipients") == [] and not self.cleaned_data.get("people_concerned"):
            self.add_error("recipients", "Give an address, or write to the people concerned.")


class WebhookForm(DestinationForm):
    new_url = forms.CharField(
        label="URL",
        max_length=2000,
        widget=forms.URLInput({"autocomplete": "off"}),
        help_text="A Slack incoming webhook, or your own endpoint. It is stored encrypted and not shown again.",
    )
    replace_secret = forms.BooleanField(label="Replace the signing secret", required=False)
    field_order = ["name", "new_url", "replace_secret"]

    class Meta:
        model = Destination
        fields = ["name", *EVENT_FIELDS]
        labels = LABELS
        help_texts = HELP_TEXTS

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.fields["new_url"].required = False
            self.fields["new_url"].help_text = "Leave it empty to keep the stored URL."
            self.fields["new_url"].widget.attrs["placeholder"] = f"{self.instance.origin}/…"
        else:
            del self.fields["replace_secret"]

    def clean_new_url(self) -> str:
        url: str = self.cleaned_data["new_url"]
        try:
            if url and not (origin_of(url) and 0 < len(httpx.URL(url).raw_host) <= LONGEST_HOST):
                raise ValueError(url)
        except (ValueError, httpx.InvalidURL):
            raise forms.ValidationError("Enter a whole URL that starts with https:// or http://.") from None
        return url

    def save(self, commit: bool = True) -> Any:
        destination = self.instance
        if url := self.cleaned_data["new_url"]:
            destination.url, destination.origin = encrypt(url), origin_of(url).removesuffix(":443")
        if self.cleaned_data.get("replace_secret") or not destination.secret:
            self.signing_secret = new_signing_secret()
            destination.secret = encrypt(self.signing_secret)
        if url or self.signing_secret:
            # The audit log leaves out both secrets, so this is how it shows that one changed.
            destination.secrets_changed_at = timezone.now()
        return super().save(commit)


FORMS: dict[str, type[DestinationForm]] = {Destination.Medium.EMAIL: EmailForm, Destination.Medium.WEBHOOK: WebhookForm}
