import re
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from django import forms
from django.template import Context, Template
from django.template.loader import render_to_string
from django.test import RequestFactory
from django.utils import timezone

from common.templatetags import ui

TEMPLATES = Path(__file__).resolve().parents[2] / "templates"


def render(source: str, **context: object) -> str:
    return Template(source).render(Context(context))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "—"),
        (0, "0 ms"),
        (999.6, "1 s"),
        (1234, "1.2 s"),
        (59_700, "1 min"),
        (184_000, "3 min 4 s"),
        (timedelta(days=2, seconds=5), "2 d"),
    ],
)
def test_duration(value: float | timedelta | None, text: str) -> None:
    assert ui.duration(value) == text


@pytest.mark.parametrize(("value", "text"), [(0, "0"), (999, "999"), (12_345, "12.3k"), (999_999, "1M"), (None, "—")])
def test_tokens(value: int | None, text: str) -> None:
    assert ui.tokens(value) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "unknown"),
        ("", "unknown"),
        (0, "$0.00"),
        (0.00001, "<$0.0001"),
        (Decimal("0.0042"), "$0.0042"),
        (0.05, "$0.05"),
        (-1234.5, "-$1,234.50"),
    ],
)
def test_only_a_zero_cost_reads_as_free(value: float | Decimal | str | None, text: str) -> None:
    assert ui.dollars(value) == text


def test_ago_reads_both_ways() -> None:
    now = timezone.now()
    assert ">5 min ago</time>" in ui.ago(now - timedelta(minutes=5))
    assert ">in 2 h</time>" in ui.ago((now + timedelta(hours=2, minutes=1)).isoformat())


def test_markdown_shows_html_as_text_and_loads_nothing() -> None:
    html = ui.markdown("<script>x</script> ![chart](https://example.com/a.png) [go](javascript:x)")
    assert "&lt;script&gt;x" in html
    assert ">Image: chart</a>" in html
    assert "<img" not in html
    assert 'href="javascript' not in html


def test_markdown_aligns_tables_without_inline_styles() -> None:
    assert '<td align="right">1</td>' in ui.markdown("|n|\n|-:|\n|1|")


def test_json_and_unknown_statuses_are_escaped() -> None:
    assert "<b>" not in render("{{ value|pretty_json }}{% status value %}", value="<b>")


def test_diff_numbers_lines_and_folds_the_unchanged() -> None:
    before = "\n".join(f"line {n}" for n in range(1, 21))
    after = before.replace("line 10", "<new>\nextra")
    lines = ui.diff(before, after)["lines"]
    assert [line.text for line in lines if line.kind == "gap"] == ["6 unchanged lines", "7 unchanged lines"]
    assert ui.DiffLine("same", "line 11", 11, 12) in lines
    assert "<ins>&lt;new&gt;</ins>" in render("{% diff a b %}", a=before, b=after)
    assert "No changes" in render("{% diff a a %}", a={"n": 1})


def test_every_icon_in_use_is_vendored() -> None:
    names = {look.icon for look in ui.STATUSES.values()}
    for path in TEMPLATES.rglob("*.html"):
        names.update(re.findall(r'(?:{% icon | icon=)"([\w-]+)"', path.read_text(encoding="utf-8")))
    for name in names:
        assert "/></svg>" in ui.icon(name)
    with pytest.raises(ValueError, match="no icon named"):
        ui.icon("../../favicon")


@pytest.mark.parametrize(("href", "marked"), [("/runs", True), ("/", False), ("/run", False)])
def test_current_marks_the_enclosing_section(href: str, marked: bool) -> None:
    assert bool(render("{% current href %}", href=href, request=RequestFactory().get("/runs/7"))) is marked


def test_fields_are_described_by_their_help_and_errors() -> None:
    class AgentForm(forms.Form):
        name = forms.CharField(help_text="Shown to <others>.")
        ask = forms.BooleanField(help_text="A reviewer decides.")
        tools = forms.MultipleChoiceField(choices=[("a", "A")], widget=forms.CheckboxSelectMultiple, help_text="Any.")

    html = str(AgentForm({}))
    described = " ".join(re.findall(r'aria-describedby="([^"]+)"', html)).split()
    assert len(described) == 6
    assert all(f' id="{name}"' in html for name in described)
    assert "<legend>Tools</legend>" in html
    assert "&lt;others&gt;" in html


@pytest.mark.parametrize("name", ["403.html", "403_csrf.html", "404.html", "operations/outage.html"])
def test_error_pages_need_no_request(name: str) -> None:
    assert "data-error-page" in render_to_string(name)
