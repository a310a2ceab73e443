"""Hand-written journals, for what a real run cannot be made to do on cue: crash, or wait for a day."""

from common.schema import Failure
from runs.engine import events as ev
from runs.engine.plan import PlannedTask
from runs.engine.request import RunSpec
from runs.trace import Trace
from teams.llm.types import Reply, Usage
from teams.spec import TeamSpec
from tests.support.teams import team

START = 1_800_000_000_000
BROKEN = Failure(code="PROVIDER_ERROR", message="It broke.")


def planned(name, *depends_on, **fields):
    return PlannedTask(id=name, title=name.capitalize(), description=f"Do {name}.", depends_on=depends_on, **fields)


class Journal:
    """Each event comes 10 ms after the one before, unless told otherwise."""

    def __init__(self, *tasks, **orchestrator):
        agents = ("author", "editor", "lawyer")
        self.spec = RunSpec(team=TeamSpec.parse(team("press", agents, orchestrator=orchestrator)))
        self.events, self.now = [], START
        self.add(ev.RunStarted())
        self.add(ev.PlanMade(source="user", tasks=list(tasks)))

    def add(self, event, after=10):
        self.now += after
        self.events.append(event.model_copy(update={"seq": len(self.events) + 1, "at": event.at or self.now}))

    def start(self, task, agent="author", **fields):
        self.add(ev.TaskAssigned(task=task, agent=agent, reason="Free", **fields))
        self.add(ev.TaskStarted(task=task, **fields))
        self.add(ev.AgentStarted(key=f"{task}/1", task=task, agent=agent, purpose="worker", **fields))

    def ask(self, task, number=1, messages=({"role": "user", "content": "Go"},), **fields):
        place = {"key": f"{task}/1/{number}", "task": task, "parent": f"{task}/1", **fields}
        self.add(ev.ModelStarted(provider="openai", model="small", messages=list(messages), **place))
        return place

    def answer(self, place, cost=0.01):
        usage = Usage(input_tokens=100, output_tokens=20)
        self.add(ev.ModelFinished(reply=Reply(text="Done"), usage=usage, cost=cost, **place))

    def finish(self, task, error=None, **fields):
        self.add(ev.AgentFinished(key=f"{task}/1", task=task, error=error, **fields))
        self.add(ev.TaskFinished(task=task, status="failed" if error else "completed", error=error, **fields))

    def work(self, task, agent="author", error=None, **fields):
        self.start(task, agent, **fields)
        self.answer(self.ask(task, **fields))
        self.finish(task, error, **fields)

    def trace(self):
        return Trace.of(self.spec, self.events, START)
