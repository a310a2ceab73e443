"""What stands above the graph: the goal, the actions that apply, notices and the answer."""

from django.db.models import Q, QuerySet

from runs.engine.events import AgentStarted, Warned
from runs.engine.request import RunSpec
from runs.models import Run
from runs.receipt import receipt_of
from runs.trace import Trace
from runs.viewer.inspector import KINDS, Context, Shown, cause_of, failures, streams_under
from teams.models import Team

MOST_WARNINGS = 3
# The final tasks of a large run add up to megabytes, which take seconds to render.
ANSWER_CHARS_AT_FIRST = 30_000


def summary_of(run: Run, trace: Trace) -> Context:
    state = trace.state
    failed = failures(trace)
    warnings = [event for event in trace.events if isinstance(event, Warned)]
    writers = [
        span for span in trace.root.children if (started := span.last(AgentStarted)) and started.purpose == "synthesis"
    ]
    answer = (state.finished and state.finished.output) or ""
    return {
        "run": run,
        "root": trace.root,
        "spec": trace.spec,
        "state": state,
        "kinds": KINDS,
        "warnings": warnings[:MOST_WARNINGS],
        "more_warnings": warnings[MOST_WARNINGS:],
        "first_failure": Shown(failed[0]) if failed else cause_of(trace, trace.root),
        "answer_streams": streams_under(writers[-1]) if writers else [],
        "answer_start": answer[:ANSWER_CHARS_AT_FIRST] if len(answer) > ANSWER_CHARS_AT_FIRST else "",
        "can_retry": state.finished and state.finished.status != "ok",
        "governance": receipt_of(run.id, trace) if state.finished and _is_governed(trace.spec) else None,
    }


def _is_governed(spec: RunSpec) -> bool:
    return spec.team.orchestrator.governance_intent == "required" and not spec.plan_only


def newer_version_of(spec: RunSpec) -> int | None:
    """The saved team's version, if it has changed since the run started."""
    if not spec.team_version:
        return None
    newer = Team.objects.filter(name=spec.team.name, version__gt=spec.team_version)
    return newer.values_list("version", flat=True).first()


def family_of(run: Run) -> QuerySet[Run]:
    """A run with its forks, replays and follow-ups, oldest first."""
    root_id = run.root_id or run.id
    # SQLite uses the partial index on root_id only if the query repeats its condition.
    return Run.objects.filter(Q(id=root_id) | Q(root_id=root_id) & ~Q(root_id="")).defer("output").order_by("id")
