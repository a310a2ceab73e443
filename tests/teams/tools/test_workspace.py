import asyncio
import os
import subprocess
import sys
from contextlib import suppress

from teams.tools.settings import tool_settings
from teams.tools.workspace import Workspace
from tests.support.programs import ROOT


def on_disk(root):
    return {str(each.relative_to(root)): each.read_text() for each in root.rglob("*") if each.is_file()}


async def test_a_resumed_run_finds_exactly_what_the_journal_says(bench):
    await bench.attach({"kept.sh": "same", "changed": "right", "was-folder": "file", "deep/lost": "back"})
    root = bench.workspace.root
    (root / "was-folder").mkdir(parents=True)
    for path, text in {"kept.sh": "same", "changed": "half", "was-folder/x": "", "deep": "", "stray": ""}.items():
        (root / path).write_text(text)
    (root / "kept.sh").chmod(0o755)
    resumed = Workspace(root, bench.workspace.blobs)
    await resumed.restore(bench.workspace.files)
    async with resumed.watch() as changes:
        assert on_disk(root) == {"kept.sh": "same", "changed": "right", "was-folder": "file", "deep/lost": "back"}
    assert os.access(root / "kept.sh", os.X_OK)
    assert changes.writes == {}


async def test_restoring_reaches_a_folder_that_is_in_use(bench):
    await bench.attach({"old": "1"})
    bench.workspace.lay_out()
    await bench.attach({"new": "2"})
    assert on_disk(bench.workspace.root) == {"new": "2"}


async def test_a_program_reports_what_it_made_changed_and_removed(bench):
    await bench.attach({"same": "1", "changed": "1", "removed": "1"})
    root = bench.workspace.root
    async with bench.workspace.watch() as changes:
        (root / "changed").write_text("2")
        (root / "made").write_text("2")
        (root / "removed").unlink()
        os.mkfifo(root / "pipe")
    two = bench.workspace.blobs.put([b"2"])
    assert changes.writes == {"changed": two, "made": two, "removed": None}


async def test_a_program_is_not_credited_with_what_others_wrote(bench):
    root = bench.workspace.root
    async with bench.workspace.watch() as long:
        (root / "before").write_text("long")
        await bench.call("file_write", path="by-tool", content="tool")
        async with bench.workspace.watch() as short:
            (root / "during").write_text("either")
        (root / "after").write_text("long")
    assert set(short.writes) == {"during"}
    assert set(long.writes) == {"before", "during", "after"}


async def test_over_the_limit_the_deepest_new_files_are_left_out_visibly(bench, monkeypatch):
    monkeypatch.setattr(tool_settings, "max_workspace_files", 2)
    await bench.attach({"a/b/known": "1"})
    async with bench.workspace.watch() as changes:
        for path in ("a/deep", "report"):
            (bench.workspace.root / path).write_text("2")
    assert set(bench.workspace.files) == {"a/b/known", "report"}
    assert "Files not kept: 1." in changes.warning


async def test_what_a_program_wrote_before_it_was_cut_short_can_still_be_recorded(bench):
    assert await bench.workspace.unrecorded() == {} and not bench.workspace.root.exists()
    with suppress(asyncio.CancelledError):
        async with bench.workspace.watch():
            (bench.workspace.root / "half.txt").write_text("so far")
            raise asyncio.CancelledError
    assert await bench.workspace.unrecorded() == {"half.txt": bench.workspace.blobs.put([b"so far"])}
    assert await bench.workspace.unrecorded() == {}


DELETE_AS_AN_ORDINARY_USER = """
import os, pathlib, tempfile
from teams.tools.folder import Folder

if os.getuid() == 0:
    os.setuid(65534)
with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
    root, outside = pathlib.Path(scratch, "workspace"), pathlib.Path(scratch, "outside")
    (root / "modules/locked").mkdir(parents=True)
    (root / "modules/locked/file").touch()
    outside.mkdir(0o500)
    (root / "link").symlink_to(outside)
    for folder, mode in [("modules/locked", 0), ("modules", 0o555), (".", 0o555)]:
        (root / folder).chmod(mode)
    Folder(root).delete()
    print(root.exists(), oct(outside.stat().st_mode & 0o777))
"""


def test_read_only_folders_are_deleted_too_and_no_link_is_followed():
    answer = subprocess.check_output([sys.executable, "-c", DELETE_AS_AN_ORDINARY_USER], cwd=ROOT, text=True)
    assert answer == "False 0o500\n"
