"""Two runs side by side. Tasks pair up by title, and the coordinator's conversations by their place in the run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from common.errors import NotFound
from common.templatetags.ui import dollars, duration, tokens
from runs.engine import events as ev
from runs.engine.state import Spend
from runs.models import Run
from runs.start import get_run
from runs.trace import Span, Trace
from runs.viewer import wording
from runs.viewer.summary import ANSWER_CHARS_AT_FIRST, family_of
from runs.viewer.traces import follower_of

PAIRS_PER_PAGE = 100
RECENT_RUNS = 15


@dataclass(frozen=True)
class Part:
    """A task, or a conversation outside any task, in one of the runs."""

    span_id: str
    name: str
    status: str
    word: str | None
    agent: str | None
    models: str
    duration_ms: float | None
    spend: Spend
    prompt: str
    output: str


class Side(NamedTuple):
    run: Run
    nodes: list[dict[str, object]]
    parts: dict[str, Part]
    duration_ms: float | None
    spend: Spend
    calls: int

    @property
    def answer(self) -> str:
        return (self.run.output or "")[:ANSWER_CHARS_AT_FIRST]


class Pair(NamedTuple):
    key: str
    first: Part | None
    second: Part | None

    @property
    def parts(self) -> tuple[Part | None, Part | None]:
        return self.first, self.second

    @property
    def name(self) -> str:
        return next(part.name for part in self.parts if part)

    @property
    def differences(self) -> list[str]:
        if not (self.first and self.second):
            return [f"only in {'A' if self.first else 'B'}"]
        compared = {"status": "status", "agent": "agent", "models": "model", "prompt": "prompt", "output": "output"}
        return [word for field, word in compared.items() if getattr(self.first, field) != getattr(self.second, field)]


def choose(request: HttpRequest, run_id: str) -> HttpResponse:
    run = get_run(run_id)
    typed = request.GET.get("with", "").strip()
    # An address holds the id, so a pasted link works too.
    other_id = typed.partition("?")[0].rstrip("/").rpartition("/")[2]
    if other_id and Run.objects.filter(id=other_id).exists():
        return redirect(f"/runs/{run.id}/compare/{other_id}")
    related = family_of(run).exclude(id=run.id)
    recent = Run.objects.filter(team_name=run.team_name).exclude(id__in=family_of(run).values("id")).defer("output")
    context = {"run": run, "typed": typed, "others": [*related, *recent.order_by("-id")[:RECENT_RUNS]]}
    return render(request, "runs/viewer/compare_choose.html", context)


def compare(request: HttpRequest, run_id: str, other_id: str) -> HttpResponse:
    first, second = _side(run_id), _side(other_id)
    pairs = [Pair(key, first.parts.get(key), second.parts.get(key)) for key in first.parts | second.parts]
    different = [pair for pair in pairs if pair.differences]
    listed = different if "different" in request.GET else pairs
    context = {"a": first, "b": second, "sides": {"A": first, "B": second}, "figures": _figures(first, second)}
    chosen = f"task {request.GET.get('task', '').casefold()}"
    chosen_page = next((index // PAIRS_PER_PAGE + 1 for index, pair in enumerate(listed) if pair.key == chosen), 1)
    page = Paginator(listed, PAIRS_PER_PAGE).get_page(request.GET.get("page", chosen_page))
    listing = {"page": page, "chosen": chosen, "all": len(pairs), "different": len(different)}
    return render(request, "runs/viewer/compare.html", context | listing)


def compare_part(request: HttpRequest, run_id: str, other_id: str) -> HttpResponse:
    key = request.GET.get("part", "")
    first, second = _side(run_id), _side(other_id)
    if key not in first.parts | second.parts:
        raise NotFound("Neither run has this task.")
    pair = Pair(key, first.parts.get(key), second.parts.get(key))
    columns = zip("AB", (first, second), pair.parts, strict=True)
    return render(request, "runs/viewer/compare_part.html", {"pair": pair, "columns": columns})


def _figures(first: Side, second: Side) -> list[dict[str, Any]]:
    measures: list[tuple[str, Callable[[Any], str], float | None, float | None]] = [
        ("Time", duration, first.duration_ms, second.duration_ms),
        ("Tokens", tokens, first.spend.tokens, second.spend.tokens),
        ("Cost", dollars, first.spend.cost, second.spend.cost),
        ("Model calls", str, first.calls, second.calls),
    ]
    return [
        {"label": label, "first": worded(a), "second": worded(b), "change": _percent_change(a, b)}
        for label, worded, a, b in measures
    ]


def _percent_change(before: float | None, after: float | None) -> int | None:
    return round((after - before) / before * 100) if before and after is not None else None


def _side(run_id: str) -> Side:
    run = get_run(run_id)
    with follower_of(run).reading() as trace:
        spans = [span for span in trace.root.children if span.kind in ("agent", "task") and span.status != "removed"]
        parts = {f"{span.kind} {span.name.casefold() if span.task else span.key}": _part(trace, span) for span in spans}
        nodes = [
            wording.node_of(trace.state.tasks[key], wording.status_of(span), wording.word_of(span))
            for key, span in trace.tasks.items()
        ]
        calls = sum(not span.reused for span in trace.of_kind("model"))
        return Side(run, nodes, parts, trace.root.duration_ms, trace.root.spend(), calls)


def _part(trace: Trace, span: Span) -> Part:
    calls = [each for each in span.walk() if each.kind == "model"]
    return Part(
        span_id=span.id,
        name=span.name if span.task else f"{span.name.capitalize()} {wording.note_of(span) or ''}",
        status=wording.status_of(span),
        word="Reused" if span.reused else None,
        agent=span.phases[-1].agent if span.task else None,
        models=", ".join(dict.fromkeys(call.name for call in calls)),
        duration_ms=None if span.reused else span.duration_ms,
        spend=span.spend(),
        prompt=_prompt(trace, span),
        output=span.error.message if span.error else _output(trace, span, calls),
    )


def _prompt(trace: Trace, span: Span) -> str:
    """What the first model call, or the external agent, was told."""
    for step in span.walk():
        if step.kind == "model":
            return "\n\n".join(f"[{each['role']}]\n{each.get('content') or ''}" for each in trace.prompt_of(step))
        if started := step.last(ev.ToolStarted):
            return "\n".join(map(str, started.arguments.values()))
    return ""


def _output(trace: Trace, span: Span, calls: list[Span]) -> str:
    if span.task:
        return trace.state.tasks[span.task].output or ""
    finished = calls[-1].last(ev.ModelFinished) if calls else None
    return finished.reply.text if finished and finished.reply else ""
