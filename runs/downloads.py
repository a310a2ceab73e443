"""Listing and handing out a run's files, for pages and the API alike."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any, Literal

from django.http import FileResponse

from common.downloads import saved_as
from common.errors import NotFound
from common.schema import Spec
from runs.files import blob_store, files_of
from runs.models import Run
from teams.tools.blobs import chunks_of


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
    return _download(_zipped(files_of(run)), f"run-{run.id}.zip")


def _download(content: Iterable[bytes], name: str) -> FileResponse:
    """A model may have written it, so no browser may take it for a page or a script of this site."""
    headers = {**saved_as(name), "Content-Security-Policy": "sandbox; default-src 'none'"}
    response = FileResponse(
        content, as_attachment=True, filename=name, content_type="application/octet-stream", headers=headers
    )
    response.block_size = 2**18
    return response


class _Packed(io.RawIOBase):
    """What has been zipped and not yet sent. Unable to seek, zipfile writes each file's size after its content."""

    def __init__(self) -> None:
        self._unsent = bytearray()

    def write(self, data: Any) -> int:
        self._unsent += data
        return len(data)

    def take(self) -> bytes:
        taken, self._unsent = self._unsent, bytearray()
        return bytes(taken)


def _zipped(files: dict[str, str]) -> Iterator[bytes]:
    """Made as it is sent, so that a download takes no room in memory or on the disk."""
    packed = _Packed()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, digest in files.items():
            source = blob_store().path(digest)
            entry = zipfile.ZipInfo.from_file(source, path)
            entry.compress_type = zipfile.ZIP_DEFLATED
            with source.open("rb") as content, archive.open(entry, "w") as member:
                for chunk in chunks_of(content):
                    member.write(chunk)
                    yield packed.take()
    yield packed.take()


def _described(path: str, digest: str, attached: dict[str, str]) -> RunFile:
    file = RunFile(path=path, hash=digest, size=blob_store().size(digest), origin="written")
    if path in attached:
        file.origin = "attached" if attached[path] == digest else "changed"
    return file
