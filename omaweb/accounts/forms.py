from datetime import timedelta
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import UnicodeUsernameValidator

ROLE_CHOICES = {
    "viewer": "Viewer: reads everything",
    "operator": "Operator: edits teams and eval sets, starts runs",
    "reviewer": "Reviewer: decides approvals",
    "admin": "Admin: all of these, and settings",
}


def _username_field(**attrs: Any) -> forms.CharField:
    widget = forms.TextInput({"autocapitalize": "none", **attrs})
    return forms.CharField(max_length=150, validators=[UnicodeUsernameValidator()], widget=widget)


class PasswordForm(forms.Form):
    password = forms.CharField(
        strip=False,
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    again = forms.CharField(
        label="Password again", strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def __init__(self, data: Any, user: User | None = None) -> None:
        super().__init__(data)
        self.user = user

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        validate_password(password, self.user or User(username=self.cleaned_data.get("username", "")))
        return password

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class FirstAdminForm(PasswordForm):
    username = _username_field(autofocus=True, autocomplete="username")
    field_order = ["username"]


class PersonForm(forms.Form):
    email = forms.EmailField(required=False, max_length=254, help_text="Optional. Notifications go here.")
    roles = forms.MultipleChoiceField(choices=ROLE_CHOICES, required=False, widget=forms.CheckboxSelectMultiple)


class InvitationForm(PersonForm):
    username = _username_field(autocomplete="off")
    field_order = ["username"]


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "What will use it?"}))
    lifetime = forms.TypedChoiceField(
        label="Expires",
        choices={"30": "In 30 days", "90": "In 90 days", "365": "In a year", "": "Never"},
        coerce=lambda days: timedelta(days=int(days)),
        empty_value=None,
        required=False,
        initial="90",
    )
