"""Signing in, and getting a password to do it with."""

from allauth.account.views import LoginView
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from common.errors import Conflict, Forbidden
from omaweb.accounts.first_admin import create_first_admin, needs_setup
from omaweb.accounts.forms import FirstAdminForm, PasswordForm
from omaweb.accounts.links import DeadLink, choose_password, live_link

sign_in = LoginView.as_view(extra_context={"needs_setup": needs_setup})


@login_not_required
@never_cache
def setup(request: HttpRequest, key: str) -> HttpResponse:
    if live_link(key).user or not needs_setup():
        raise DeadLink
    form = FirstAdminForm(request.POST or None)
    if form.is_valid():
        try:
            login(request, create_first_admin(key, form.cleaned_data["username"], form.cleaned_data["password"]))
            return redirect("/")
        except Conflict as taken:
            form.add_error("username", taken.message)
    return render(request, "accounts/setup.html", {"form": form})


@login_not_required
@never_cache
def password_link(request: HttpRequest, key: str) -> HttpResponse:
    if (user := live_link(key).user) is None:
        raise DeadLink
    form = PasswordForm(request.POST or None, user)
    if form.is_valid():
        choose_password(user, key, form.cleaned_data["password"])
        login(request, user)
        return redirect("/")
    return render(request, "accounts/choose_password.html", {"form": form, "person": user})


def no_password(request: HttpRequest) -> HttpResponse:
    """A password of their own would let people in after the identity provider has shut them out."""
    raise Forbidden("Your account has no password. An admin can make you a link to set one.")
