"""What a task's agent is shown: the task, its dependencies' results, and what reached it through memory."""

from common.text import canonical_json, truncate
from runs.engine import prompts
from runs.engine.memory_tools import ALL_MEMORY, as_text, messages_for
from runs.engine.outcomes import Failed
from runs.engine.run import ActiveRun
from runs.engine.state import TaskState, result_key

LARGEST_STRUCTURED_BYTES = 64 * 1024
SHORT_CIRCUIT = "short-circuit"


def task_prompt(run: ActiveRun, task: TaskState) -> str:
    spec, route = run.spec, run.state.route
    assert route and run.state.plan
    if route.mode == "single" and task.id == SHORT_CIRCUIT and not task.spec.depends_on:
        return prompts.sections(prompts.background(spec), task.spec.description)
    parents = [run.state.tasks[parent] for parent in task.spec.depends_on]
    # The coordinator puts what a task needs into its description. Nobody does that for a task list.
    given_a_list = route.source == "request"
    return prompts.sections(
        f"# Task: {task.spec.title}",
        task.spec.description,
        ("The goal that this task is part of", spec.goal if given_a_list else None),
        prompts.background(spec) if spec.earlier or spec.attachments else None,
        *((f'Result of "{parent.spec.title}" ({parent.assignee})', _payload(task, parent)) for parent in parents),
        _shared_context(run, task, parents),
    )


def _payload(task: TaskState, parent: TaskState) -> str:
    wanted = task.spec.dependency_payload
    text = truncate(parent.output or "(empty)", prompts.LONGEST_RESULT)
    if wanted == "output":
        return text
    if parent.structured is None:
        message = f'"{parent.spec.title}" gave no structured result. Give {parent.assignee} an outputSchema.'
        raise Failed("DEPENDENCY_STRUCTURED_RESULT_MISSING", message)
    structured = canonical_json(parent.structured)
    if (size := len(structured.encode())) > LARGEST_STRUCTURED_BYTES:
        message = f'The structured result of "{parent.spec.title}" has {size:,} bytes; the limit is 64 KiB.'
        raise Failed("DEPENDENCY_PAYLOAD_TOO_LARGE", message)
    return structured if wanted == "structured" else f"{text}\n\nAs structured data:\n{structured}"


def _shared_context(run: ActiveRun, task: TaskState, parents: list[TaskState]) -> str:
    everything = task.spec.memory_scope == "all" and run.team.shared_memory
    if not (everything or run.roster.can_send_messages):
        return ""

    def read() -> str:
        shown = {result_key(parent.assignee, parent.id) for parent in parents}
        memory = [(name, value) for name, value in run.state.memory.items() if name not in shown] if everything else []
        return prompts.sections(
            *((f"Shared memory: {name}", truncate(as_text(value), prompts.LONGEST_RESULT)) for name, value in memory),
            ("Messages for you", "\n\n".join(messages_for(task.assignee or "", run.state.messages))),
        )

    reads = [f"messages:{task.assignee}", *([ALL_MEMORY] if everything else [])]
    return run.read_context(f"{task.key}/context", task.id, read, reads)
