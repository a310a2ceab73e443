from django.http import HttpRequest, HttpResponse
from ninja import Router

from common.access import user_of
from common.api import respond
from runs.receipt import Receipt, receipt_of
from runs.start import get_run
from runs.viewer.offline import offline_viewer
from runs.viewer.traces import follower_of

router = Router(tags=["Runs"])

HTML = {"responses": {200: {"description": "One HTML file", "content": {"text/html": {"schema": {"type": "string"}}}}}}


@router.get("/runs/{run_id}/viewer.html", openapi_extra=HTML)
def get_viewer(request: HttpRequest, run_id: str, content: bool = True) -> HttpResponse:
    """The run page as one file that needs no server. Credentials are redacted; `content=false` leaves out all text."""
    user_of(request)
    return offline_viewer(get_run(run_id), content)


@router.get("/runs/{run_id}/receipt", response=Receipt, by_alias=True)
def get_receipt(request: HttpRequest, run_id: str) -> HttpResponse:
    """Who did what, in which order, and whether that satisfies the team's governance."""
    user_of(request)
    with follower_of(get_run(run_id)).reading() as trace:
        return respond(receipt_of(run_id, trace))
