import secrets

import pytest
from django.test import Client

from approvals import projectors
from approvals.models import Approval
from common.text import digest
from omaweb.accounts.tokens import token_for_username
from runs.engine.approvals import AgentSummary, PlanContent
from runs.engine.events import ApprovalRequested
from runs.engine.plan import PlannedTask
from runs.engine.request import RunSpec
from runs.models import Run, Snapshot
from teams.policies import Approvals
from teams.providers import DEMO, ensure_demo_provider
from teams.spec import TeamSpec
from tests.approvals.receivers import MailServer, Webhook
from tests.support.teams import team

TASKS = [
    PlannedTask(id="a", title="Research", description="Find facts.", assignee="researcher"),
    PlannedTask(id="b", title="Write", description="Write them up.", assignee="writer", depends_on=("a",)),
]
AGENTS = [
    AgentSummary(name=name, provider="openai", model=f"{name}-model", tools=["grep"])
    for name in ("researcher", "writer")
]


@pytest.fixture
def ask(db):
    """Puts a request into this process's database as the engine would: a plan, unless given other content."""
    ensure_demo_provider()

    def make(kind="plan", content=None, run=None, starter=None, **policy):
        if run is None:
            run = Run.objects.create(team_name="crew", title="Report on tides", status="suspended", started_by=starter)
            spec = RunSpec(
                team=TeamSpec.parse(team("crew", [{"name": each.name, "provider": DEMO.name} for each in AGENTS])),
                goal=run.title,
            )
            Snapshot.objects.create(run=run, definition=spec.model_dump_json())
        content = content or PlanContent(goal=run.title, tasks=TASKS, agents=AGENTS, from_coordinator=True)
        stored, key = content.model_dump(mode="json"), secrets.token_hex(4)
        event = ApprovalRequested(
            key=key, kind=kind, content=stored, request_hash=digest(stored), policy=Approvals(**policy)
        )
        projectors.open_request(run.id, event)
        return Approval.objects.get(key=key)

    return make


@pytest.fixture
def rita(user_with):
    return user_with("reviewer", name="rita")


@pytest.fixture
def rob(user_with):
    return user_with("reviewer", name="rob")


@pytest.fixture
def signed_in(db):
    """A client with the user's session and a token of theirs."""

    def make(user):
        client = Client(headers={"Authorization": f"Bearer {token_for_username(user.username, [])}"})
        client.force_login(user)
        return client

    return make


@pytest.fixture
def webhook():
    webhook = Webhook()
    yield webhook
    webhook.stop()


@pytest.fixture
def mail_server():
    mail_server = MailServer()
    yield mail_server
    mail_server.stop()
