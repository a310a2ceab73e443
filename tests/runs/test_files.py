import hashlib
import io
import os
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from common.errors import Refusal
from common.limits import limits
from omaweb.accounts.tokens import issue_token
from omaweb.operations.retention import UPLOAD_LIFETIME
from omaweb.operations.unused_files import remove_unused
from runs.engine.events import ToolFinished, write_event
from runs.engine.request import RunSpec
from runs.files import blob_store, checked_attachments, files_of, store_uploads
from runs.models import Run, RunEvent, Snapshot
from runs.pages.files import MOST_SHOWN_BYTES
from teams.tools.paths import is_safe
from teams.tools.types import ToolResult
from tests.support.teams import team

PAGE = b"<script>alert(1)</script>"
ODD_NAME = 'out/résumé "1" #?%.html'


def stored(files):
    return {path: None if content is None else blob_store().put([content]) for path, content in files.items()}


@pytest.fixture
def run(db):
    run = Run.objects.create(team_name="team", title="Files")
    attached = stored({"kept.txt": b"kept", "edited.md": b"# Old\n", "removed": b"x"})
    Snapshot.objects.create(run=run, definition=RunSpec(team=team(), attachments=attached).model_dump_json())
    writes = [{"edited.md": b"draft", ODD_NAME: PAGE}, {}, {"edited.md": b"# New\n", "removed": None, "a.bin": b"\0"}]
    for seq, each in enumerate(writes, 1):
        event = ToolFinished(parent="", result=ToolResult(output="", writes=stored(each)))
        RunEvent.objects.create(run=run, seq=seq, type=event.type, version=1, data=write_event(event))
    return run


@pytest.fixture
def api_as(user_with):
    return lambda role: Client(headers={"Authorization": f"Bearer {issue_token(user_with(role), 'test')}"})


@pytest.fixture
def viewer(client, user_with):
    client.force_login(user_with("viewer"))
    return client


def test_an_operator_uploads_files_and_none_replaces_another(api_as):
    files = [SimpleUploadedFile("notes.txt", content) for content in (b"one", b"two", b"")]
    answer = api_as("operator").post("/api/v1/files", {"files": files})
    expected = {"notes.txt": b"one", "notes (2).txt": b"two", "notes (3).txt": b""}
    assert answer.json() == {"attachments": {name: hashlib.sha256(each).hexdigest() for name, each in expected.items()}}
    assert checked_attachments(answer.json()["attachments"])


def test_an_upload_needs_an_operator_a_file_and_room(api_as, monkeypatch):
    monkeypatch.setattr(limits, "max_upload_bytes", 5)
    operator = api_as("operator")
    too_much = operator.post("/api/v1/files", {"files": [SimpleUploadedFile(name, b"123") for name in "ab"]})
    assert too_much.status_code == 413 and "OMAWEB_MAX_UPLOAD_BYTES" in too_much.text
    assert operator.post("/api/v1/files", {"file": SimpleUploadedFile("a", b"1")}).status_code == 422
    assert api_as("viewer").post("/api/v1/files", {"files": SimpleUploadedFile("a", b"1")}).status_code == 403


@pytest.mark.parametrize("name", ["../up.txt", "C:\\Users\\me\\a.txt", "a\nb\0.txt", "語" * 200 + ".txt", "...", " "])
def test_any_uploaded_name_becomes_a_plain_one(name):
    (path,) = store_uploads([SimpleUploadedFile(name, b"1")])
    assert is_safe(path) and "/" not in path


def test_a_name_with_a_dot_in_its_middle_is_kept_whole():
    name = "v1.2 release notes for March"
    assert list(store_uploads([SimpleUploadedFile(name, b"1")] * 2)) == [name, f"{name} (2)"]


def test_an_old_upload_is_spared_from_the_moment_that_a_new_run_asks_for_it(db):
    attachments = stored({"old.txt": b"uploaded long ago"})
    path = blob_store().path(attachments["old.txt"])
    os.utime(path, (0, 0))
    checked_attachments(attachments)
    assert remove_unused([path], timezone.now() - UPLOAD_LIFETIME) == 0


@pytest.mark.parametrize("path", ["../a", "/a", "a//b", "a\\b", "", "fine/below"])
def test_an_attachment_cannot_have_an_unsafe_path(path):
    with pytest.raises(Refusal) as refused:
        checked_attachments(stored({"fine": b"1", path: b"1"}))
    assert [each.path for each in refused.value.issues] == [f"attachments.{path}"]


@pytest.mark.parametrize("digest", ["0" * 64, "../test.sqlite3", ""])
def test_an_attachment_must_have_been_uploaded(digest):
    with pytest.raises(Refusal, match="No uploaded file has this hash"):
        checked_attachments({"a": digest})


def test_a_runs_files_are_its_attachments_with_every_write_applied(run):
    assert files_of(run) == stored({"kept.txt": b"kept", "edited.md": b"# New\n", ODD_NAME: PAGE, "a.bin": b"\0"})


def test_the_api_lists_files_in_pages(run, api_as):
    api = api_as("viewer")
    first = api.get(f"/api/v1/runs/{run.id}/files", {"limit": 3}).json()
    rest = api.get(f"/api/v1/runs/{run.id}/files", {"cursor": first["nextCursor"]}).json()
    assert [(each["path"], each["size"], each["origin"]) for each in first["items"] + rest["items"]] == [
        ("a.bin", 1, "written"),
        ("edited.md", 6, "changed"),
        ("kept.txt", 4, "attached"),
        (ODD_NAME, len(PAGE), "written"),
    ]
    assert rest["nextCursor"] is None
    assert api.get(f"/api/v1/runs/{run.id}/files/removed").status_code == 404
    assert api.get("/api/v1/runs/unknown/files").status_code == 404


def test_a_download_can_never_run_as_a_page(run, viewer, api_as):
    link = f"/runs/{run.id}/files/out/r%C3%A9sum%C3%A9%20%221%22%20%23%3F%25.html"
    assert link in viewer.get(f"/runs/{run.id}/files").text
    for response in (viewer.get(link), api_as("viewer").get(f"/api/v1{link}")):
        assert response.getvalue() == PAGE
        assert response["Content-Type"] == "application/octet-stream"
        assert response["Content-Disposition"].startswith("attachment;")
        assert response["X-Content-Type-Options"] == "nosniff" and "sandbox" in response["Content-Security-Policy"]
    assert Client().get(link).status_code == 302


def test_the_zip_holds_every_file(run, viewer):
    response = viewer.get(f"/runs/{run.id}/files.zip")
    archive = zipfile.ZipFile(io.BytesIO(response.getvalue()))
    assert response["Content-Disposition"] == f'attachment; filename="run-{run.id}.zip"'
    assert stored({name: archive.read(name) for name in archive.namelist()}) == files_of(run)


def test_a_file_is_shown_as_text_with_what_changed(run, viewer):
    markup = viewer.get(f"/runs/{run.id}/view/out/r%C3%A9sum%C3%A9%20%221%22%20%23%3F%25.html").text
    edited = viewer.get(f"/runs/{run.id}/view/edited.md").text
    assert "&lt;script&gt;alert(1)" in markup and PAGE.decode() not in markup
    assert "<h1>New</h1>" in edited and "Old" in edited
    assert "not text" in viewer.get(f"/runs/{run.id}/view/a.bin").text


def test_changes_are_not_shown_against_only_the_start_of_an_attachment(viewer, run):
    page = f"/runs/{run.id}/view/edited.md"
    assert "Changes since" in viewer.get(page).text
    longer = RunSpec(team=team(), attachments=stored({"edited.md": b"# Old\n" * MOST_SHOWN_BYTES}))
    Snapshot.objects.update(definition=longer.model_dump_json())
    assert "Changes since" not in viewer.get(page).text
