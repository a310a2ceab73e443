"""Home's goal box."""

from typing import Any

from django import forms
from django.http import HttpRequest

from common.forms import Writing
from common.ids import new_id
from common.text import digest
from runs.engine.request import RunRequest
from teams.catalog import team_names
from teams.models import Team


class GoalForm(forms.Form):
    goal = Writing(3, {"placeholder": "What should the team do?", "data-shortcut": "g"}, required=True, strip=False)
    team = forms.ChoiceField(error_messages={"invalid_choice": "That team no longer exists. Choose another."})
    agent = forms.CharField(
        required=False, label="Give it to", widget=forms.Select, help_text="One agent answers with no planning."
    )
    mode = forms.ChoiceField(
        required=False,
        choices=[("", "As the team decides"), ("team", "Plan for the team"), ("single", "The best-matching agent")],
        help_text="Usually a simple goal goes to one agent.",
    )
    approve_plan = forms.BooleanField(required=False, label="Ask for approval of the plan before it runs")
    plan_only = forms.BooleanField(required=False, label="Only make the plan")
    key = forms.CharField(widget=forms.HiddenInput, initial=new_id)

    def __init__(self, request: HttpRequest, usual_team: str | None) -> None:
        posted = request.method == "POST"
        asked = request.POST if posted else request.GET
        initial = {"goal": asked.get("goal"), "agent": asked.get("agent")}
        super().__init__(request.POST if posted else None, initial=initial)
        names = team_names()
        chosen = next((name for name in [asked.get("team"), usual_team, *names] if name in names), None)
        self.chosen_team = Team.objects.filter(name=chosen).first()
        self.initial["team"] = chosen
        self.fields["team"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        agents = self.chosen_team.spec.agents if self.chosen_team else []
        self.fields["agent"].widget.choices = [("", "The whole team"), *((agent.name, agent.name) for agent in agents)]
        # A browser forgets chosen files, so those of a refused goal come back as `HASH PATH` to tick.
        kept = (each.partition(" ") for each in request.POST.getlist("attached"))
        self.attachments = {path: content for content, _, path in kept}

    def run_request(self) -> RunRequest:
        data = self.cleaned_data
        options: dict[str, Any] = {"mode": data["mode"], "planOnly": data["plan_only"]}
        options["approvals"] = data["approve_plan"] and {"plan": True}
        return RunRequest.parse(
            {
                "team": data["team"],
                "goal": data["goal"],
                "agent": data["agent"] or None,
                "options": {name: value for name, value in options.items() if value},
                "attachments": self.attachments,
            }
        )

    def idempotency_key(self, request: RunRequest) -> str:
        """A second click starts nothing. Going back and changing the goal starts another run."""
        return digest([self.cleaned_data["key"], request.to_json()])
