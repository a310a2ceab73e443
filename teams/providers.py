"""The providers that an admin has added. Pages, the API and runs all come through here."""

import asyncio
from functools import lru_cache
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError
from pydantic import Field

from common.access import ADMINISTER, require
from common.db import write_transaction
from common.encryption import decrypt, encrypt
from common.errors import Conflict, Issue, NotFound, Refusal
from common.loop import process_loop
from common.schema import Spec
from teams.llm.presets import PRESETS, preset_for
from teams.llm.probe import Probe, probe
from teams.llm.provider import Key, LockedProvider, ProviderSettings, ProviderSpec
from teams.model_uses import model_uses
from teams.models import Provider, Team
from teams.policies import Name
from teams.spec import ModelName

DEMO = ProviderSpec(name="demo", **PRESETS["demo"].settings.model_dump())


class ProviderChanges(ProviderSettings):
    """Only the fields that are given change. An empty key removes the stored one."""

    api_key: Key | None = Field(None, repr=False)


class NewProvider(ProviderChanges):
    """What is not given comes from the preset, which is found from the URL or the vendor unless it is named."""

    name: Name
    preset: str | None = None


class ConnectionTest(Spec):
    model: ModelName | None = None


def provider_specs() -> dict[str, ProviderSpec]:
    """Every provider, by name. The specs are shared, so do not change them."""
    return {name: _spec(config, secret) for name, config, secret in Provider.stored()}


def provider_choices() -> list[tuple[str, str]]:
    return [(name, f"{name} (scripted)" if spec.kind == "demo" else name) for name, spec in provider_specs().items()]


def get_provider(name: str) -> ProviderSpec:
    if spec := provider_specs().get(name):
        return spec
    raise NotFound(f"There is no provider called {name}.")


def ensure_demo_provider() -> None:
    Provider.objects.get_or_create(name=DEMO.name, defaults={"config": DEMO.to_json()})


def add_provider(new: NewProvider, user: User) -> ProviderSpec:
    require(user, ADMINISTER, "add a provider")
    if new.preset and new.preset not in PRESETS:
        raise Refusal(issues=[Issue(f"Choose one of {', '.join(PRESETS)}", "preset")])
    preset = PRESETS[new.preset] if new.preset else preset_for(new)
    given = new.model_dump(exclude_unset=True, exclude={"preset"})
    spec = ProviderSpec.parse((preset.settings.to_json() if preset else {}) | given | {"apiKey": new.api_key or ""})
    try:
        with write_transaction():
            Provider.objects.create(name=spec.name, config=spec.to_json(), secret=encrypt(spec.api_key))
    except IntegrityError:
        raise Conflict(issues=[Issue(f"There is already a provider called {spec.name}", "name")]) from None
    return spec


def change_provider(name: str, changes: ProviderChanges, user: User) -> ProviderSpec:
    require(user, ADMINISTER, "change a provider")
    given = changes.model_dump(exclude_unset=True)
    with write_transaction():
        row = _locked_row(name)
        old = ProviderSpec.model_validate(row.config)
        spec = ProviderSpec.parse(row.config | _other_keys_cleared(changes) | given | {"apiKey": changes.api_key or ""})
        keeps_key = changes.api_key is None and not (changes.api_key_env or changes.aws_credential_chain)
        if keeps_key and (row.secret or spec.api_key_env) and spec.destination != old.destination:
            raise Refusal(issues=[Issue("Give the key again, because it would go somewhere new", "apiKey")])
        row.config = spec.to_json()
        row.secret = row.secret if keeps_key else encrypt(spec.api_key)
        row.save()
    return get_provider(name)


def delete_provider(name: str, user: User, *, force: bool = False) -> None:
    require(user, ADMINISTER, "delete a provider")
    if not force and (teams := teams_using(name)):
        message = f"These teams use provider {name}: {', '.join(teams)}. Change them first, or delete it with force."
        raise Conflict(message, code="PROVIDER_IN_USE")
    with write_transaction():
        _locked_row(name).delete()


def try_provider(name: str, test: ConnectionTest, user: User) -> Probe:
    """Test the connection, and remember the models that it shows."""
    require(user, ADMINISTER, "test a provider")
    result = asyncio.run_coroutine_threadsafe(probe(get_provider(name), test.model), process_loop()).result()
    with write_transaction():
        row = _locked_row(name)
        answered = [result.model] if result.ok and result.model else []
        models = sorted({*(result.models or row.config.get("models", [])), *answered})
        if models != row.config.get("models", []):
            # Not saved through the model: a list of hundreds of names is not a change to audit.
            Provider.objects.filter(pk=row.pk).update(config=row.config | {"models": models})
    return result


def teams_using(name: str) -> list[str]:
    teams = Team.objects.order_by("name").iterator()
    return [team.name for team in teams if any(use.provider == name for use in model_uses(team.spec))]


def _other_keys_cleared(changes: ProviderChanges) -> dict[str, Any]:
    """A provider has one source of keys, so naming a new one, or none, replaces the old."""
    has_new_source = changes.api_key is not None or changes.api_key_env or changes.aws_credential_chain
    return {"apiKeyEnv": None, "awsCredentialChain": False} if has_new_source else {}


def _locked_row(name: str) -> Provider:
    return Provider.objects.select_for_update().get(name=get_provider(name).name)


@lru_cache(1024)
def _spec(config: str, secret: str) -> ProviderSpec:
    try:
        return ProviderSpec.model_validate_json(config).model_copy(update={"api_key": decrypt(secret)})
    except Refusal:
        return LockedProvider.model_validate_json(config)
