from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path as route

from runs import downloads
from runs.files import blob_store
from runs.start import get_run

MOST_LISTED = 500
MOST_SHOWN_BYTES = 200_000


def file_list(request: HttpRequest, run_id: str) -> HttpResponse:
    """A fragment of the run's page, with what the run wrote first."""
    run = get_run(run_id)
    files = sorted(downloads.list_files(run), key=lambda each: (each.origin == "attached", each.path.count("/")))
    context = {"run": run, "files": files[:MOST_LISTED], "count": len(files), "size": sum(each.size for each in files)}
    return render(request, "runs/files/list.html", context)


def view_file(request: HttpRequest, run_id: str, path: str) -> HttpResponse:
    run = get_run(run_id)
    file = downloads.get_file(run, path)
    text = _start_of(file.hash)
    cut = text is not None and file.size > MOST_SHOWN_BYTES
    attached = run.spec.attachments[path] if file.origin == "changed" and text is not None and not cut else None
    context = {
        "run": run,
        "file": file,
        "text": text,
        "cut": cut,
        "before": _start_of(attached) if attached and blob_store().size(attached) <= MOST_SHOWN_BYTES else None,
        "is_markdown": path.lower().endswith((".md", ".markdown")),
    }
    return render(request, "runs/files/view.html", context)


def download_file(request: HttpRequest, run_id: str, path: str) -> FileResponse:
    return downloads.file_download(get_run(run_id), path)


def download_files(request: HttpRequest, run_id: str) -> FileResponse:
    return downloads.zip_download(get_run(run_id))


def _start_of(digest: str) -> str | None:
    with blob_store().path(digest).open("rb") as file:
        start = file.read(MOST_SHOWN_BYTES)
    return None if b"\0" in start else start.decode("utf-8-sig", "replace")


urlpatterns = [
    route("runs/<slug:run_id>/files", file_list),
    route("runs/<slug:run_id>/files.zip", download_files),
    route("runs/<slug:run_id>/files/<path:path>", download_file),
    route("runs/<slug:run_id>/view/<path:path>", view_file),
]
