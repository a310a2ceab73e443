"""The API root: authentication, how bodies are read, and the one shape of errors."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

from common.documents import read_json
from common.errors import NotFound, Refusal, TooLarge
from common.limits import limits
from common.schema import issues_from
from common.text import clean
from omaweb.accounts.bearer import TokenAuth

ROUTERS = [
    "omaweb.accounts.api",
    "teams.api.providers",
    "teams.api.connectors",
    "teams.api.teams",
    "runs.api.runs",
    "runs.api.files",
    "runs.api.plans",
    "runs.viewer.api",
    "approvals.api",
    "evals.api",
]


class Unauthorized(Refusal):
    status = 401
    code = "UNAUTHORIZED"


class CleanParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return read_json(request.body)


api = NinjaAPI(title="omaweb", version="1", auth=TokenAuth(), parser=CleanParser(), urls_namespace="api")
for module in ROUTERS:
    api.add_router("", f"{module}.router")


def error_response(refusal: Refusal) -> HttpResponse:
    error: dict[str, Any] = {"code": refusal.code, "message": refusal.message}
    if refusal.issues:
        error["issues"] = [issue._asdict() for issue in refusal.issues]
    return JsonResponse({"error": clean(error)}, status=refusal.status)


def _as_refusal(error: BaseException) -> Refusal:
    match error:
        case Refusal():
            return error
        case AuthenticationError():
            return Unauthorized("Send an API token as `Authorization: Bearer TOKEN`. `omaweb token` makes one.")
        case ValidationError():
            # django-ninja puts "body" and the parameter's name, or "query", before each path.
            errors = [{**each, "loc": each["loc"][2 if each["loc"][0] == "body" else 1 :]} for each in error.errors]
            return Refusal(issues=issues_from(errors))
        case RequestDataTooBig():
            message = f"The body is over the limit of {limits.max_body_bytes:,} bytes (OMAWEB_MAX_BODY_BYTES)."
            return TooLarge(message, code="LIMIT_EXCEEDED")
        case Http404():
            return NotFound("There is no such thing.")
        case HttpError() if error.__cause__:
            return _as_refusal(error.__cause__)
        case _:
            return Refusal(str(error))


for handled in (Refusal, AuthenticationError, ValidationError, RequestDataTooBig, Http404, HttpError):
    api.add_exception_handler(handled, lambda request, error: error_response(_as_refusal(error)))  # type: ignore[arg-type]
