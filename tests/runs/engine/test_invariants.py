"""What holds for any graph, strategy, failure and stop, and after a crash at any point of the journal."""

import asyncio
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from runs.engine import events as e
from teams.llm.connections import close_pool
from teams.strategies import STRATEGIES
from tests.support.engine import CANCEL, Engine, says, spec_of
from tests.support.teams import task

SKILLS = {"ada": ["x"], "bo": ["y"], "cy": ["x", "y"]}
REJECT = e.RunStopping(status="rejected", error={"code": "APPROVAL_REJECTED", "message": "No."})
RULES = [says("", {"status": 400}, when="[breaks]"), says("", {"status": 500}, when="[flaky]")]


@st.composite
def scenarios(draw):
    tasks = []
    for index in range(draw(st.integers(1, 8))):
        skills = draw(st.sampled_from([[], [], ["x"], ["y"], ["x", "y"]]))
        parents = draw(st.sets(st.integers(0, index - 1), max_size=3)) if index else ()
        behaviour = draw(st.sampled_from(["", "", "", "[[sleep 2]]", "[[sleep 6]]", "[breaks]", "[flaky]"]))
        fields = {
            "description": behaviour,
            "assignee": draw(st.sampled_from([None, None, "cy"])),
            "priority": draw(st.sampled_from(["low", "normal", "critical"])),
            "requires": {"requiredCapabilities": skills},
            "maxRetries": draw(st.integers(0, 1)),
        }
        tasks.append(task(f"T{index}", *(f"T{parent}" for parent in sorted(parents)), retryDelayMs=1, **fields))
    limits = st.sampled_from([None, 1, 2])
    agents = [{"name": name, "capabilities": tags, "maxConcurrency": draw(limits)} for name, tags in SKILLS.items()]
    orchestrator = {
        "maxConcurrency": draw(st.integers(1, 4)),
        "schedulingStrategy": draw(st.sampled_from(sorted(STRATEGIES))),
        "maxTokenBudget": draw(st.sampled_from([None, None, None, 200, 500])),
        "maxCallRetries": 0,
    }
    stop = draw(st.none() | st.tuples(st.integers(1, 40), st.sampled_from([CANCEL, REJECT])))
    return spec_of(tasks, agents, orchestrator), stop


def check(run):
    spec, tasks = run.run.spec, run.state.tasks
    assignees, running, ended = {}, set(), {}
    for event in run.events:
        if isinstance(event, e.TaskAssigned):
            assert set(tasks[event.task].spec.requires.required_capabilities) <= set(SKILLS[event.agent])
            assignees[event.task] = event.agent
        elif isinstance(event, e.TaskStarted):
            assert event.task not in running | ended.keys()
            assert all(ended.get(parent) == "completed" for parent in tasks[event.task].spec.depends_on)
            assert not (run.state.stop and run.state.stop.seq < event.seq)
            running.add(event.task)
            assert len(running) <= spec.team.orchestrator.max_concurrency
            load = Counter(assignees[each] for each in running)
            assert all(load[agent.name] <= (agent.max_concurrency or 99) for agent in spec.team.agents)
        elif isinstance(event, e.ModelStarted | e.ModelFinished):
            assert event.task in running
        elif isinstance(event, e.TaskFinished):
            assert event.task not in ended
            assert not (event.status == "skipped" and event.task in running)
            running.discard(event.task)
            ended[event.task] = event.status
    assert ended.keys() == tasks.keys()
    assert max(Counter(event.key for event in run.of(e.ModelFinished)).values(), default=1) == 1
    assert (run.status == "ok") == (set(ended.values()) <= {"completed"} and not run.state.stop)


def outcome(run, tasks):
    states = [run.state.tasks[each] for each in sorted(tasks)]
    return run.status, [(task.status, task.output, task.error and task.error.code) for task in states]


async def exercise(engine, spec, stop):
    def stop_in_time(driven, event):
        if stop and event.seq == stop[0]:
            driven.run.receive(stop[1])

    whole = await engine.drive(spec, on_event=stop_in_time)
    check(whole)
    assert outcome(await engine.replay(whole), whole.state.tasks) == outcome(whole, whole.state.tasks)
    stopped_at = whole.state.stop.seq if whole.state.stop else 0
    for position in range(len(whole.events)):
        resumed = await engine.drive(spec, whole.events[:position])
        check(resumed)
        if position < stopped_at:
            continue
        # After a cancel or a spent budget, a call that the crash cut off is rightly not made again.
        cut_off = set()
        if stopped_at and whole.status != "rejected":
            cut_off = {event.task for event in whole.events[position:] if isinstance(event, e.ModelFinished)}
        compared = whole.state.tasks.keys() - cut_off
        assert outcome(resumed, compared) == outcome(whole, compared)
    await close_pool()


def test_the_scheduler_keeps_its_promises_and_a_resume_or_a_replay_changes_nothing(stub, tmp_path):
    stub.script(RULES)

    @settings(max_examples=60)
    @given(scenarios())
    def run(scenario):
        asyncio.run(exercise(Engine(stub, tmp_path), *scenario))

    run()
