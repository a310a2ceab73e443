"""How spans and events read on a page."""

from common.templatetags.ui import duration, pretty_json
from common.text import excerpt
from runs.engine import events as ev
from runs.engine.state import DEPENDENCY_FAILED, TaskState
from runs.trace import Span

VERDICT_WORDS = {True: "accepts", False: "dissents"}
NOTE_LENGTH = 80

PURPOSES = {
    "profile": "profiles the goal",
    "coordinator": "plans",
    "replan": "revises the plan",
    "synthesis": "writes the answer",
    "delegated": "delegated",
}
STOPPED_BY = {"SUPERSEDED": "Superseded", "PLAN_ONLY": "Planned"}
FLAGS = {
    "consequential-no-independence": "Agents here can change things, and no role is required to check their work.",
    "governance-overridden": "The run's own agent or mode took the place of the team's required roles.",
    "review-skipped-due-to-budget": "The preferred roles were left out to stay within the budget.",
}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else pretty_json(value)


def status_of(span: Span) -> str:
    """A task that never ran because of another did not itself fail."""
    if span.kind == "task" and span.error and span.error.code == DEPENDENCY_FAILED:
        return "not_run"
    return span.status


def name_of(span: Span) -> str:
    return span.name.capitalize() if span.kind == "approval" else span.name


def word_of(task: Span) -> str | None:
    """What a task's node says in place of its status, where there is something more exact."""
    if task.reused:
        return "Reused"
    if task.status == "completed" and task.start is None:
        return "Replaced"
    if task.error and status_of(task) == "failed":
        return f"Failed: {task.error.code.replace('_', ' ').lower()}"
    return STOPPED_BY.get(task.error.code) if task.error else None


def node_of(task: TaskState, status: str, word: str | None, assignee: str | None = None) -> dict[str, object]:
    """A task as runs/graph.html reads it."""
    shape: dict[str, object] = {"id": task.id, "title": task.spec.title, "depends_on": task.spec.depends_on}
    return shape | {"assignee": assignee or task.assignee, "status": status, "word": word}


def note_of(span: Span) -> str | None:
    """A few words that tell a step from its siblings."""
    match span.events[0] if span.events else None:
        case ev.AgentStarted(purpose="judge"):
            return _judge_note(span)
        case ev.AgentStarted(purpose=purpose):
            return PURPOSES.get(purpose)
        case ev.ModelStarted():
            return _model_note(span)
        case ev.ApprovalRequested(content={"tool": str(tool)}):
            return excerpt(tool, NOTE_LENGTH)
        case ev.ToolStarted(external=True):
            return "external agent"
        case ev.ToolStarted(arguments=dict(arguments)):
            return next((excerpt(each, NOTE_LENGTH) for each in arguments.values() if isinstance(each, str)), None)
    return None


def note_is_outcome(span: Span) -> bool:
    """Whether its note tells how it ended, which an earlier moment must not show."""
    return bool(span.end_seq) and (span.kind == "model" or note_of(span) in VERDICT_WORDS.values())


def _judge_note(judge: Span) -> str:
    verdicts = judge.parent.each(ev.VerdictGiven) if judge.parent else ()
    return next((_verdict_word(verdict) for verdict in verdicts if verdict.key == judge.key), "judges")


def _verdict_word(verdict: ev.VerdictGiven) -> str:
    return VERDICT_WORDS[verdict.accept]


def _model_note(call: Span) -> str | None:
    finished = call.last(ev.ModelFinished)
    if call.error:
        return call.error.code.replace("_", " ").lower()
    if finished and finished.reply and finished.reply.tool_calls:
        return excerpt(
            "calls " + ", ".join(dict.fromkeys(each.name for each in finished.reply.tool_calls)), NOTE_LENGTH
        )
    return None


def gist_of(event: ev.Event) -> str:
    match event:
        case ev.RunRouted():
            return f"{event.mode}: {' '.join(event.reasons)}"
        case ev.Warned():
            return event.message
        case ev.PlanMade():
            return f"{len(event.tasks):,} tasks, source: {event.source}"
        case ev.PlanRevised():
            return event.patch.reason
        case ev.TaskAssigned():
            return f"{event.agent}: {event.reason}"
        case ev.TaskRetried():
            return f"Again in {duration(event.delay_ms)}: {event.error.message}"
        case ev.VerdictGiven():
            return f"{event.judge} {_verdict_word(event)}"
        case ev.ApprovalDecided():
            return f"{event.decision} {', '.join(event.reviewers)}"
    error = getattr(event, "error", None)
    return error.message if error else getattr(event, "status", "")
