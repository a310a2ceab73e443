from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponse
from ninja import File, Router, UploadedFile

from common.access import OPERATE, user_of
from common.api import Items, Limit, respond
from common.schema import Spec
from runs import downloads
from runs.downloads import RunFile
from runs.files import store_uploads
from runs.models import Run
from runs.start import get_run

router = Router(tags=["Files"])

BINARY: dict[str, Any] = {"responses": {200: {"content": {"application/octet-stream": {}}}}}


class Uploaded(Spec):
    """Send `attachments` with a run, under these paths or any others."""

    attachments: dict[str, str]


@router.post("/files", response={201: Uploaded})
def upload_files(request: HttpRequest, files: File[list[UploadedFile]]) -> HttpResponse:
    user_of(request, OPERATE)
    return respond(Uploaded(attachments=store_uploads(files)), 201)


@router.get("/runs/{run_id}/files", response=Items[RunFile])
def list_files(request: HttpRequest, run_id: str, cursor: str = "", limit: Limit = 1000) -> HttpResponse:
    rest = [each for each in downloads.list_files(_readable(request, run_id)) if each.path > cursor]
    return respond(Items[RunFile](items=rest[:limit], next_cursor=rest[limit - 1].path if rest[limit:] else None))


@router.get("/runs/{run_id}/files.zip", openapi_extra=BINARY)
def download_files(request: HttpRequest, run_id: str) -> FileResponse:
    return downloads.zip_download(_readable(request, run_id))


@router.get("/runs/{run_id}/files/{path:path}", openapi_extra=BINARY)
def download_file(request: HttpRequest, run_id: str, path: str) -> FileResponse:
    return downloads.file_download(_readable(request, run_id), path)


def _readable(request: HttpRequest, run_id: str) -> Run:
    user_of(request)
    return get_run(run_id)
