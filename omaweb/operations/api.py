from django.http import HttpRequest, HttpResponse
from ninja import Router
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from common.access import user_of
from omaweb.operations.metrics import Metrics
from omaweb.operations.retention import delete_run
from runs.api.runs import router as runs_router

router = Router(tags=["Operations"])


@router.get("/metrics", summary="Prometheus metrics, as text")
def metrics(request: HttpRequest) -> HttpResponse:
    return HttpResponse(generate_latest(Metrics()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


# django-ninja serves all the methods of one path from one router.
@runs_router.delete("/runs/{run_id}", response={204: None}, summary="Delete an ended run")
def delete(request: HttpRequest, run_id: str) -> HttpResponse:
    delete_run(run_id, user_of(request))
    return HttpResponse(status=204)
