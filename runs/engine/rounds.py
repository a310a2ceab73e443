"""Round-by-round execution, with an approval between rounds."""

from common.text import excerpt
from runs.engine import events as e
from runs.engine.approvals import RoundContent, TaskOutcome
from runs.engine.outcomes import Failed
from runs.engine.review import Question, approve_or_stop
from runs.engine.run import ActiveRun

EXCERPT_CHARS = 500


def start_next_round(run: ActiveRun) -> bool:
    """Whether there is one. Call it once the current round's tasks have all ended."""
    state = run.state
    ready = [task.spec for task in state.tasks.values() if task.status == "pending"]
    if not ready or state.stop:
        return False
    number = len(state.rounds) + 1
    # A fork's first round follows the work that it reuses.
    before = [state.tasks[each] for each in state.rounds[-1].tasks] if state.rounds else state.tasks.values()
    ended = [task for task in before if task.ended]
    if state.rounds or ended:
        finished = [
            TaskOutcome(
                id=task.id,
                title=task.spec.title,
                status=task.status,
                excerpt=excerpt(task.error.message if task.error else task.output or "", EXCERPT_CHARS),
            )
            for task in ended
        ]
        content = RoundContent(round=number, finished=finished, next=ready)
        try:
            approve_or_stop(run, Question(f"round/{number}/approval", "round"), content)
        except Failed:
            return False
    run.journal.append(e.RoundStarted(key=f"round/{number}", tasks=[task.id for task in ready]))
    return True
