"""The demo provider: scripted replies, streamed at a pace that can be watched. It calls no model."""

import asyncio
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from common.text import excerpt
from teams.llm.assembler import Assembler
from teams.llm.examples import example_of
from teams.llm.types import ModelRequest
from teams.policies import EgressPolicy

PIECE_CHARS = 12
PIECE_DELAY_S = 0.09
LONGEST_REPLY_S = 2.5
NOTICE = "*Scripted by the demo provider: no model wrote this.*"
NEXT_STEP = "For a real answer, add a provider under [Settings](/settings/providers) and pick it in your team."

_GOAL = re.compile(r"^(?:## (?:Goal|The goal that this task is part of)\n|The goal: )(.+?)(?:\n\n|\Z)", re.M | re.S)
_TASK = re.compile(r"# Task: (.+)")
_RESULT = re.compile(r"^## (.+?)(?: \(([^()\n]+)\)|: (FAILED|SKIPPED))$", re.M)


class Step(NamedTuple):
    """`agent` is a place in the team's roster, and `points` is what a model would have written about."""

    title: str
    job: str
    agent: int
    after: tuple[int, ...]
    points: tuple[str, ...]


STEPS = (
    Step(
        "Gather the facts",
        "Establish what is known, with a source for each finding.",
        0,
        (),
        ("What is already settled, and who says so", "The figures that matter most, with their dates"),
    ),
    Step(
        "List the options",
        "Find the realistic ways to go about it, and what each would take.",
        0,
        (),
        ("The simplest option, and where it falls short", "The most thorough one, and its cost", "A middle way"),
    ),
    Step(
        "Look for risks",
        "Find what could go wrong, most serious first.",
        2,
        (),
        (
            "The assumption that everything else rests on, and how to test it early",
            "What would be hard to undo later, and who would have to agree to it",
            "Costs that only appear once the work has grown",
            "The strongest argument for doing nothing at all",
            "What nobody has been able to measure so far",
        ),
    ),
    Step(
        "Compare the options",
        "Weigh each option against the facts.",
        1,
        (0, 1),
        ("The criteria that decide it", "Which option wins under which conditions"),
    ),
    Step(
        "Draft a recommendation",
        "Say what to do, and how to handle the risks.",
        -1,
        (2, 3),
        ("The recommendation in one sentence", "The first three steps"),
    ),
)
ANY_POINTS = ("The short answer, first", "The reasons for it", "What is still uncertain")


async def stream_reply(reply: Assembler, egress: Sequence[EgressPolicy]) -> None:
    text = script_for(reply.request)
    size = max(PIECE_CHARS, int(len(text) * PIECE_DELAY_S / LONGEST_REPLY_S))
    for start in range(0, len(text), size):
        await asyncio.sleep(PIECE_DELAY_S)
        reply.add({"choices": [{"delta": {"content": text[start : start + size]}}]})
    reply.ended = True


def script_for(request: ModelRequest) -> str:
    """Tells what is asked for by the schema's title, and by the headings of the engine's prompts."""
    prompt = next((str(each["content"]) for each in reversed(request.messages) if each["role"] == "user"), "")
    goal, task = _GOAL.search(prompt), _TASK.match(prompt)
    subject = excerpt(goal[1] if goal else task[1] if task else _without_background(prompt), 200)
    if request.response_schema:
        return json.dumps(_structured(request.response_schema, subject), ensure_ascii=False, indent=1)
    if goal and not task:
        return _final_answer(subject, prompt[goal.end() :])
    points = next((step.points for step in STEPS if task and step.title == task[1]), ANY_POINTS)
    outline = "\n".join(f"- {point}" for point in points)
    return f"{NOTICE}\n\nFor “{subject}”, a model would cover:\n\n{outline}" + ("" if task else f"\n\n{NEXT_STEP}")


def _without_background(prompt: str) -> str:
    return prompt.rpartition("\n\n")[2] if prompt.startswith("## ") else prompt


def _structured(schema: dict[str, Any], goal: str) -> Any:
    match schema:
        case {"title": "plan", "properties": {"tasks": {"items": {"properties": {"assignee": {"enum": agents}}}}}}:
            return {"tasks": [_task(step, agents, goal) for step in STEPS]}
        case {"title": "verdict", "properties": {"accept": _}}:
            return {"accept": True, "critique": "Scripted: the demo provider accepts every answer."}
        case {"title": "patch", "properties": {"supersede": _}}:
            return {
                "reason": "Scripted: the demo provider repairs nothing.",
                "add": [],
                "reassign": [],
                "supersede": [],
            }
        case _:
            return example_of(schema)


def _task(step: Step, agents: list[str], goal: str) -> dict[str, Any]:
    return {
        "title": step.title,
        "description": f"{step.job} (A scripted plan.)\n\nThe goal: {goal}",
        "assignee": agents[min(step.agent, len(agents) - 1)],
        "dependsOn": [STEPS[index].title for index in step.after],
    }


def _final_answer(goal: str, results: str) -> str:
    outcomes = (
        (title, agent or "–", ending.lower() or "completed") for title, agent, ending in _RESULT.findall(results)
    )
    rows = "\n".join(f"| {' | '.join(cell.replace('|', '/') for cell in outcome)} |" for outcome in outcomes)
    return (
        f"{NOTICE}\n\n## {goal}\n\n"
        "A model would give its answer here, drawn from the team’s results. The words are scripted, but the run was "
        "real: the plan was checked, each task started as soon as it could, and every step was recorded.\n\n"
        f"| Task | Agent | Outcome |\n|---|---|---|\n{rows}\n\n"
        f"Select a task to see its exact prompt and reply. {NEXT_STEP}"
    )
