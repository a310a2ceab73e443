"""A run as one HTML file, made of the run page's own templates and scripts."""

import base64
import gzip
import hashlib
from collections.abc import Iterator
from pathlib import Path

import orjson
from django.conf import settings
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.html import format_html

from common.downloads import saved_as
from common.redaction import redact, redact_json
from runs.engine.request import RunSpec
from runs.models import Run
from runs.trace import Trace
from runs.trace_content import redacted_journal, without_content
from runs.viewer.inspector import render_inspector, render_message
from runs.viewer.panels import FAMILIES, PANELS, Panel
from runs.viewer.summary import summary_of
from runs.viewer.updates import whole_trace
from teams.llm.types import Message

STYLES = ["css/app.css", "css/graph.css", "css/viewer.css"]
SCRIPTS = [
    "vendor/dagre/dagre.min.js",
    *(f"js/graph-{name}.js" for name in ("order", "layout", "camera", "cards", "map")),
    "js/graph.js",
    *(
        f"js/viewer/{name}.js"
        for name in ("format", "trace", "axis", "waterfall-rows", "waterfall", "scrubber", "parts", "fragments", "page")
    ),
]


def attachment(content: str, content_type: str, name: str) -> HttpResponse:
    return HttpResponse(content, f"{content_type}; charset=utf-8", headers=saved_as(name))


class _Messages:
    """Each call's prompt repeats the conversation so far. The file holds a message once, and its number elsewhere."""

    def __init__(self) -> None:
        self.rendered: list[str] = []
        self._marks: dict[tuple[str, ...], str] = {}

    def mark(self, message: Message) -> str:
        key = tuple(map(str, message.values()))
        if key not in self._marks:
            self._marks[key] = format_html('<div data-message="{}"></div>', len(self.rendered))
            self.rendered.append(render_message(message))
        return self._marks[key]


def offline_viewer(run: Run, content: bool) -> HttpResponse:
    trace = _shareable_trace(run, content)
    run = _shareable_run(run, content)
    packed = gzip.compress(orjson.dumps(_fragments(run, trace, content)), compresslevel=6)
    style, script = _joined(STYLES), _joined(["js/app.js", *SCRIPTS, "js/viewer/offline.js"])
    context = {"run": run, "packed": base64.b64encode(packed).decode(), "style": style, "script": script}
    context |= {"style_hash": _hash(style), "script_hash": _hash(script)}
    return attachment(render_to_string("runs/viewer/offline.html", context), "text/html", f"run-{run.id}.html")


def _fragments(run: Run, trace: Trace, content: bool) -> dict[str, object]:
    """All that the run page could ask the server for."""
    page = summary_of(run, trace) | {"offline": True, "content": content, "trace_json": whole_trace(trace)}
    messages = _Messages()
    # A task's steps follow it, because they repeat its text and gzip looks only a little way back.
    spans = {
        span.id: render_inspector(run, trace, span, offline=True, show_message=messages.mark)
        for span in trace.root.walk()
    }
    return {
        "page": render_to_string("runs/viewer/viewer.html", page),
        "spans": spans,
        "messages": messages.rendered,
        "panels": dict(_panel_pages(run, trace)),
    }


def _panel_pages(run: Run, trace: Trace) -> Iterator[tuple[str, str]]:
    for name in PANELS:
        for family in FAMILIES if name == "events" else [""]:
            panel = Panel(name, run, trace, family)
            for number in panel.pages.page_range:
                yield f"{name}?family={family}&page={number}", panel.render(number, offline=True)


def _shareable_trace(run: Run, content: bool) -> Trace:
    events = redacted_journal(run.journal() if content else map(without_content, run.journal()))
    spec = run.spec
    goal = redact(spec.goal) if content and spec.goal else None
    shown = RunSpec(team=spec.team, team_version=spec.team_version, goal=goal, plan_only=spec.plan_only)
    return Trace.of(shown, events, run.created_at.timestamp() * 1000)


def _shareable_run(run: Run, content: bool) -> Run:
    """An unsaved stand-in, so that a template cannot reach what was not copied into it."""
    return Run(
        id=run.id,
        team_name=run.team_name,
        title=redact(run.title) if content else f"Run of {run.team_name}",
        metadata=redact_json(run.metadata) if content else {},
        created_at=run.created_at,
        parent_id=run.parent_id,
        relation=run.relation,
    )


def _joined(paths: list[str]) -> str:
    return "\n".join(Path(settings.STATICFILES_DIRS[0], path).read_text(encoding="utf-8") for path in paths)


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
