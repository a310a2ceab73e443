"""The files that people attach to a run, and those that it wrote."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet

from common.errors import Issue, Refusal, TooLarge
from common.limits import enforce_limit
from common.text import clean
from runs import hooks
from runs.engine.events import RunFinished, ToolFinished, read_event
from runs.models import Run, RunEvent
from teams.tools.blobs import BlobStore
from teams.tools.folder import Folder
from teams.tools.paths import SAFE_PATH_RULE, file_above, is_safe
from teams.tools.workspace import LIMITS, Workspace, fits

LONGEST_STEM_BYTES = 200
LONGEST_SUFFIX = 12


def blob_store() -> BlobStore:
    return BlobStore(Path(settings.DATA_DIR, "blobs"))


def workspaces_root() -> Path:
    return Path(settings.DATA_DIR, "workspaces")


def workspace_of(run_id: str) -> Workspace:
    return Workspace(workspaces_root() / run_id, blob_store(), private=settings.DATA_DIR)


def remove_workspace(run_id: str) -> None:
    """Its files live on as blobs."""
    Folder(workspaces_root() / run_id).delete()


def store_uploads(files: Iterable["UploadedFile[bytes]"]) -> dict[str, str]:
    """A second `notes.txt` becomes `notes (2).txt`."""
    uploads = list(files)
    enforce_limit("max_upload_bytes", sum(each.size or 0 for each in uploads), "bytes in an upload", TooLarge)
    stored: dict[str, str] = {}
    for upload in uploads:
        stored[_free_name(upload.name or "", stored)] = blob_store().put(upload.chunks())
    return stored


def checked_attachments(attachments: Mapping[str, str]) -> dict[str, str]:
    blobs = blob_store()
    issues = [
        Issue(problem, f"attachments.{path}")
        for path, digest in attachments.items()
        if (problem := _problem_with(path, digest, attachments, blobs))
    ]
    if issues:
        raise Refusal(issues=issues)
    if not fits(len(attachments), sum(map(blobs.size, attachments.values()))):
        raise TooLarge(f"The attachments do not fit in a workspace ({LIMITS}).", code="LIMIT_EXCEEDED")
    for digest in attachments.values():
        blobs.renew(digest)
    return dict(attachments)


def files_of(run: Run) -> dict[str, str]:
    """What the workspace holds now, or held at the end."""
    files: dict[str, str | None] = dict(run.spec.attachments)
    for event in map(read_event, writing_events().filter(run=run.id).order_by("seq").values_list("data", flat=True)):
        assert isinstance(event, ToolFinished)
        files.update(event.result.writes)
    return {path: digest for path, digest in sorted(files.items()) if digest}


def writing_events() -> QuerySet[RunEvent]:
    """At least every tool result that changed a file."""
    return RunEvent.objects.filter(type="tool.finished", data__contains='"writes":{"')


def _problem_with(path: str, digest: str, attachments: Mapping[str, str], blobs: BlobStore) -> str | None:
    if not is_safe(path):
        return SAFE_PATH_RULE
    if blocker := file_above(path, attachments):
        return f"{blocker} cannot be both a file and a folder."
    return None if digest in blobs else "No uploaded file has this hash. Upload it with POST /api/v1/files."


def _free_name(given: str, taken: Mapping[str, str]) -> str:
    # macOS sends accents as separate characters, which a model would not type.
    plain = re.sub(r"[\x00-\x1f\x7f/\\]", "_", unicodedata.normalize("NFC", clean(given))).strip()
    path = PurePosixPath(plain if plain.strip(".") else "file")
    suffix = path.suffix if len(path.suffix) <= LONGEST_SUFFIX else ""
    stem = path.name.removesuffix(suffix).encode()[:LONGEST_STEM_BYTES].decode(errors="ignore")
    names = (f"{stem}{suffix}" if number == 1 else f"{stem} ({number}){suffix}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


# Registered here because every process that can make a workspace imports this module.
hooks.after_commit(RunFinished, lambda run_id, event: remove_workspace(run_id))
