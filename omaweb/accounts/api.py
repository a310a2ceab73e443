from django.http import HttpRequest, HttpResponse
from ninja import Router

from common.access import user_of
from common.api import respond
from common.schema import Spec
from omaweb.accounts.roles import roles_of

router = Router(tags=["accounts"])


class Me(Spec):
    username: str
    email: str
    roles: list[str]


@router.get("/me", response=Me, summary="The token's owner")
def me(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    return respond(Me(username=user.username, email=user.email, roles=roles_of(user)))
