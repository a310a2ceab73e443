"""Whether the things that omaweb stands on answer."""

from django.db import Error
from django.http import HttpRequest, HttpResponse

from runs.models import Worker


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        Worker.objects.exists()
    except Error:
        return HttpResponse("The database cannot be reached.", "text/plain", 503)
    return HttpResponse("ok", "text/plain")
