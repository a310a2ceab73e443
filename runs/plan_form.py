"""Read back what templates/runs/plan_editor.html posts."""

from typing import Any

from django.http import QueryDict

from common.documents import read_document, read_json
from common.errors import Issue, Refusal
from runs.engine.plan import Plan, PlannedTask


def posted_tasks(form: QueryDict) -> list[PlannedTask]:
    """Each task is well formed. Whether they make a plan for a team is for `checked_tasks` to say."""
    tasks = read_json(form.get("tasks") or "[]")
    if not tasks:
        raise Refusal("A plan needs at least one task.")
    if isinstance(tasks, list):
        tasks = [_with_metadata_read(task, position) for position, task in enumerate(tasks)]
    return Plan.parse({"version": 1, "tasks": tasks}).tasks


def _with_metadata_read(task: Any, position: int) -> Any:
    """Metadata that was edited arrives as the text that was typed."""
    if not (isinstance(task, dict) and isinstance(typed := task.get("metadata"), str)):
        return task
    try:
        metadata = read_document(typed) or {}
    except Refusal:
        metadata = None
    if not isinstance(metadata, dict):
        raise Refusal(issues=[Issue("Write one `key: value` on each line", f"tasks.{position}.metadata")])
    return {**task, "metadata": metadata}
