"""What happens to a request before, or instead of, the middleware that pages need."""

from collections.abc import Callable

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.urls import resolve

from common.errors import Refusal
from omaweb.errors import API_PREFIX, MethodNotAllowed, as_refusal, error_response, show
from omaweb.operations.health import healthz

Handler = Callable[[HttpRequest], HttpResponse]

API_DOCS = (("GET", "/api/v1/docs"), ("GET", "/api/v1/openapi.json"))


def front_door(get_response: Handler) -> Handler:
    """Answer health checks under any host name, and turn away what no view should see."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return healthz(request)
        try:
            request.get_host()
        except DisallowedHost as error:
            refusal = as_refusal(error)
            if request.path.startswith(API_PREFIX):
                return error_response(refusal)
            # Plain text, because the stylesheet is refused too.
            return HttpResponse(refusal.message, "text/plain", refusal.status)
        query = request.META.get("QUERY_STRING", "")
        if "\0" in request.path or "\0" in query or "%00" in query:
            return show(request, Refusal("An address cannot hold a NUL character."))
        return get_response(request)

    return middleware


def api_shortcut(get_response: Handler) -> Handler:
    """Send API calls straight to their view. They have no use for sessions, CSRF or the rest."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(API_PREFIX) or (request.method, request.path_info) in API_DOCS:
            return get_response(request)
        request.resolver_match = match = resolve(request.path_info)
        response: HttpResponse = match.func(request, *match.args, **match.kwargs)
        if isinstance(response, HttpResponseNotAllowed):
            allowed = response["Allow"]
            response = error_response(MethodNotAllowed(f"This address takes {allowed}, not {request.method}."))
            response["Allow"] = allowed
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        return response

    return middleware
