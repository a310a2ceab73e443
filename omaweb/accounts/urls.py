"""Only the allauth pages that omaweb uses are mounted. The rest assume open sign-up or a mail server."""

from allauth.account import views as allauth
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver, include, path

from common.access import ADMINISTER
from omaweb.accounts.pages import audit, people, sign_in, tokens


def first_tab(request: HttpRequest) -> HttpResponse:
    return redirect("/settings/providers" if request.user.has_perm(ADMINISTER) else "/settings/tokens")


urlpatterns: list[URLPattern | URLResolver] = [
    path("setup/<key>", sign_in.setup),
    path("accounts/login/", sign_in.sign_in, name="account_login"),
    path("accounts/logout/", login_not_required(allauth.logout), name="account_logout"),
    path("accounts/signup/", allauth.signup, name="account_signup"),
    path("accounts/inactive/", allauth.account_inactive, name="account_inactive"),
    path("accounts/password/<key>", sign_in.password_link),
    path("settings", first_tab),
    path("settings/password", allauth.password_change, name="account_change_password"),
    path("settings/password/none", sign_in.no_password, name="account_set_password"),
    path("settings/people", people.everyone),
    path("settings/people/new", people.invite),
    path("settings/people/<int:person_id>", people.person),
    path("settings/people/<int:person_id>/link", people.password_link),
    path("settings/people/<int:person_id>/deactivate", people.deactivate),
    path("settings/people/<int:person_id>/reactivate", people.reactivate),
    path("settings/tokens", tokens.tokens),
    path("settings/tokens/<int:token_id>/revoke", tokens.revoke),
    path("settings/audit", audit.log),
    path("settings/audit/export", audit.export),
    path("settings/audit/<int:entry_id>", audit.entry),
]
if settings.OIDC_ISSUER:
    urlpatterns.append(path("", include("omaweb.accounts.pages.oidc")))
