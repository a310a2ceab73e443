from django.http import HttpRequest, HttpResponse
from ninja import Query, Router

from common.access import ADMINISTER, user_of
from common.api import Items, Limit, respond
from common.schema import Spec
from omaweb.accounts.audit_log import AuditEntry, AuditFilter, entry_of, matching, newest
from omaweb.accounts.roles import roles_of

router = Router(tags=["Accounts"])


class Me(Spec):
    username: str
    email: str
    roles: list[str]


@router.get("/me", response=Me, summary="The token's owner")
def me(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    return respond(Me(username=user.username, email=user.email, roles=roles_of(user)))


@router.get("/audit", response=Items[AuditEntry], summary="List the audit log, newest first")
def audit(request: HttpRequest, wanted: Query[AuditFilter], cursor: str = "", limit: Limit = 100) -> HttpResponse:
    user_of(request, ADMINISTER)
    rows, next_cursor = newest(matching(wanted), cursor, limit)
    return respond(Items[AuditEntry](items=[entry_of(row) for row in rows], next_cursor=next_cursor))
