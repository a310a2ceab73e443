from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from ninja import Router

from common.access import ADMINISTER, OPERATE, user_of
from common.api import Items, respond
from common.schema import Spec
from teams import connectors
from teams.tools.connector import FIELDS_OF, ConnectorSettings, ConnectorSpec, Kind, KnownTool
from teams.tools.grants import known_tools
from teams.tools.probe import Probe

router = Router(tags=["Connectors"])


class ConnectorView(Spec):
    """Only admins get `settings`, whose variables and headers have empty values. `test` follows a save."""

    name: str
    kind: Kind
    description: str
    tools: list[KnownTool]
    settings: dict[str, Any] | None = None
    test: Probe | None = None


def _view(connector: ConnectorSpec, user: User, test: Probe | None = None) -> ConnectorView:
    view = ConnectorView(
        name=connector.name, kind=connector.kind, description=connector.description, tools=connector.tools, test=test
    )
    if user.has_perm(ADMINISTER):
        shown = connector.model_dump(mode="json", include=set(FIELDS_OF[connector.kind]))
        view.settings = shown | {connector.secret_field: dict.fromkeys(connector.secrets, "")}
    return view


@router.get("/connectors", response=Items[ConnectorView])
def list_connectors(request: HttpRequest) -> HttpResponse:
    user = user_of(request, OPERATE)
    return respond(Items[ConnectorView](items=[_view(each, user) for each in connectors.connector_specs().values()]))


@router.post("/connectors", response={201: ConnectorView})
def add_connector(request: HttpRequest, body: ConnectorSettings) -> HttpResponse:
    user = user_of(request)
    test = connectors.add_connector(body, user)
    return respond(_view(connectors.get_connector(body.name), user, test), 201)


@router.get("/connectors/{name}", response=ConnectorView)
def get_connector(request: HttpRequest, name: str) -> HttpResponse:
    user = user_of(request, OPERATE)
    return respond(_view(connectors.get_connector(name), user))


@router.put("/connectors/{name}", response=ConnectorView)
def change_connector(request: HttpRequest, name: str, body: ConnectorSettings) -> HttpResponse:
    user = user_of(request)
    test = connectors.change_connector(name, body, user)
    return respond(_view(connectors.get_connector(name), user, test))


@router.delete("/connectors/{name}", response={204: None})
def delete_connector(request: HttpRequest, name: str) -> HttpResponse:
    connectors.delete_connector(name, user_of(request))
    return HttpResponse(status=204)


@router.post("/connectors/{name}/test", response=Probe)
def try_connector(request: HttpRequest, name: str) -> HttpResponse:
    """Connects without giving it any work, and refreshes an MCP server's list of tools."""
    return respond(connectors.try_connector(name, user_of(request)))


@router.get("/tools", response=Items[KnownTool])
def list_tools(request: HttpRequest) -> HttpResponse:
    """Every tool that a team can be granted."""
    user_of(request)
    return respond(Items[KnownTool](items=known_tools(connectors.connector_specs())))
