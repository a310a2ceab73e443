"""The tabs beside the graph: events, shared memory, approvals and the receipt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.template.loader import render_to_string

from runs.engine import events as ev
from runs.engine.state import result_key
from runs.models import Run
from runs.receipt import receipt_of
from runs.trace import Trace
from runs.viewer.inspector import Context, Shown
from runs.viewer.wording import as_text, gist_of

Query = Mapping[str, Any]

ROWS_PER_PAGE = 200
FAMILIES = ("run", "plan", "task", "agent", "model", "tool", "approval")


def _page(rows: Sequence[Any], query: Query) -> Page[Any]:
    """The offline file cannot fetch another page, so it holds them all."""
    return Paginator(rows, len(rows) + 1 if query.get("offline") else ROWS_PER_PAGE).get_page(query.get("page"))


def _events(run: Run, trace: Trace, query: Query) -> Context:
    family = query.get("family", "")
    page = _page([event for event in trace.events if event.type.startswith(family)], query)
    rows = [
        (
            event,
            trace.times[event.seq - 1] - (trace.root.start or 0),
            Shown(trace.owners[event.seq - 1]),
            gist_of(event),
        )
        for event in page
    ]
    return {"page": page, "rows": rows, "family": family, "families": FAMILIES}


def _memory_writes(trace: Trace) -> Iterator[Context]:
    for event, owner in zip(trace.events, trace.owners, strict=True):
        written: dict[str, Any] = {}
        if isinstance(event, ev.ToolFinished):
            written = event.memory
        elif isinstance(event, ev.TaskFinished) and event.status == "completed":
            written = {result_key(owner.phases[-1].agent, owner.key): event.output}
        for key, value in written.items():
            yield {"seq": event.seq, "by": Shown(owner), "key": key, "value": as_text(value)}


def _memory(run: Run, trace: Trace, query: Query) -> Context:
    sent = [event for event in trace.events if isinstance(event, ev.ToolFinished) and event.message]
    return {"page": _page(list(_memory_writes(trace)), query), "sent": sent}


def _approvals(run: Run, trace: Trace, query: Query) -> Context:
    return {"page": _page([Shown(span) for span in trace.of_kind("approval")], query)}


def _receipt(run: Run, trace: Trace, query: Query) -> Context:
    return {"receipt": receipt_of(run.id, trace)}


PANELS: dict[str, Callable[[Run, Trace, Query], Context]] = {
    "events": _events,
    "memory": _memory,
    "approvals": _approvals,
    "receipt": _receipt,
}


def render_panel(name: str, run: Run, trace: Trace, query: Query) -> str:
    context = {"run": run, "name": name, "offline": query.get("offline"), **PANELS[name](run, trace, query)}
    if (page := context.get("page")) is not None:
        context["page_numbers"] = page.paginator.get_elided_page_range(page.number, on_each_side=2, on_ends=1)
    return render_to_string(f"runs/viewer/panels/{name}.html", context)
