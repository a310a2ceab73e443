import asyncio
import re
import sys
import threading
from datetime import date

import pytest

from teams.tools.catalog import custom_tools
from teams.tools.definition import ToolContext, tool
from teams.tools.grants import known_tools
from teams.tools.settings import tool_settings
from tests.support.programs import ROOT

EXAMPLE = re.search(r"```python\n(# invoice_tools\.py\n.*?)```", (ROOT / "docs/tools.md").read_text(), re.DOTALL)[1]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts modules where Python finds them."""
    names = []

    def install(listed=True, **modules):
        for name, source in modules.items():
            (tmp_path / f"{name}.py").write_text(source)
        names.extend(modules)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(tool_settings, "custom_tools", ",".join(modules) if listed else "")
        custom_tools.cache_clear()

    yield install
    custom_tools.cache_clear()
    for name in names:
        sys.modules.pop(name, None)


def bound(definition, bench):
    return definition.bind(lambda: ToolContext(bench.workspace, {}, []))


async def test_the_example_in_the_docs_works(bench, install):
    install(invoice_tools=EXAMPLE)
    await bench.attach({"q1.csv": "customer,amount\nAda,10.10\nBo,5\nAda,0.20\n"})
    total = await bench.call("invoice_total", path="q1.csv", customer="Ada")
    nobody = await bench.call("invoice_total", path="q1.csv", customer="Cy")
    reminder = await bench.call("draft_reminder", customer="Ada", due="2027-02-01")
    assert (total.output, total.reads) == ('{"invoices":2,"total":"10.30"}', ["q1.csv"])
    assert (nobody.is_error, nobody.output) == (True, "Cy has no invoices in q1.csv.")
    assert list(reminder.writes) == ["reminders/Ada.txt"] and b"1 February 2027" in bench.content("reminders/Ada.txt")
    custom = {each.name: each.consequential for each in known_tools({}) if each.source == "custom"}
    assert custom == {"invoice_total": False, "draft_reminder": True}


def test_a_package_offers_tools_through_an_entry_point(tmp_path, install):
    package = tmp_path / "invoices-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: invoices\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[omaweb.tools]\ntotal = invoice_tools:invoice_total\n")
    install(listed=False, invoice_tools=EXAMPLE)
    assert list(custom_tools()) == ["invoice_total"]


def test_a_broken_or_clashing_module_is_logged_and_the_others_load(install, caplog):
    clash = "from teams.tools.definition import tool\n@tool\ndef bash():\n    'Not the real one.'"
    install(broken_tools="import no_such_module", clashing_tools=clash, invoice_tools=EXAMPLE)
    assert set(custom_tools()) == {"invoice_total", "draft_reminder"}
    assert "broken_tools" in caplog.text and "already a tool called bash" in caplog.text


async def test_arguments_arrive_as_their_types_and_an_exception_is_an_error_result(bench):
    @tool
    async def weekday(day: date, divisor: int = 1) -> float:
        """Which day of the week."""
        return day.isoweekday() / divisor

    call = bound(weekday, bench).call
    assert weekday.parameters["required"] == ["day"]
    assert (await call({"day": "2027-01-04"})).output == "1.0"
    assert (await call({"day": "soon"})).output.startswith("Invalid arguments: day:")
    assert (await call({"day": "2027-01-04", "divisor": 0})).output == "ZeroDivisionError: division by zero"


async def test_a_blocking_tool_leaves_the_loop_free_and_is_given_up_on(bench):
    released = threading.Event()

    @tool(timeout_s=0.2)
    def stuck() -> bool:
        """Waits."""
        return released.wait(60)

    result = await asyncio.wait_for(bound(stuck, bench).call({}), 30)
    released.set()
    assert result.is_error and "may still take effect" in result.output
