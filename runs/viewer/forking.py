"""The fork page: a change to one task, beside what that change would run again."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import normalize_newlines

from common.access import OPERATE, user_of
from common.errors import NotFound, Refusal
from common.forms import Writing
from runs.engine.events import ModelStarted
from runs.engine.state import TaskState
from runs.fork import ForkRequest, fork_run, preview_fork
from runs.models import Run
from runs.start import get_run
from runs.trace import Trace
from runs.viewer.inspector import Context
from runs.viewer.summary import newer_version_of
from runs.viewer.traces import follower_of
from runs.viewer.wording import node_of
from teams.providers import provider_choices


class ForkForm(forms.Form):
    change = forms.ChoiceField(
        label="What to do with this task",
        choices=[("rerun", "Run it again"), ("output", "Replace its output")],
        initial="rerun",
        widget=forms.RadioSelect,
    )
    description = Writing(9, label="Instructions", strip=False)
    assignee = forms.ChoiceField(label="Agent", required=False)
    provider = forms.ChoiceField(required=False)
    model = forms.CharField(required=False, help_text="For this task only.")
    output = Writing(14, strip=False, help_text="The task is not run. Those that depend on it get this text.")
    latest_team = forms.BooleanField(label="Use the team's latest version", required=False)

    def __init__(self, data: Any, trace: Trace, task: TaskState) -> None:
        super().__init__(data, initial={"description": task.spec.description, "output": task.output})
        self.task = task
        agents = [(agent.name, agent.name) for agent in trace.spec.team.agents if agent.name != task.assignee]
        self.fields["assignee"].choices = [("", task.assignee or "Any agent"), *agents]  # type: ignore[attr-defined]
        calls = (started for span in trace.tasks[task.id].walk() for started in span.each(ModelStarted))
        used = next(calls, None)
        providers = [("", f"Unchanged: {used.provider}" if used else "Unchanged"), *provider_choices()]
        self.fields["provider"].choices = providers  # type: ignore[attr-defined]
        self.fields["model"].widget.attrs["placeholder"] = f"Unchanged: {used.model}" if used else "Unchanged"
        newer = newer_version_of(trace.spec)
        self.fields["latest_team"].help_text = (
            f"This run used version {trace.spec.team_version}. The latest is {newer}."
            if newer
            else "The team has not changed since this run."
        )

    def request(self) -> ForkRequest:
        if not self.is_bound:
            return ForkRequest(task=self.task.id)
        if not self.is_valid():
            raise Refusal("Correct the marked fields.")
        data = self.cleaned_data
        if data["change"] == "output":
            changes = {"output": data["output"]}
        else:
            changes = {name: data[name] for name in ("assignee", "provider", "model") if data[name]}
            if data["description"] != normalize_newlines(self.task.spec.description):
                changes["description"] = data["description"]
        return ForkRequest.parse({"task": self.task.id, "latest_team": data["latest_team"], **changes})


def fork_page(request: HttpRequest, run_id: str) -> HttpResponse:
    """htmx posts each edit for a new preview; the browser itself posts the fork."""
    user, run = user_of(request, OPERATE), get_run(run_id)
    with follower_of(run).reading() as trace:
        tasks = [task for task in trace.state.tasks.values() if not task.superseded]
        form = ForkForm(request.POST or None, trace, _chosen(tasks, request.GET.get("task")))
    previewing = "HX-Request" in request.headers
    context: Context = {"run": run, "spec": trace.spec, "form": form, "tasks": tasks}
    try:
        if request.method == "POST" and not previewing:
            return redirect(fork_run(run, form.request(), user))
        context |= _preview(run, tasks, form.request())
    except Refusal as refusal:
        context["refusal"] = refusal
    return render(request, f"runs/viewer/{'fork_preview' if previewing else 'fork'}.html", context)


def _chosen(tasks: list[TaskState], wanted: str | None) -> TaskState:
    """Unless one is named, the first task that failed, or else the first."""
    candidates = [task for task in tasks if wanted in (None, task.id)]
    if not candidates:
        raise NotFound("This run has no such task to fork from.")
    return next((task for task in candidates if task.failed_by_itself), candidates[0])


def _preview(run: Run, tasks: list[TaskState], fork: ForkRequest) -> Context:
    preview = preview_fork(run, fork)
    reused = set(preview.reuse)
    replaced = fork.task if fork.output is not None else None
    nodes = []
    for task in tasks:
        status, word = ("completed", "Reused") if task.id in reused else ("pending", "To run")
        if task.id == replaced:
            status, word = "completed", "Replaced"
        nodes.append(node_of(task, status, word, fork.assignee if task.id == fork.task else None))
    kept = [task.spend for task in tasks if task.id in reused]
    return {
        "nodes": nodes,
        "rerun": len(preview.rerun),
        "reused": len(reused - {replaced}),
        "saved_tokens": sum(spend.tokens for spend in kept),
        "saved_cost": sum(spend.known_cost for spend in kept),
    }
