"""The connectors that an admin has added. Pages, the API and runs all come through here."""

import asyncio
import json
from functools import lru_cache

from django.contrib.auth.models import User
from pydantic.alias_generators import to_camel

from common.access import ADMINISTER, require
from common.db import write_transaction
from common.encryption import decrypt, encrypt
from common.errors import Conflict, Issue, NotFound, Refusal
from common.loop import process_loop
from teams.llm.egress import server_policies
from teams.models import Connector, Team
from teams.tools.connector import ConnectorSettings, ConnectorSpec, KnownTool
from teams.tools.grants import known_tools
from teams.tools.probe import Probe, probe


def connector_specs() -> dict[str, ConnectorSpec]:
    """Every connector, by name. The specs are shared, so do not change them."""
    return {name: _spec(config, secret) for name, config, secret in Connector.stored()}


def get_connector(name: str) -> ConnectorSpec:
    if found := connector_specs().get(name):
        return found
    raise NotFound(f"There is no connector called {name}.")


def add_connector(entered: ConnectorSettings, user: User) -> Probe | None:
    """An MCP server is tested too, because teams can be granted only the tools that it has shown."""
    require(user, ADMINISTER, "add a connector")
    with write_transaction():
        if Connector.objects.filter(name__iexact=entered.name).exists():
            raise Conflict(f"There is already a connector called {entered.name}.")
        _refuse_shared_origins(entered)
        _store(Connector(name=entered.name), entered, _secrets(entered, None), [])
    return try_connector(entered.name, user) if entered.is_mcp else None


def change_connector(name: str, entered: ConnectorSettings, user: User) -> Probe | None:
    require(user, ADMINISTER, "change a connector")
    with write_transaction():
        old = get_connector(name)
        if (entered.name, entered.kind) != (old.name, old.kind):
            raise Refusal("Teams rely on a connector's name and kind, so neither can change. Add another instead.")
        _refuse_shared_origins(entered)
        _store(Connector.objects.get(name=name), entered, _secrets(entered, old), old.tools)
    return try_connector(name, user) if entered.is_mcp else None


def delete_connector(name: str, user: User) -> None:
    require(user, ADMINISTER, "delete a connector")
    with write_transaction():
        Connector.objects.get(name=get_connector(name).name).delete()


def try_connector(name: str, user: User) -> Probe:
    """Remembers the tools that an MCP server offers. A failure leaves the last list as it was."""
    require(user, ADMINISTER, "test a connector")
    connector = get_connector(name)
    result = asyncio.run_coroutine_threadsafe(probe(connector, server_policies()), process_loop()).result()
    if not (result.ok and connector.is_mcp):
        return result
    if taken := _taken_names(name, result.tools):
        return Probe(ok=False, message=f"Other tools are called {', '.join(taken)}. Give the connector another name.")
    with write_transaction():
        if row := Connector.objects.select_for_update().filter(name=name).first():
            row.config["tools"] = [each.to_json() for each in result.tools]
            row.save()
    return result


def teams_using(connector: ConnectorSpec) -> list[str]:
    tools = {
        f"{connector.name}_*",
        *(each.name for each in connector.tools),
        *(["http_fetch"] if connector.origins else []),
    }
    mention = "http_fetch" if connector.origins else connector.name
    return [
        spec.name
        for spec in (team.spec for team in Team.objects.filter(definition__contains=mention).order_by("name"))
        if any(each.backend and each.backend.connector == connector.name for each in spec.agents)
        or any(tools.intersection(each.tools or []) for each in (*spec.agents, spec.coordinator))
    ]


@lru_cache(1024)
def _spec(config: str, secret: str) -> ConnectorSpec:
    stored = json.loads(config)
    try:
        return ConnectorSpec.model_validate(stored | json.loads(decrypt(secret) or "{}"))
    except Refusal as unreadable:
        # One connector that is locked must not stop the runs that do not use it.
        return ConnectorSpec.model_validate(stored | {"problem": f"{stored['name']}: {unreadable.message}"})


def _store(row: Connector, entered: ConnectorSettings, secrets: dict[str, str], tools: list[KnownTool]) -> None:
    """The names of secrets stay readable, so that an admin who must enter them again knows which."""
    field = entered.secret_field
    config = entered.model_dump(mode="json", exclude={field}, exclude_defaults=True)
    row.config = config | {field: dict.fromkeys(secrets, ""), "tools": [each.to_json() for each in tools]}
    row.secret = encrypt(json.dumps({field: secrets})) if secrets else ""
    row.save()


def _secrets(entered: ConnectorSettings, old: ConnectorSpec | None) -> dict[str, str]:
    """A stored secret goes only where it was first sent."""
    moved = old and next(
        (each for each in ("url", "command", "args") if getattr(entered, each) != getattr(old, each)), None
    )
    if old and set(entered.origins) - set(old.origins):
        moved = "origins"
    stored = old.secrets if old and not moved else {}
    secrets = {name: value or stored.get(name, "") for name, value in entered.secrets.items()}
    if missing := ", ".join(name for name, value in secrets.items() if not value):
        why = f" again, because `{to_camel(moved)}` changed" if moved else ""
        raise Refusal(issues=[Issue(f"Enter the value of {missing}{why}", entered.secret_field)])
    return secrets


def _refuse_shared_origins(entered: ConnectorSettings) -> None:
    """Otherwise nobody could tell whose headers a request carries."""
    for other in connector_specs().values():
        if other.name != entered.name and (shared := set(other.origins) & set(entered.origins)):
            raise Refusal(issues=[Issue(f"The connector {other.name} already lists {min(shared)}", "origins")])


def _taken_names(connector: str, tools: list[KnownTool]) -> list[str]:
    others = {name: each for name, each in connector_specs().items() if name != connector}
    names = [each.name for each in (*known_tools(others), *tools)]
    return sorted({each.name for each in tools if names.count(each.name) > 1})
