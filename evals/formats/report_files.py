"""A report as JSON, Markdown and JUnit. In each, what users and models wrote stays text."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from common.text import excerpt
from evals.comparison import Comparison
from evals.formats.report import Aggregate, Report, Verdict
from evals.formats.sets import as_text

ReportFormat = Literal["json", "markdown", "junit"]

MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
STATISTICS = ["Scored", "Errors", "Avg", "p50", "p95", "Min", "Max", "Pass rate"]


class Findings(NamedTuple):
    report: Report
    verdict: Verdict
    comparison: Comparison | None = None


class ReportFile(NamedTuple):
    filename: str
    content_type: str
    write: Callable[[Findings], str]


def as_markdown(findings: Findings) -> str:
    return "\n\n".join(_markdown_blocks(*findings)) + "\n"


def as_junit(findings: Findings) -> str:
    """One test for each record. If none of them is red, the reasons why the gate failed are added as tests."""
    report = findings.report
    suite = ElementTree.Element("testsuite", name=str(report.eval_set), time=_seconds(report.duration_ms))
    for record in report.records:
        name = f"{record.case_id}#r{record.repeat} · {record.scorer.name}"
        time = _seconds(record.usage.duration_ms if record.usage else None)
        test = ElementTree.SubElement(suite, "testcase", name=name, classname=report.eval_set.name, time=time)
        if record.is_error or record.passed is False or record.status == "skipped":
            problem = "error" if record.is_error else "skipped" if record.status == "skipped" else "failure"
            ElementTree.SubElement(test, problem, message=excerpt(record.explanation, 200)).text = record.explanation
    if suite.find("*/failure") is None and suite.find("*/error") is None:
        for failure in findings.verdict.failures:
            name = " · ".join(filter(None, ["gate", failure.kind, failure.scorer, failure.metric, failure.tag]))
            test = ElementTree.SubElement(suite, "testcase", name=name, classname=report.eval_set.name)
            ElementTree.SubElement(test, "failure", message=failure.message)
    for total, path in {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}.items():
        suite.set(total, str(len(suite.findall(path))))
    ElementTree.indent(suite)
    return NOT_XML.sub("\ufffd", ElementTree.tostring(suite, encoding="UTF-8", xml_declaration=True).decode()) + "\n"


REPORT_FILES: dict[ReportFormat, ReportFile] = {
    "json": ReportFile("report.json", "application/json", lambda findings: findings.report.model_dump_json()),
    "markdown": ReportFile("report.md", "text/markdown; charset=utf-8", as_markdown),
    "junit": ReportFile("report.junit.xml", "application/xml", as_junit),
}


def _markdown_blocks(report: Report, verdict: Verdict, comparison: Comparison | None) -> Iterator[str]:
    yield f"# Eval report: {_text(report.eval_set.name)}@{_text(report.eval_set.version)}"
    yield f"**The gate {'passed' if verdict.passed else 'failed'}.**"
    yield from _list("Failures", (failure.message for failure in verdict.failures))
    started = datetime.fromtimestamp(report.started_at_unix_ms / 1000, UTC).isoformat(timespec="seconds")
    facts = {"Id": report.eval_run_id, "Started": started, "Duration": f"{_seconds(report.duration_ms)} s"}
    yield from _facts("Eval", {**facts, "Cases": report.case_count, "Repeats": report.repeats})
    yield from _facts("Metadata", report.metadata)
    yield from _list("Warnings", [*(report.warnings or ()), *verdict.warnings])
    yield from _table("Scorers", ["Scorer", *STATISTICS], ([a.scorer.name, *_figures(a)] for a in report.aggregates))
    tagged = (
        [a.scorer.name, tag, *_figures(each)] for a in report.aggregates for tag, each in (a.by_tag or {}).items()
    )
    yield from _table("Tags", ["Scorer", "Tag", *STATISTICS], tagged)
    if comparison:
        columns = ["Scorer", "Cases", "Before", "After", "Change", "95% from", "95% to", "Better", "Worse"]
        yield from _table("Against the baseline", columns, (dict(each).values() for each in comparison.scorers))
        fell = (dict(change).values() for change in comparison.changes if change.after < change.before)
        yield from _table("Cases that fell", ["Case", "Scorer", "Before", "After"], fell)
    failed = [record for record in report.records if record.is_error or record.passed is False]
    rows = ([r.case_id, r.repeat, r.scorer.name, r.status, excerpt(r.explanation, 200)] for r in failed)
    yield from _table("Failed samples", ["Case", "Repeat", "Scorer", "Status", "Reason"], rows)
    totals = report.totals
    yield from _facts(
        "Totals",
        {
            "Target errors": totals.target_errors,
            "Tokens": sum((totals.tokens or {}).values()),
            "Dollars": totals.costs[0].amount if totals.costs else "unknown",
            "Judges' tokens": totals.judge_tokens or 0,
            "Judges' dollars": totals.judge_costs[0].amount if totals.judge_costs else "unknown",
        },
    )


def _figures(each: Aggregate) -> list[object]:
    return [each.scored_count, each.error_count, each.avg, each.p50, each.p95, each.min, each.max, each.pass_rate]


def _facts(title: str, facts: dict[str, object]) -> Iterator[str]:
    return _table(title, ["Name", "Value"], facts.items())


def _list(title: str, lines: Iterable[str]) -> Iterator[str]:
    if items := "\n".join(f"- {_text(line)}" for line in lines):
        yield f"## {title}\n\n{items}"


def _table(title: str, columns: list[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    if body := [list(map(_text, row)) for row in rows]:
        lines = (f"| {' | '.join(cells)} |" for cells in [columns, ["---"] * len(columns), *body])
        yield f"## {title}\n\n" + "\n".join(lines)


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:z.6f}".rstrip("0").removesuffix(".")
    return "—" if value is None else MARKUP.sub(r"\\\g<0>", " ".join(as_text(value).split()))


def _seconds(milliseconds: float | None) -> str:
    return f"{(milliseconds or 0) / 1000:.3f}"
