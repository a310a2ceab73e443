"""The services behind litellm whose requests all go through omaweb's client, so that egress can be checked."""

from typing import NamedTuple

from teams.llm.provider import ProviderSettings


class Vendor(NamedTuple):
    """`refuses` lists the sampling fields that the service lacks and litellm would send regardless."""

    endpoint: str = ""
    refuses: tuple[str, ...] = ("min_p",)
    takes_thinking_budget: bool = True


VENDORS = {
    "anthropic": Vendor("https://api.anthropic.com"),
    "azure": Vendor(refuses=("min_p", "top_k"), takes_thinking_budget=False),
    "bedrock": Vendor("https://bedrock-runtime.{region}.amazonaws.com"),
    "gemini": Vendor("https://generativelanguage.googleapis.com/v1beta"),
}


def endpoint_of(provider: ProviderSettings) -> str | None:
    """None where only litellm knows it."""
    vendor = VENDORS.get(provider.vendor or "")
    return provider.base_url or (vendor.endpoint.format(region=provider.region) if vendor else None)
