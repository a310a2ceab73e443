"""The API root: its routers, authentication and how bodies are read."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

from common.documents import read_json
from common.errors import Refusal
from omaweb.accounts.bearer import TokenAuth
from omaweb.errors import as_refusal, error_response
from omaweb.openapi import Api, Docs, login_or_token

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
    "omaweb.operations.api",
]


class CleanParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return read_json(request.body)


def _refuse(request: HttpRequest, error: Any) -> HttpResponse:
    return error_response(as_refusal(error))


api = Api(
    title="omaweb",
    version="1",
    auth=TokenAuth(),
    parser=CleanParser(),
    urls_namespace="api",
    docs=Docs(),
    docs_decorator=login_or_token,
)
for module in ROUTERS:
    api.add_router("", f"{module}.router")
for handled in (Refusal, AuthenticationError, ValidationError, Http404, HttpError):
    api.add_exception_handler(handled, _refuse)
