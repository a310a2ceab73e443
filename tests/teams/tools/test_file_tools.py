import asyncio
import hashlib

import pytest

from teams.tools.builtin import search
from teams.tools.settings import tool_settings

PROJECT = {
    "README.md": "# Title\nTODO: write\n",
    "src/app.py": "import os\n# todo: tidy\n",
    "src/deep/util.ts": "// TODO\n",
    "node_modules/x/index.js": "TODO\n",
    "logo.png": b"\x89PNG\0TODO",
}


async def test_a_run_without_files_touches_no_disk(bench, tmp_path):
    await bench.workspace.restore({})
    assert (await bench.call("glob")).output == "No files match."
    assert not (tmp_path / "data").exists()


async def test_a_write_reports_its_blob_and_reads_back_with_line_numbers(bench):
    written = await bench.call("file_write", path="/workspace/notes/a.txt", content="one\ntwo\n")
    read = await bench.call("file_read", path="notes/../notes/a.txt")
    assert written.writes == {"notes/a.txt": hashlib.sha256(b"one\ntwo\n").hexdigest()}
    assert (read.output, read.reads) == ("1\tone\n2\ttwo", ["notes/a.txt"])


async def test_a_file_is_read_in_pages(bench):
    await bench.attach({"a": "\ufeffone\r\ntwo\r\nthree"})
    assert (
        await bench.call("file_read", path="a", limit=1)
    ).output == "1\tone\n[There is more. Continue with offset 2.]"
    assert (await bench.call("file_read", path="a", offset=3)).output == "3\tthree"
    assert (await bench.call("file_read", path="a", offset=4)).is_error


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("file_read", {"path": "missing"}, "no file missing"),
        ("file_read", {"path": "src"}, "is a folder"),
        ("file_read", {"path": "logo.png"}, "not UTF-8 text"),
        ("file_read", {"path": "README.md", "offset": 0}, "offset"),
        ("file_write", {"path": "src", "content": ""}, "is a folder"),
        ("file_write", {"path": "README.md/x", "content": ""}, "README.md is a file"),
        ("file_write", {"path": "x" * 300, "content": ""}, "cannot name a file"),
        ("file_edit", {"path": "src/app.py", "old_string": "absent", "new_string": ""}, "not in the file"),
        ("file_edit", {"path": "src/app.py", "old_string": "t", "new_string": ""}, "3 times"),
        ("grep", {"pattern": "("}, "not a valid regular expression"),
        ("glob", {"path": "docs"}, "no files at docs"),
    ],
)
async def test_a_failure_is_a_result_that_names_its_cause(bench, tmp_path, tool, arguments, cause):
    await bench.attach(PROJECT)
    result = await bench.call(tool, **arguments)
    assert result.is_error and cause in result.output
    assert not result.writes and str(tmp_path) not in result.output


async def test_text_in_another_encoding_is_not_misread_silently(bench):
    await bench.attach({"a": "café".encode("cp1252")})
    assert "not UTF-8" in (await bench.call("file_read", path="a")).output


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", "Pay by May".encode("utf-16"), "UTF-16"),
        ("Contract.PDF", b"%PDF-1.4\n1 0 obj (Pay by May)", "is a PDF"),
        ("contract.docx", b"PK\x03\x04\0", "is a Word document"),
    ],
)
async def test_a_file_that_is_not_plain_text_is_refused_with_the_cause_and_the_fix(bench, name, content, cause):
    await bench.attach({name: content})
    result = await bench.call("file_read", path=name)
    assert result.is_error and cause in result.output and "attached" in result.output
    assert (await bench.call("grep", pattern="May")).output.endswith(f"not UTF-8 text: {name}]")


async def test_a_pattern_may_have_several_groups_of_alternatives(bench):
    await bench.attach(PROJECT)
    assert (await bench.call("glob", pattern="{src,lib}/**/*.{py,ts}")).output == "src/app.py\nsrc/deep/util.ts"
    assert "Use fewer" in (await bench.call("glob", pattern="{a,b}" * 40)).output


async def test_finding_a_file_missing_counts_as_reading_it(bench):
    assert (await bench.call("file_read", path="later.txt")).reads == ["later.txt"]


@pytest.mark.parametrize("path", ["../secret", "a/../../secret", "/workspace/../secret", "/workspace2/secret", "{}"])
async def test_no_path_leads_out_of_the_workspace(bench, tmp_path, path):
    bench.workspace.lay_out()
    secret = tmp_path / "data/secret"
    secret.write_text("private")
    path = path.format(secret)
    results = [
        await bench.call("file_read", path=path),
        await bench.call("file_write", path=path, content="changed"),
        await bench.call("file_edit", path=path, old_string="private", new_string="changed"),
        await bench.call("grep", path=path, pattern="."),
        await bench.call("glob", path=path),
    ]
    assert all(each.is_error and "outside the workspace" in each.output for each in results)
    assert secret.read_text() == "private"


async def test_no_link_leads_out_of_the_workspace_even_if_it_dangles(bench, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").write_text("private")
    async with bench.workspace.watch() as changes:
        for name, target in {"file": "secret", "folder": ".", "dangling": "absent", "nowhere": "absent"}.items():
            (bench.workspace.root / name).symlink_to(outside / target)
    assert changes.writes == {}
    assert (await bench.call("file_read", path="file")).is_error
    assert (await bench.call("file_read", path="folder/secret")).is_error
    assert (await bench.call("grep", pattern="private")).output == "No matches."
    for path in ("file", "folder/secret", "dangling", "nowhere/new"):
        assert not (await bench.call("file_write", path=path, content="mine")).is_error
        assert (bench.workspace.root / path).read_text() == "mine"
    assert {each.name: each.read_text() for each in outside.iterdir()} == {"secret": "private"}


async def test_an_edit_is_literal_and_keeps_line_endings_and_foreign_bytes(bench):
    await bench.attach({"a": b"caf\xe9\r\none\r\ntwo\r\n"})
    await bench.call("file_edit", path="a", old_string="one\ntwo", new_string="$& \\1\nend")
    assert bench.content("a") == b"caf\xe9\r\n$& \\1\r\nend\r\n"


async def test_parallel_edits_of_one_file_all_count(bench):
    await bench.attach({"a": "".join(f"<{number}>" for number in range(20))})
    await asyncio.gather(*(bench.call("file_edit", path="a", old_string=f"<{n}>", new_string="x") for n in range(20)))
    assert bench.content("a") == b"x" * 20


async def test_a_preview_shows_the_change_without_making_it(bench):
    await bench.attach({"a": "x x"})
    edit = await bench.preview("file_edit", path="./a", old_string="x", new_string="y", replace_all=True)
    assert edit == {"path": "a", "before": "x x", "after": "y y"}
    assert await bench.preview("file_write", path="b", content="new") == {
        "path": "b",
        "before": "",
        "after": "new",
        "replaces": "",
    }
    assert await bench.preview("file_write", path="../b", content="new") == {}
    assert await bench.preview("bash", command="ls") == {"command": "ls"}
    assert bench.content("a") == b"x x"


async def test_the_preview_of_a_large_file_holds_just_the_change(bench):
    await bench.attach({"a": "line\n" * 100_000 + "old\n" + "line\n" * 100_000})
    preview = await bench.preview("file_edit", path="a", old_string="old", new_string="new")
    assert len(preview["before"]) < 3000
    assert preview["before"].replace("old", "new") == preview["after"] != preview["before"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "README.md logo.png src/app.py src/deep/util.ts"),
        ({"pattern": "readme.*"}, "README.md"),
        ({"pattern": "*.{py,ts}"}, "src/app.py src/deep/util.ts"),
        ({"pattern": "src/*"}, "src/app.py"),
        ({"pattern": "src/**/*.py"}, "src/app.py"),
        ({"pattern": "**/*.md"}, "README.md"),
        ({"path": "node_modules"}, "node_modules/x/index.js"),
    ],
)
async def test_glob_matches_names_and_paths(bench, arguments, expected):
    await bench.attach(PROJECT)
    assert (await bench.call("glob", **arguments)).output.split() == expected.split()


async def test_grep_finds_lines_in_text_files_and_says_when_there_are_more(bench):
    await bench.attach(PROJECT)
    everywhere = await bench.call("grep", pattern="TODO")
    narrowed = await bench.call("grep", pattern="(?i)todo", path="src", maxResults=1)
    found, skipped = everywhere.output.rsplit("\n", 1)
    assert (found, everywhere.reads) == ("README.md:2:TODO: write\nsrc/deep/util.ts:1:// TODO", ["**"])
    assert skipped == "[Not searched, because they are not UTF-8 text: logo.png]"
    assert narrowed.output == "src/app.py:2:# todo: tidy\n[There are more. Narrow the search, or raise maxResults.]"
    assert "src/" in narrowed.reads


async def test_a_pattern_that_never_ends_is_stopped(bench, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_TIMEOUT_S", 0.5)
    await bench.attach({"a": "a" * 100 + "!"})
    assert "simpler pattern" in (await bench.call("grep", pattern="(a+)+$")).output


async def test_a_full_workspace_refuses_more(bench, monkeypatch):
    monkeypatch.setattr(tool_settings, "max_workspace_bytes", 10)
    await bench.attach({"a": "12345678"})
    assert "OMAWEB_MAX_WORKSPACE_BYTES" in (await bench.call("file_write", path="b", content="123")).output
    assert not (await bench.call("file_write", path="a", content="1234567890")).is_error
