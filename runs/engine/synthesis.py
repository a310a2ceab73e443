"""A run's answer: the coordinator's for a team goal, and otherwise that of its final tasks."""

from functools import partial

from runs.engine import prompts
from runs.engine.consensus import verified_answer
from runs.engine.conversation import Answer, Conversation
from runs.engine.run import ActiveRun
from runs.engine.seat import Seat
from runs.engine.state import RunState


async def synthesise(run: ActiveRun) -> Answer | None:
    state = run.state
    tasks = [task for task in state.tasks.values() if not task.superseded]
    if not state.synthesises:
        return final_results(state)
    assert state.plan
    system = prompts.coordinator_prompt(run.roster, prompts.SYNTHESIS, with_roster=False)
    results = prompts.results(run.spec, tasks, edited=state.plan.source == "reviewer")
    seat = Seat(run, "synthesis", run.roster.coordinator, "synthesis")
    return await verified_answer(seat, results, run.settings.verify, partial(Conversation, system_prompt=system))


def final_results(state: RunState) -> Answer | None:
    final = [task for task in state.tasks.values() if task.status == "completed" and not task.dependents]
    if not final:
        return None
    text = "\n\n---\n\n".join(task.output or "" for task in final)
    return Answer(text, final[0].structured if len(final) == 1 else None)
