from collections.abc import Callable

from allauth.socialaccount.helpers import render_authentication_error
from allauth.socialaccount.providers.openid_connect import views
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.generic import RedirectView

View = Callable[[HttpRequest, str], HttpResponse]


def explaining_outages(view: View) -> View:
    """allauth lets a failure to fetch the provider's configuration through."""

    @login_not_required
    def explained(request: HttpRequest, provider_id: str) -> HttpResponse:
        try:
            return view(request, provider_id)
        except OSError as error:  # Which every error of the requests library is.
            failure: HttpResponse = render_authentication_error(request, None, exception=error)
            return failure

    return explained


cancelled = login_not_required(RedirectView.as_view(pattern_name="account_login"))

urlpatterns = [
    path("accounts/oidc/<provider_id>/login/", explaining_outages(views.login), name="openid_connect_login"),
    path(
        "accounts/oidc/<provider_id>/login/callback/",
        explaining_outages(views.callback),
        name="openid_connect_callback",
    ),
    path("accounts/oidc/cancelled/", cancelled, name="socialaccount_login_cancelled"),
]
