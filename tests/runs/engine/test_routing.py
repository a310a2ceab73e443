import pytest

from runs.engine import events as e
from tests.support.engine import says, spec_of
from tests.support.teams import task

AGENTS = [{"name": "chef", "capabilities": ["recipes"]}, {"name": "dba", "description": "Tunes SQL queries"}]
HYBRID = {"executionRouting": {"strategy": "hybrid", "model": "profiler"}}
PLANNER = says("coordinator", [task("A")], "Answer")


def profile(**fields):
    return {"independentSources": False, "review": False, "conflictingAims": False, "parallelWork": False, **fields}


async def test_a_simple_goal_goes_straight_to_the_best_matching_agent(engine):
    run = await engine.drive(spec_of(goal="Why is this SQL slow?", agents=AGENTS))
    assert (run.status, run.state.route.mode, engine.models_called()) == ("ok", "single", ["dba"])
    assert "sql" in run.of(e.TaskAssigned)[0].reason


@pytest.mark.parametrize(("mode", "goal", "calls"), [("team", "Hi", 3), ("single", "First do this, then do that", 1)])
async def test_an_explicit_mode_wins_over_governance_and_the_router(engine, mode, goal, calls):
    engine.stub.script([PLANNER])
    settings = {"mode": mode, "governanceIntent": "required", "requiredRoles": ["writer"]}
    run = await engine.drive(spec_of(goal=goal, settings=settings))
    assert (run.state.route.mode, run.state.route.flags) == (mode, ["governance-overridden"])
    assert len(engine.models_called()) == calls


async def test_governance_chains_its_roles_with_no_planning(engine):
    roles = {"requiredRoles": ["researcher", "writer"], "requiredOrder": ["writer", "researcher"]}
    run = await engine.drive(spec_of(goal="Hi", settings={"governanceIntent": "required", **roles}))
    assert (run.status, engine.models_called()) == ("ok", ["writer", "researcher", "coordinator"])
    assert run.task("researcher").spec.depends_on == ("writer",)


async def test_preferred_governance_degrades_only_under_a_budget_that_someone_set(engine):
    settings = {"governanceIntent": "preferred", "requiredRoles": ["writer"], "preferredUnderBudget": "degrade"}
    assert (await engine.drive(spec_of(goal="Hi", settings=settings))).state.route.source == "governance"
    route = (await engine.drive(spec_of(goal="Hi", settings={**settings, "maxTokenBudget": 9000}))).state.route
    assert (route.mode, route.flags) == ("single", ["review-skipped-due-to-budget"])


@pytest.mark.parametrize(
    ("reply", "mode"),
    [
        (profile(review=True, confidence=0.7), "team"),
        (profile(review=True, confidence=0.69), "single"),
        (profile(confidence=1), "single"),
        ("No idea.", "single"),
        ({"status": 400}, "single"),
    ],
)
async def test_a_confident_profile_upgrades_a_simple_goal_and_a_failed_one_changes_nothing(engine, reply, mode):
    engine.stub.script([says("profiler", reply), PLANNER])
    run = await engine.drive(spec_of(goal="Is this contract safe?", settings=HYBRID))
    assert (run.status, run.state.route.mode) == ("ok", mode)


async def test_a_goal_that_needs_a_team_is_never_profiled(engine):
    engine.stub.script([PLANNER])
    await engine.drive(spec_of(goal="First do this, then do that", settings=HYBRID))
    assert "profiler" not in engine.models_called()


async def test_the_first_matching_rule_picks_the_model(engine):
    rules = [
        {"match": {"taskPriority": "critical"}, "route": {"model": "big"}},
        {"match": {"leaf": True, "hasDependencies": True, "phase": "worker"}, "route": {"model": "small"}},
        {"match": {"taskRole": "author", "agent": "WRITER"}, "route": {"model": "stylish"}},
    ]
    tasks = [task("A", priority="critical"), task("B", "A", role="author", assignee="writer"), task("C", "B")]
    run = await engine.drive(spec_of(tasks, settings={"modelRouting": rules}))
    assert engine.models_called() == ["big", "stylish", "small"]
    assert "rule 3" in run.of(e.ModelStarted)[1].why


@pytest.mark.parametrize(
    ("status", "requires", "called", "ends"),
    [
        (503, None, ["main", "spare"], "ok"),
        (401, None, ["main"], "error"),
        (503, {"requiredProvider": "openai"}, ["main"], "error"),
    ],
)
async def test_a_fallback_takes_retryable_errors_but_never_crosses_a_required_provider(
    engine, status, requires, called, ends
):
    engine.stub.script([says("main", {"status": status})])
    rule = {"route": {"model": "main", "fallback": [{"provider": "backup", "model": "spare"}]}}
    run = await engine.drive(
        spec_of([task("A", requires=requires)], settings={"modelRouting": [rule], "maxCallRetries": 0})
    )
    assert (engine.models_called(), run.status) == (called, ends)
