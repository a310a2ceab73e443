"""The form that starts an eval or scores one again. Each scorer's inputs are derived from its settings."""

import json
from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpRequest
from pydantic.alias_generators import to_camel

from common.errors import Issue, Refusal
from common.forms import MONO, ActionForm, Writing
from evals.formats.request import NO_BASELINE, GateSpec
from evals.models import Gate, SavedPolicy, SetVersion
from evals.policies import policy_text, read_policy
from evals.scorers.base import Scorer
from evals.scorers.catalog import describe, scorer_types
from runs.models import SavedPlan
from teams.forms.containers import ACTION, Choice, Group, Repeat
from teams.forms.derive import group_of
from teams.forms.inputs import Line, Prose
from teams.forms.options import known_models
from teams.forms.sheet import Shape, Sheet
from teams.forms.wording import Wording
from teams.models import Team
from teams.providers import provider_specs

SCORERS = "scorers"
OFFERED = 200


class ScorerWording(Wording):
    def choice(self, value: str) -> str:
        kind = scorer_types().get(value)
        return f"{value}: {describe(kind)}" if kind else "scorer"


class ScoringForm(ActionForm):
    policy = forms.ChoiceField(required=False, help_text="A policy's metrics add the scorers that they name.")
    policy_text = Writing(5, MONO, label="Or write one", help_text="For example: metrics: {exact: {min: 0.9}}")
    baseline = forms.ChoiceField(required=False, help_text="The earlier eval that this one is compared with.")
    concurrency = forms.IntegerField(min_value=1, label="Cases at once")
    max_tokens = forms.IntegerField(required=False, min_value=1, label="Token budget", help_text="Runs and judges.")
    max_cost = forms.FloatField(required=False, label="Dollar budget", help_text="Models need a known price.")

    def __init__(self, request: HttpRequest, version: SetVersion, like: GateSpec | None, **initial: Any) -> None:
        """`like` is the eval whose choices the form starts from."""
        submitted = request.method == "POST" and ACTION not in request.POST
        defaults = {**dict(version.header.defaults), **(_choices_of(like) if like else {}), **initial}
        super().__init__(request.POST if submitted else None, initial=defaults)
        names = SavedPolicy.objects.order_by("name").values_list("name", flat=True)[:OFFERED]
        self.offer("policy", [("", "None: only errors fail"), *((name, name) for name in names)])
        self.offer("baseline", _baselines(version))
        self.shape = _scorer_list()
        chosen = like.chosen_scorers if like else [{"type": "exact"}]
        stored = [each for each in chosen if each["type"] in scorer_types()]
        entries = dict(request.POST.lists()) or self.shape.write(SCORERS, stored)
        self.sheet = Sheet(entries, {"providers": list(provider_specs()), "models": known_models()})
        self.scorers = self.shape.show(SCORERS, self.sheet)

    def offer(self, name: str, choices: list[Any]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def body(self) -> dict[str, Any]:
        typed = self.cleaned_data
        return {
            "scorers": self._read_scorers(),
            "policy": self._read_policy(),
            "baseline": typed["baseline"] or None,
            "concurrency": typed["concurrency"],
            "budget": {"maxTokens": typed["max_tokens"], "maxCost": typed["max_cost"]},
        }

    def _read_scorers(self) -> Any:
        scorers = self.shape.read(SCORERS, self.sheet)
        for path, message in self.sheet.faults:
            if name := self.sheet.inputs.get(path):
                self.sheet.add_error(name, message)
        if self.sheet.faults:
            raise Refusal("A scorer's settings need a change. See below.")
        return scorers

    def _read_policy(self) -> Any:
        saved, written = self.cleaned_data["policy"], self.cleaned_data["policy_text"]
        try:
            if saved and written:
                raise Refusal("Choose a saved policy or write one, not both.")
            return read_policy(written) if written else saved or {"thresholds": []}
        except Refusal as refusal:
            raise Refusal(issues=[Issue(refusal.message, "policyText")]) from None


class GateForm(ScoringForm):
    target = forms.ChoiceField(label="Run each case on", help_text="A team, one of its agents, or a saved plan.")
    tags = forms.MultipleChoiceField(required=False, label="Only cases tagged", widget=forms.CheckboxSelectMultiple)
    repeats = forms.IntegerField(min_value=1, label="Runs of each case")
    auto_approve = forms.BooleanField(
        required=False,
        label="Approve plans, tasks and rounds",
        help_text="Tool calls that need approval are rejected. Without this, a run that asks for approval is an error.",
    )

    def __init__(self, request: HttpRequest, version: SetVersion, like: GateSpec | None, **initial: Any) -> None:
        super().__init__(request, version, like, **initial)
        self.offer("target", _targets())
        self.offer("tags", [(tag, f"{tag} ({count:,})") for tag, count in sorted(version.tags.items())[:OFFERED]])

    def body(self) -> dict[str, Any]:
        own = {name: self.cleaned_data[name] for name in ("tags", "repeats", "auto_approve")}
        return super().body() | own | dict(json.loads(self.cleaned_data["target"]))


def _choices_of(spec: GateSpec) -> dict[str, Any]:
    return {
        "target": _target(spec.run.team.name, spec.run.agent, spec.plan_name),
        "policy": spec.policy_name,
        "policy_text": "" if spec.policy_name else policy_text(spec.policy),
        "auto_approve": spec.run.unattended == "approve",
        "concurrency": spec.concurrency,
        **dict(spec.budget),
    }


def _target(team: str, agent: str | None = None, plan: str | None = None) -> str:
    return json.dumps({"team": team, "agent": agent, "plan": plan})


def _targets() -> list[Any]:
    groups = {}
    for name, definition in Team.objects.order_by("name").values_list("name", "definition"):
        agents = [agent["name"] for agent in json.loads(definition)["agents"]]
        groups[name] = [(_target(name), name), *((_target(name, agent), f"{name} · {agent}") for agent in agents)]
    for name, team in SavedPlan.objects.order_by("name").values_list("name", "team_name"):
        groups.get(team, []).append((_target(team, plan=name), f"{team} · plan {name}"))
    return [("", "Choose…"), *groups.items()]


def _baselines(version: SetVersion) -> list[tuple[str, str]]:
    recent: list[Gate] = [gate for gate in version.gates.order_by("-pk")[:20] if gate.complete]
    others = [(gate.id, f"{gate.target}, {gate.created_at:%Y-%m-%d %H:%M} UTC, {gate.status}") for gate in recent]
    pinned = [("", "The pinned baseline"), (NO_BASELINE, "None")] if version.eval_set.baseline_id else [("", "None")]
    return pinned + others


def _scorer_list() -> Repeat:
    kinds: dict[str, Shape] = {name: _settings_of(kind) for name, kind in scorer_types().items()}
    help_text = "Each gives every answer a score from 0 to 1."
    return Repeat(ScorerWording(SCORERS, "Scorers", help_text), Choice(ScorerWording("type", "Type"), kinds))


def _settings_of(kind: type[Scorer]) -> Group:
    """A scorer's own settings come before those that all scorers have."""
    group, parts = group_of(kind, Wording("", "")), {}
    for name, field in sorted(kind.model_fields.items(), key=lambda each: each[0] in Scorer.model_fields):
        part = group.parts[to_camel(name)]
        wording = part.wording._replace(label=field.title or part.wording.label)
        # Spaces count in these, and a one-line input would trim them.
        verbatim = type(part) is Line and name.endswith(("prompt", "pattern", "value"))
        blank = group.defaults[to_camel(name)]
        parts[to_camel(name)] = (
            Prose(wording, blank, field.is_required()) if verbatim else replace(part, wording=wording)
        )
    return replace(group, parts=parts)
