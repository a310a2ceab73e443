"""How omaweb differs from allauth's defaults."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest

from common.db import write_transaction
from common.errors import Forbidden
from common.text import digest
from omaweb.accounts.roles import ROLES, add_roles

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "The username or password is wrong.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
        "enter_current_password": "That is not your current password.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return "/settings/tokens"


class OidcAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """An identity gets an account of its own. Neither its name nor its email leads to an existing one."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return True

    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> User:
        # A subject is unique only within its issuer, and the issuer is a setting that can change.
        sociallogin.account.uid = digest([settings.OIDC_ISSUER, sociallogin.account.uid])
        user: User = super().populate_user(request, sociallogin, data)
        return user

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.state.get("process", "login") != "login":
            raise Forbidden("Single sign-on cannot be connected to an existing account.")
        if not sociallogin.is_existing:
            verified = [address.email for address in sociallogin.email_addresses if address.verified]
            sociallogin.user.email = verified[0] if verified else ""
            sociallogin.email_addresses = []

    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: None = None) -> User:
        with write_transaction():
            user: User = super().save_user(request, sociallogin, form)
            add_roles(user, {settings.OIDC_ROLE} & ROLES.keys())
        return user

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> None:
        logger.warning("Single sign-on failed: %r", exception or request.GET.get("error") or "unknown state")
