"""The providers that an admin has added. Pages, the API and runs all come through here."""

from functools import lru_cache

from django.db.models import TextField
from django.db.models.functions import Cast

from common.encryption import decrypt
from common.errors import Refusal
from teams.llm.provider import LockedProvider, ProviderSpec
from teams.models import Provider

DEMO = ProviderSpec(name="demo", kind="demo", models=["scripted"])


def provider_specs() -> dict[str, ProviderSpec]:
    """Every provider, by name. The specs are shared, so do not change them."""
    rows = Provider.objects.order_by("name").values_list("name", Cast("config", TextField()), "secret")
    return {name: _spec(config, secret) for name, config, secret in rows}


def provider_choices() -> list[tuple[str, str]]:
    return [(name, f"{name} (scripted)" if spec.kind == "demo" else name) for name, spec in provider_specs().items()]


def ensure_demo_provider() -> None:
    Provider.objects.get_or_create(name=DEMO.name, defaults={"config": DEMO.to_json()})


@lru_cache(1024)
def _spec(config: str, secret: str) -> ProviderSpec:
    try:
        return ProviderSpec.model_validate_json(config).model_copy(update={"api_key": decrypt(secret)})
    except Refusal:
        return LockedProvider.model_validate_json(config)
