from typing import Any, Self

from django.http import HttpRequest, HttpResponse
from ninja import Router

from common.access import OPERATE, user_of
from common.api import Items, Limit, respond
from common.paging import page_of
from common.schema import Spec, Text
from common.templatetags.ui import pretty_json
from evals import policies
from evals.models import SavedPolicy
from evals.scorers.catalog import describe, scorer_types

router = Router()


class NewPolicy(Spec):
    """`policy` is an object, or the text of a JSON or YAML file."""

    name: Text
    policy: dict[str, Any] | Text


class PolicyAnswer(Spec):
    name: str
    source: str

    @classmethod
    def of(cls, saved: SavedPolicy) -> Self:
        return cls(name=saved.name, source=saved.source)


class ScorerType(Spec):
    type: str
    description: str
    settings: dict[str, Any]


@router.post("/policies", response={201: PolicyAnswer})
def save_policy(request: HttpRequest, body: NewPolicy) -> HttpResponse:
    """Replaces a policy of the same name."""
    source = body.policy if isinstance(body.policy, str) else pretty_json(body.policy)
    return respond(PolicyAnswer.of(policies.save_policy(body.name, source, user_of(request, OPERATE))), 201)


@router.get("/policies", response=Items[PolicyAnswer])
def list_policies(request: HttpRequest, cursor: str | None = None, limit: Limit = 100) -> HttpResponse:
    user_of(request)
    page = page_of(SavedPolicy.objects.all(), cursor, limit)
    return respond(Items[PolicyAnswer](items=list(map(PolicyAnswer.of, page.items)), next_cursor=page.next_cursor))


@router.get("/policies/{name}", response=PolicyAnswer)
def get_policy(request: HttpRequest, name: str) -> HttpResponse:
    user_of(request)
    return respond(PolicyAnswer.of(policies.get_policy(name)))


@router.delete("/policies/{name}", response={204: None})
def delete_policy(request: HttpRequest, name: str) -> HttpResponse:
    policies.delete_policy(name, user_of(request, OPERATE))
    return HttpResponse(status=204)


@router.get("/scorers", response=Items[ScorerType])
def list_scorer_types(request: HttpRequest) -> HttpResponse:
    """Each type of scorer on this server, with the JSON Schema of its settings."""
    user_of(request)
    kinds = scorer_types().items()
    items = [
        ScorerType(type=name, description=describe(kind), settings=kind.model_json_schema()) for name, kind in kinds
    ]
    return respond(Items[ScorerType](items=items))
