"""The tabs beside the graph: events, shared memory, approvals and the receipt."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.template.loader import render_to_string

from common.text import excerpt
from runs.engine import events as ev
from runs.engine.state import result_key
from runs.models import Run
from runs.receipt import receipt_of
from runs.trace import Trace
from runs.viewer.inspector import Context, Shown, items
from runs.viewer.wording import as_text, gist_of

ROWS_PER_PAGE = 200
GIST_LENGTH = 200
FAMILIES = ("", "run", "plan", "task", "agent", "model", "tool", "approval", "error")


def _is_of(family: str, event: ev.Event) -> bool:
    if family != "error":
        return event.type.startswith(family)
    return bool(vars(event).get("error")) or (isinstance(event, ev.ToolFinished) and event.result.is_error)


def _memory(trace: Trace) -> Iterator[tuple[int, str, str, str]]:
    for event, owner in zip(trace.events, trace.owners, strict=True):
        written: dict[str, Any] = {}
        if isinstance(event, ev.ToolFinished):
            written = event.memory
        elif isinstance(event, ev.TaskFinished) and event.status == "completed":
            written = {result_key(owner.phases[-1].agent, owner.key): event.output}
        for key, value in written.items():
            yield event.seq, owner.id, key, as_text(value)


# A tab's rows, given the family of events that the reader chose.
PANELS: dict[str, Callable[[Trace, str], Sequence[Any]]] = {
    "events": lambda trace, family: [event for event in trace.events if _is_of(family, event)],
    "memory": lambda trace, _: list(_memory(trace)),
    "approvals": lambda trace, _: [Shown(span) for span in trace.of_kind("approval")],
    "receipt": lambda *_: [],
}


class Panel:
    def __init__(self, name: str, run: Run, trace: Trace, family: str = "") -> None:
        self.name, self.run, self.trace, self.family = name, run, trace, family
        self.pages = Paginator(PANELS[name](trace, family), ROWS_PER_PAGE)

    def render(self, number: int | str | None, offline: bool = False) -> str:
        page = self.pages.get_page(number)
        context = {"run": self.run, "name": self.name, "family": self.family, "offline": offline, "page": page}
        context["page_numbers"] = self.pages.get_elided_page_range(page.number, on_each_side=2, on_ends=1)
        return render_to_string(f"runs/viewer/panels/{self.name}.html", context | self._details(page))

    def _details(self, page: Page[Any]) -> Context:
        trace = self.trace
        match self.name:
            case "events":
                cells = [
                    (each.seq, trace.owners[each.seq - 1].id, excerpt(gist_of(each), GIST_LENGTH)) for each in page
                ]
                return {"rows": items(cells), "families": FAMILIES}
            case "memory":
                events = trace.events if page.number == 1 else []
                sent = [each for each in events if isinstance(each, ev.ToolFinished) and each.message]
                return {"rows": items(list(page)), "sent": sent}
            case "receipt":
                return {"receipt": receipt_of(self.run.id, trace)}
        return {}
