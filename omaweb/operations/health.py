"""Whether the things that omaweb stands on answer."""

import redis
from django.conf import settings
from django.db import Error
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse

from runs.models import Worker

BROKER_TIMEOUT_S = 2


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(lease_until__gt=Now())


def broker_answers() -> bool:
    if settings.EMBEDDED:
        return True
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=BROKER_TIMEOUT_S) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        Worker.objects.exists()
    except Error:
        return HttpResponse("The database cannot be reached.", "text/plain", 503)
    return HttpResponse("ok", "text/plain")


def worker_banner(request: HttpRequest) -> dict[str, object]:
    """A context processor. The query runs only in a template that shows the banner."""
    return {"a_worker_is_alive": lambda: live_workers().exists()}
