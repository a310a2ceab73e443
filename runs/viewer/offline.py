"""A run as one HTML file, made of the run page's own templates and scripts."""

import base64
import hashlib
from pathlib import Path

from django.conf import settings
from django.http import HttpResponse
from django.template.loader import render_to_string

from common.downloads import saved_as
from common.redaction import redact, redact_json
from runs.engine.request import RunSpec
from runs.models import Run
from runs.trace import Trace
from runs.trace_content import redacted_journal, without_content
from runs.viewer.inspector import render_inspector
from runs.viewer.panels import PANELS, render_panel
from runs.viewer.summary import summary_of
from runs.viewer.updates import update_after

STYLES = ["css/app.css", "css/graph.css", "css/viewer.css"]
SCRIPTS = [
    "vendor/dagre/dagre.min.js",
    *(f"js/{name}.js" for name in ("graph-layout", "graph-camera", "graph-cards", "graph")),
    *(
        f"js/viewer/{name}.js"
        for name in ("format", "trace", "axis", "waterfall-rows", "waterfall", "scrubber", "fragments", "page")
    ),
]


def attachment(content: str, content_type: str, name: str) -> HttpResponse:
    return HttpResponse(content, f"{content_type}; charset=utf-8", headers=saved_as(name))


def offline_viewer(run: Run, content: bool) -> HttpResponse:
    trace = _shareable_trace(run, content)
    run = _shareable_run(run, content)
    parts = {
        "spans": {span.id: render_inspector(run, trace, span, offline=True) for span in trace.spans.values()},
        "panels": {name: render_panel(name, run, trace, {"offline": True}) for name in PANELS},
    }
    update = update_after(trace, -1) | {"now": None}
    style, script = _joined(STYLES), _joined(["js/app.js", *SCRIPTS, "js/viewer/offline.js"])
    context = summary_of(run, trace) | {"offline": True, "content": content, "update": update, "parts": parts}
    context |= {"style": style, "script": script, "style_hash": _hash(style), "script_hash": _hash(script)}
    return attachment(render_to_string("runs/viewer/offline.html", context), "text/html", f"run-{run.id}.html")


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
