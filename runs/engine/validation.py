"""Turn a task list into a plan that can run, or name every fault in it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from common.errors import Issue
from common.redaction import redact
from runs.engine.plan import PlannedTask, TaskSpec
from runs.engine.roster import Roster

LONGEST_SLUG = 40


class CheckedPlan(NamedTuple):
    tasks: list[PlannedTask]
    faults: list[Issue]
    warnings: list[Issue]


def title_key(title: str) -> str:
    return unicodedata.normalize("NFC", title.strip().casefold())


def with_ids(
    tasks: Sequence[TaskSpec], existing: Sequence[PlannedTask] = (), reserved: Collection[str] = ()
) -> list[PlannedTask]:
    """Give each task an id, and name dependencies by it. Unknown titles stay, for `check_plan` to report."""
    titles = [title_key(task.title) for task in tasks]
    unknown = {title_key(title) for task in tasks for title in task.depends_on}.difference(titles)
    ids = list(_fresh_ids(tasks, {*unknown, *reserved, *(task.id for task in existing)}))
    by_title = {title_key(task.title): task.id for task in existing} | dict(zip(titles, ids, strict=True))
    return [
        PlannedTask.model_construct(
            **{**vars(task), "id": id_, "depends_on": tuple(by_title.get(title_key(t), t) for t in task.depends_on)}
        )
        for task, id_ in zip(tasks, ids, strict=True)
    ]


def check_plan(tasks: Sequence[PlannedTask], roster: Roster) -> CheckedPlan:
    checked = CheckedPlan([], [*_repeats(tasks), *_dependency_faults(tasks)], [])
    for index, task in enumerate(tasks):
        assignee = _assignee(task, f"tasks.{index}.assignee", roster, checked)
        depends_on = tuple(dict.fromkeys(task.depends_on))
        if (assignee, depends_on) != (task.assignee, task.depends_on):
            task = task.model_copy(update={"assignee": assignee, "depends_on": depends_on})
        checked.tasks.append(task)
        checked.faults.extend(_unmet_requirements(task, f"tasks.{index}.requires", roster))
    return checked


def in_dependency_order(parents: Mapping[str, Collection[str]]) -> list[str]:
    """Leaves out the tasks that are in a cycle or behind one."""
    children: dict[str, list[str]] = {task: [] for task in parents}
    for task, its_parents in parents.items():
        for parent in its_parents:
            children[parent].append(task)
    unmet = {task: len(its_parents) for task, its_parents in parents.items()}
    order = [task for task, count in unmet.items() if not count]
    for task in order:
        for child in children[task]:
            unmet[child] -= 1
            if not unmet[child]:
                order.append(child)
    return order


def _fresh_ids(tasks: Sequence[TaskSpec], taken: set[str]) -> Iterator[str]:
    uses: Counter[str] = Counter()
    for task in tasks:
        plain = unicodedata.normalize("NFKD", redact(task.title)).encode("ascii", "ignore").decode().lower()
        slug = candidate = "-".join(re.findall("[a-z0-9]+", plain))[:LONGEST_SLUG].rstrip("-") or "task"
        while candidate in taken:
            uses[slug] += 1
            candidate = f"{slug}-{uses[slug] + 1}"
        taken.add(candidate)
        yield candidate


def _repeats(tasks: Sequence[PlannedTask]) -> Iterator[Issue]:
    titles: set[str] = set()
    ids: set[str] = set()
    for index, task in enumerate(tasks):
        if title_key(task.title) in titles:
            yield Issue(
                f'Duplicate title: two tasks are called "{task.title}"', f"tasks.{index}.title", "DUPLICATE_TITLE"
            )
        if task.id in ids:
            yield Issue(f'Duplicate id: two tasks have the id "{task.id}"', f"tasks.{index}.id", "DUPLICATE_ID")
        titles.add(title_key(task.title))
        ids.add(task.id)


def _dependency_faults(tasks: Sequence[PlannedTask]) -> Iterator[Issue]:
    positions = {task.id: index for index, task in enumerate(tasks)}
    for index, task in enumerate(tasks):
        for parent in task.depends_on:
            if parent not in positions:
                message = f'"{task.title}" depends on the unknown task "{parent}"'
                yield Issue(message, f"tasks.{index}.dependsOn", "UNKNOWN_DEPENDENCY")
    for cycle in _cycles({task.id: [p for p in task.depends_on if p in positions] for task in tasks}):
        titles = " → ".join(tasks[positions[member]].title for member in [*cycle, cycle[0]])
        yield Issue(f"Dependency cycle: {titles}", f"tasks.{positions[cycle[0]]}.dependsOn", "DEPENDENCY_CYCLE")


def _cycles(parents: dict[str, list[str]]) -> Iterator[list[str]]:
    """Cycles that share no task, until none is left."""
    done: set[str] = set()
    for start in parents:
        path = {} if start in done else {start: iter(parents[start])}
        while path:
            task = next(reversed(path))
            parent = next(path[task], None)
            if parent is None:
                done.add(path.popitem()[0])
            elif parent in path:
                cycle = [path.popitem()[0]]
                while cycle[-1] != parent:
                    cycle.append(path.popitem()[0])
                done.update(cycle)
                yield cycle[::-1]
            elif parent not in done:
                path[parent] = iter(parents[parent])


def _assignee(task: PlannedTask, path: str, roster: Roster, checked: CheckedPlan) -> str | None:
    if task.assignee in roster.agents:
        return task.assignee
    if not task.assignee or not task.assignee.strip():
        return None
    if agent := roster.team.agent(task.assignee):
        return agent.name
    message = (
        f'"{task.title}" is assigned to the unknown agent "{task.assignee}"; the team has {", ".join(roster.names)}'
    )
    strict = roster.team.orchestrator.strict_assignees
    (checked.faults if strict else checked.warnings).append(Issue(message, path, "INVALID_ASSIGNEE"))
    return None


def _unmet_requirements(task: PlannedTask, path: str, roster: Roster) -> Iterator[Issue]:
    if task.requires is None:
        return
    eligible = roster.eligible(task.requires)
    if task.assignee and task.assignee not in eligible:
        lacking = " and ".join(roster.lacks(task.assignee, task.requires))
        message = f'"{task.title}" is assigned to {task.assignee}, which lacks {lacking}'
        yield Issue(message, path, "ASSIGNEE_REQUIREMENTS_MISMATCH")
    elif not eligible:
        closest = min(roster.names, key=lambda name: len(roster.lacks(name, task.requires)))  # type: ignore[arg-type]
        lacking = " and ".join(roster.lacks(closest, task.requires))
        yield Issue(
            f'No agent can take "{task.title}": the closest, {closest}, lacks {lacking}', path, "NO_ELIGIBLE_AGENT"
        )
