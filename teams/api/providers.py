from django.http import HttpRequest, HttpResponse
from ninja import Router

from common.access import user_of
from common.api import Items, Limit, respond
from common.paging import page_of
from teams import providers
from teams.llm.probe import Probe
from teams.llm.provider import KeySource, ProviderSettings, ProviderSpec
from teams.models import Provider

router = Router(tags=["Providers"])


class ProviderView(ProviderSettings):
    """A provider without its key."""

    name: str
    key_source: KeySource


@router.get("/providers", response=Items[ProviderView])
def list_providers(request: HttpRequest, cursor: str | None = None, limit: Limit = 100) -> HttpResponse:
    user_of(request)
    page = page_of(Provider.objects.only("name"), cursor, limit)
    specs = providers.provider_specs()
    items = [_view(specs[row.name]) for row in page.items if row.name in specs]
    return respond(Items[ProviderView](items=items, next_cursor=page.next_cursor))


@router.post("/providers", response={201: ProviderView})
def add_provider(request: HttpRequest, body: providers.NewProvider) -> HttpResponse:
    return respond(_view(providers.add_provider(body, user_of(request))), 201)


@router.get("/providers/{name}", response=ProviderView)
def get_provider(request: HttpRequest, name: str) -> HttpResponse:
    user_of(request)
    return respond(_view(providers.get_provider(name)))


@router.patch("/providers/{name}", response=ProviderView)
def change_provider(request: HttpRequest, name: str, body: providers.ProviderChanges) -> HttpResponse:
    return respond(_view(providers.change_provider(name, body, user_of(request))))


@router.delete("/providers/{name}", response={204: None})
def delete_provider(request: HttpRequest, name: str, force: bool = False) -> HttpResponse:
    """Answers 409 while teams use the provider, unless `force` is set."""
    providers.delete_provider(name, user_of(request), force=force)
    return HttpResponse(status=204)


@router.post("/providers/{name}/test", response=Probe)
def try_provider(request: HttpRequest, name: str, body: providers.ConnectionTest | None = None) -> HttpResponse:
    """Lists the provider's models and makes one short call. A failed test is a 200 whose `ok` is false."""
    return respond(providers.try_provider(name, body or providers.ConnectionTest(), user_of(request)))


def _view(spec: ProviderSpec) -> ProviderView:
    return ProviderView(**spec.model_dump(), key_source=spec.key_source)
