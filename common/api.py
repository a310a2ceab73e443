"""What every API module shares."""

from typing import Annotated, Generic, TypeVar

from django.http import HttpRequest, HttpResponse
from pydantic import Field

from common.schema import Spec

T = TypeVar("T")

LONGEST_WAIT_S = 3600
STILL_WAITING_HEADER = "X-Still-Waiting"
MAY_WAIT_HEADER = "X-May-Wait"

Wait = Annotated[float, Field(ge=0, le=LONGEST_WAIT_S, description="Seconds to wait for the end.")]
Limit = Annotated[int, Field(ge=1, le=1000)]


class Items(Spec, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


def respond(body: Spec, status: int = 200) -> HttpResponse:
    """Answer with a body that is valid already, which django-ninja would validate again."""
    return HttpResponse(body.model_dump_json(), status=status, content_type="application/json")


def may_wait(request: HttpRequest) -> bool:
    """Whether this `?wait=` call has time left."""
    return MAY_WAIT_HEADER in request.headers


def still_waiting() -> HttpResponse:
    """Free the thread. The server calls the view again on `live.settled(id)`, or when the wait is over."""
    return HttpResponse(status=204, headers={STILL_WAITING_HEADER: "1"})
