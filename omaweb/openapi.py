"""The OpenAPI schema and its page."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from csp.decorators import csp_update
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_GET
from ninja import NinjaAPI
from ninja.errors import AuthenticationError
from ninja.openapi.docs import Swagger
from ninja.openapi.schema import REF_TEMPLATE, OpenAPISchema
from ninja.operation import Operation

from common.access import user_of
from common.schema import Spec
from omaweb.accounts.bearer import TokenAuth
from omaweb.errors import as_refusal, error_response

View = Callable[..., HttpResponseBase]


class ErrorIssue(Spec):
    message: str
    path: str
    code: str


class ErrorDetail(Spec):
    code: str
    message: str
    issues: list[ErrorIssue] = []


class ErrorAnswer(Spec):
    error: ErrorDetail


class Schema(OpenAPISchema):
    """Describes answers as `common.api.respond` and `error_response` send them."""

    def operation_details(self, operation: Operation) -> dict[str, Any]:
        details = super().operation_details(operation)
        derived = operation.view_func.__name__.replace("_", " ")
        return details | {"summary": derived.capitalize()} if details["summary"] == derived.title() else details

    def responses(self, operation: Operation) -> dict[Any, Any]:
        operation.by_alias = True
        schema = ErrorAnswer.model_json_schema(ref_template=REF_TEMPLATE)
        self.add_schema_definitions({**schema.pop("$defs"), "ErrorAnswer": schema})
        content = {"application/json": {"schema": {"$ref": REF_TEMPLATE.format(model="ErrorAnswer")}}}
        return {
            **super().responses(operation),
            "4XX": {"description": "Refused. The code and message say why.", "content": content},
            "5XX": {"description": "The server failed, its database is down or its disk is full.", "content": content},
        }


class Api(NinjaAPI):
    def get_openapi_schema(self, *, path_prefix: str | None = None, path_params: Any = None) -> OpenAPISchema:
        return Schema(self, path_prefix or self.get_root_path(path_params or {}))


class Docs(Swagger):
    template = "operations/api_docs.html"


def login_or_token(view: View) -> View:
    @require_GET
    @csp_update({"img-src": ["'self'", "data:"]})
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponseBase:
        if not TokenAuth()(request) and not request.user.is_authenticated:
            if "text/html" in request.headers.get("Accept", ""):
                return redirect_to_login(request.get_full_path())
            return error_response(as_refusal(AuthenticationError()))
        user_of(request)
        return view(request)

    return guarded
