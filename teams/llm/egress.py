"""Where a run may connect to. Policies intersect: each one must allow the address."""

import ipaddress
from collections.abc import Sequence
from functools import cache, lru_cache
from urllib.parse import urlsplit

from common.errors import Refusal
from common.limits import EnvironmentSettings
from teams.llm.types import ModelError
from teams.policies import EgressPolicy, origin_of


class EgressDenied(ModelError):
    """No request was made."""


class EgressSettings(EnvironmentSettings):
    egress: str = ""


@cache
def server_policies() -> list[EgressPolicy]:
    """OMAWEB_EGRESS is `offline`, or origins separated by commas."""
    words = EgressSettings().egress.replace(",", " ").split()
    if words == ["offline"]:
        return [EgressPolicy(mode="offline")]
    try:
        return [EgressPolicy(mode="allowlist", allowed_origins=words)] if words else []
    except ValueError:
        message = "OMAWEB_EGRESS must be `offline`, or origins such as https://api.openai.com separated by commas."
        raise Refusal(message, code="INVALID_SETTING") from None


def check_egress(url: str, policies: Sequence[EgressPolicy]) -> None:
    if not policies:
        return
    try:
        origin = _origin(url)
    except ValueError:
        message = "An egress policy applies, and the address is not an http or https URL that can be checked."
        raise EgressDenied("EGRESS_POLICY_TARGET_UNRESOLVED", message) from None
    for policy in policies:
        if policy.mode == "offline" and not is_loopback(origin):
            message = f"The egress policy is offline, which allows loopback addresses only, and {origin} is not one."
            raise EgressDenied("EGRESS_POLICY_DENIED", message)
        if policy.mode == "allowlist" and origin not in policy.allowed_origins:
            message = f"The egress policy does not allow {origin}. An admin can add it to the allowed origins."
            raise EgressDenied("EGRESS_POLICY_DENIED", message)


def is_loopback(url: str) -> bool:
    """By spelling alone: a name that resolves to loopback now may not when the request is made."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@lru_cache(256)
def _origin(url: str) -> str:
    # URL parsers disagree about backslashes, so the host checked might not be the host reached.
    if "\\" in url.partition("?")[0]:
        raise ValueError(url)
    return origin_of(url)
