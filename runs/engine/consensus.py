"""Judges examine an answer in turn, until enough of them accept it."""

from collections.abc import Callable
from dataclasses import replace

from runs.engine import events as e
from runs.engine import prompts
from runs.engine.conversation import UNUSABLE_REPLY, Answer, Conversation
from runs.engine.outcomes import Failed
from runs.engine.run import ActiveRun
from runs.engine.schemas import object_of
from runs.engine.seat import Seat
from runs.engine.structured import UnreadableReply, read_json_reply
from teams.policies import Judge, Verify
from teams.spec import AgentSpec

VERDICT = {"title": "verdict", **object_of(accept={"type": "boolean"}, critique={"type": "string"})}
UNREADABLE = "The verdict could not be read, which counts as dissent."


async def verified_answer(
    author: Seat, question: str, verify: Verify | None, converse: Callable[[Seat], Conversation] = Conversation
) -> Answer:
    async with converse(author) as conversation:
        answer = await conversation.answer(question)
    for number in range(1, verify.max_rounds + 1) if verify else ():
        assert verify
        critiques = await _dissent(author, verify, number, prompts.judging(question, answer.text))
        if critiques is None:
            break
        objection = f"The judges did not accept the answer: {' '.join(critiques)}"
        if verify.on_dissent == "keep":
            author.run.warn(f"{author.key}/dissent", "CONSENSUS_DISSENT", objection, author.task_id)
            break
        if verify.on_dissent == "reject" or number == verify.max_rounds:
            raise Failed("CONSENSUS_REJECTED", objection)
        async with converse(replace(author, key=f"{author.key}/revision/{number}")) as conversation:
            answer = await conversation.answer(prompts.revision(question, answer.text, critiques))
    return answer


async def _dissent(author: Seat, verify: Verify, number: int, prompt: str) -> list[str] | None:
    """The objections, or None once a quorum accepts."""
    run, accepted, critiques = author.run, 0, []
    for index, named in enumerate(verify.judges):
        seat = Seat(run, f"{author.key}/round/{number}/judge/{index}", _judge(run, named, index), "judge", author.task)
        verdict = run.journal.find(e.VerdictGiven, seat.key)
        if verdict is None:
            lens = f"Examine the answer for one thing: {prompts.LENSES[index % len(prompts.LENSES)]}."
            stance = prompts.SCEPTIC if verify.mode == "refute" else lens
            system = prompts.sections(seat.agent.system_prompt, stance, verify.judge_prompt, prompts.VERDICT_FORMAT)
            accept, critique = await _examine(Conversation(seat, system), prompt)
            verdict = e.VerdictGiven(
                key=seat.key, task=seat.task_id, judge=seat.agent.name, round=number, accept=accept, critique=critique
            )
            run.journal.append(verdict)
        accepted += verdict.accept
        if accepted >= verify.needed:
            return None
        if not verdict.accept:
            critiques.append(f"{verdict.judge}: {verdict.critique}")
    return critiques


async def _examine(conversation: Conversation, prompt: str) -> tuple[bool, str]:
    try:
        async with conversation:
            text = await conversation.say(prompt, VERDICT)
        verdict = read_json_reply(text, repair=True, wanted=_is_a_verdict)
    except UnreadableReply:
        return False, UNREADABLE
    except Failed as failed:
        if failed.failure.code not in UNUSABLE_REPLY:
            raise
        return False, UNREADABLE
    return verdict["accept"], str(verdict.get("critique") or "")


def _is_a_verdict(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("accept"), bool)


def _judge(run: ActiveRun, named: str | Judge, index: int) -> AgentSpec:
    """A judge only reads, so an agent that serves as one leaves its tools behind."""
    if isinstance(named, str):
        agent = run.team.agent(named)
        assert agent
        return agent.model_copy(update={"tools": [], "tool_preset": None, "output_schema": None})
    coordinator = run.roster.coordinator
    return AgentSpec(
        name=named.name or f"judge {index + 1}",
        provider=named.provider or coordinator.provider,
        model=named.model or coordinator.model,
        system_prompt=named.system_prompt,
        tools=[],
    )
