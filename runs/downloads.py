"""Listing and handing out a run's files, for pages and the API alike."""

import tempfile
import zipfile
from pathlib import PurePosixPath
from typing import IO, Literal

from django.http import FileResponse

from common.errors import NotFound
from common.schema import Spec
from runs.files import blob_store, files_of
from runs.models import Run


class RunFile(Spec):
    """A `changed` file was attached, and then written."""

    path: str
    hash: str
    size: int
    origin: Literal["attached", "changed", "written"]


def list_files(run: Run) -> list[RunFile]:
    attached = run.spec.attachments
    return [_described(path, digest, attached) for path, digest in files_of(run).items()]


def get_file(run: Run, path: str) -> RunFile:
    if digest := files_of(run).get(path):
        return _described(path, digest, run.spec.attachments)
    raise NotFound(f"This run has no file {path}.")


def file_download(run: Run, path: str) -> FileResponse:
    return _download(blob_store().path(get_file(run, path).hash).open("rb"), PurePosixPath(path).name)


def zip_download(run: Run) -> FileResponse:
    packed = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, digest in files_of(run).items():
            archive.write(blob_store().path(digest), path)
    packed.seek(0)
    return _download(packed, f"run-{run.id}.zip")


def _download(content: IO[bytes], name: str) -> FileResponse:
    """A model may have written it, so no browser may take it for a page or a script of this site."""
    response = FileResponse(content, as_attachment=True, filename=name, content_type="application/octet-stream")
    response["Content-Security-Policy"] = "sandbox; default-src 'none'"
    response.block_size = 2**18
    return response


def _described(path: str, digest: str, attached: dict[str, str]) -> RunFile:
    file = RunFile(path=path, hash=digest, size=blob_store().size(digest), origin="written")
    if path in attached:
        file.origin = "attached" if attached[path] == digest else "changed"
    return file
