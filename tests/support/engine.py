"""Drives the engine with no Django: a journal in a list, and the model stub over real HTTP."""

import asyncio
import json
from contextlib import aclosing

from common.schema import Failure
from runs.engine import events as e
from runs.engine.pipeline import drive
from runs.engine.plan import TaskSpec
from runs.engine.request import RunSpec
from runs.engine.roster import Roster
from runs.engine.run import ActiveRun, Resources
from runs.engine.validation import check_plan, with_ids
from teams.llm.provider import ProviderSpec
from teams.spec import TeamSpec
from teams.tools.blobs import BlobStore
from teams.tools.workspace import Workspace
from tests.support.teams import team

CANCEL = e.RunStopping(status="cancelled", error=Failure(code="CANCELLED", message="Cancelled."))


def says(model, *replies, when=""):
    """A rule for the stub. A reply is text, a reply of the stub's, or else data to send as JSON."""

    def reply(given):
        if isinstance(given, dict) and given.keys() & {"text", "status", "toolCalls", "body", "deltas"}:
            return given
        return {"text": given if isinstance(given, str) else json.dumps(given)}

    return {**({"model": model} if model else {}), "when": when, "replies": [reply(each) for each in replies]}


def calls_tool(name, **arguments):
    return {"toolCalls": [{"name": name, "arguments": json.dumps(arguments)}]}


def spec_of(tasks=None, agents=("researcher", "writer"), settings=None, team_fields=None, **fields):
    body = team("team", agents, orchestrator=settings or {}, coordinator={"model": "coordinator"}, **team_fields or {})
    parsed = TeamSpec.parse(body)
    plan = check_plan(with_ids([TaskSpec.parse(task) for task in tasks or ()]), Roster(parsed, {}))
    assert not plan.faults
    return RunSpec(team=parsed, tasks=plan.tasks or None, **fields)


class Driven:
    """One spell of driving. Events go through their stored form, as they would through the database."""

    def __init__(self, spec, history, resources, on_event):
        self.events, self._on_event = list(history), on_event
        self.run = ActiveRun(spec, [e.read_event(e.write_event(event)) for event in history], self, resources)
        self.state = self.run.state

    def queue(self, event):
        self.events.append(e.read_event(e.write_event(event)))
        if self._on_event:
            asyncio.get_running_loop().call_soon(self._tell, event)

    async def flush(self):
        await asyncio.sleep(0)

    def stream(self, key, kind, text):
        pass

    def _tell(self, event):
        if not isinstance(self.events[-1], e.RunFinished | e.RunSuspended):
            self._on_event(self, event)

    @property
    def status(self):
        return getattr(self.events[-1], "status", self.events[-1].type)

    @property
    def ending(self):
        return self.state.finished

    @property
    def statuses(self):
        return {task.spec.title: task.status for task in self.state.tasks.values()}

    def task(self, title):
        return next(task for task in self.state.tasks.values() if task.spec.title == title)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def decision(self, decision="approve", index=0, **fields):
        request = list(self.state.pending_approvals.values())[index]
        fields = {"request_hash": request.request_hash, "reviewers": ["reviewer"], **fields}
        return e.ApprovalDecided(key=request.key, decision=decision, **fields)


class Engine:
    def __init__(self, stub, folder):
        self.stub, self._folder, self._runs = stub, folder, 0
        self.connectors = {}
        price = {"*": {"input": 1000, "output": 2000}}
        self.providers = {
            name: ProviderSpec.parse({"name": name, "baseURL": stub.url, "apiKey": name, "prices": price})
            for name in ("openai", "backup")
        }

    async def drive(self, spec, history=(), mail=(), source=(), on_event=None):
        self._runs += not history
        workspace = Workspace(self._folder / f"workspace-{self._runs}", BlobStore(self._folder / "blobs"))
        driven = Driven(spec, history, Resources(self.providers, self.connectors, workspace, source=source), on_event)
        driven.run.journal.append(e.RunStarted())
        for event in mail:
            driven.run.receive(event)
        async with aclosing(driven.run.toolbox):
            await drive(driven.run)
        return driven

    async def resume(self, driven, *mail):
        return await self.drive(driven.run.spec, driven.events, mail, driven.run.resources.source)

    async def replay(self, driven, **changes):
        spec = driven.run.spec.model_copy(update={"replay_of": "source", **changes})
        return await self.drive(spec, source=driven.events)

    def models_called(self):
        return [call["request"]["model"] for call in self.stub.calls()]

    def prompts(self, model=None):
        """The last message of each call."""
        requests = [call["request"] for call in self.stub.calls()]
        return [request["messages"][-1]["content"] for request in requests if model in (None, request["model"])]
