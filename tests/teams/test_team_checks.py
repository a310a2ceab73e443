import pytest

from common.errors import Refusal
from teams.checks import check_team, team_issues, verify_issues
from teams.llm.provider import ProviderSpec
from teams.policies import Verify
from teams.spec import TeamSpec
from teams.starters import from_starter, starters
from teams.tools.connector import ConnectorSpec
from tests.support.team_pages import spec

PRICES = {name: {"input": 1, "output": 2} for name in ("researcher", "writer")}
PROVIDERS = {"openai": ProviderSpec(name="openai", baseURL="http://127.0.0.1:9/v1", prices=PRICES)}
CONNECTORS = {
    "coder": ConnectorSpec(name="coder", kind="acp", command="coder"),
    "files": ConnectorSpec(name="files", kind="mcp-stdio", command="files"),
}


def faults(team):
    return {(issue.path, issue.code) for issue in team_issues(team, PROVIDERS, CONNECTORS)}


def test_one_refusal_names_every_fault():
    team = spec(
        agents=[
            {"name": "a", "provider": "gone", "tools": ["grepp"], "disallowedTools": ["bsh"]},
            {"name": "b", "model": None},
            {"name": "c", "backend": {"connector": "files"}},
            {"name": "d", "backend": {"connector": "coder", "kind": "process"}},
        ],
        governanceIntent="required",
        requiredRoles=["a", "x"],
        requiredOrder=["a"],
        executionRouting={"strategy": "hybrid", "provider": "p1"},
        modelRouting=[
            {"route": {"provider": "p2", "model": "m", "fallback": [{"provider": "p3", "model": "m"}]}},
            {"match": {"agent": "y"}, "route": {"model": "m"}},
        ],
        verify={"judges": ["z", {"provider": "p4"}]},
        approvals={"task": {"agents": ["w"]}},
    )
    assert faults(team) == {
        ("agents.a.provider", "UNKNOWN_PROVIDER"),
        ("agents.a.tools", "UNKNOWN_TOOL"),
        ("agents.a.disallowedTools", "UNKNOWN_TOOL"),
        ("agents.b.model", "MODEL_MISSING"),
        ("agents.c.backend.connector", "UNKNOWN_CONNECTOR"),
        ("agents.d.backend.kind", "WRONG_KIND"),
        ("orchestrator.requiredRoles", "UNKNOWN_AGENT"),
        ("orchestrator.requiredOrder", "INVALID_GOVERNANCE"),
        ("orchestrator.executionRouting.provider", "UNKNOWN_PROVIDER"),
        ("orchestrator.modelRouting.0.route.provider", "UNKNOWN_PROVIDER"),
        ("orchestrator.modelRouting.0.route.fallback.0.provider", "UNKNOWN_PROVIDER"),
        ("orchestrator.modelRouting.1.match.agent", "UNKNOWN_AGENT"),
        ("orchestrator.verify.judges.0", "UNKNOWN_AGENT"),
        ("orchestrator.verify.judges.1.provider", "UNKNOWN_PROVIDER"),
        ("orchestrator.approvals.task.agents", "UNKNOWN_AGENT"),
    }
    with pytest.raises(Refusal, match=r"no provider called gone\. Choose from openai"):
        check_team(team, PROVIDERS, CONNECTORS)


def test_there_is_no_built_in_default_provider():
    team = TeamSpec.parse({"name": "t", "agents": [{"name": "a", "model": "m"}]})
    assert ("agents.a.provider", "PROVIDER_MISSING") in faults(team)


def test_a_team_of_external_agents_needs_no_model():
    assert faults(spec(agents=[{"name": "a", "backend": {"connector": "coder"}}])) == set()


def test_a_dollar_budget_needs_a_price_for_every_model_it_covers():
    unpriced = {"match": {"agent": "writer"}, "route": {"model": "writer", "fallback": [{"model": "home-made"}]}}
    assert faults(spec(maxCostBudget=1)) == set()
    assert faults(spec(maxCostBudget=1, modelRouting=[unpriced])) == {("orchestrator.maxCostBudget", "PRICE_UNKNOWN")}
    agents = [{"name": name, "maxCostBudget": 1} for name in PRICES]
    assert faults(spec(agents=agents, modelRouting=[unpriced])) == {("agents.writer.maxCostBudget", "PRICE_UNKNOWN")}


def test_the_judges_of_a_task_are_checked_too():
    verify = Verify.parse({"judges": ["Writer", "nobody", {"provider": "gone"}]})
    found = verify_issues(spec(), verify, PROVIDERS)
    assert {issue.path for issue in found} == {"verify.judges.1", "verify.judges.2.provider"}


@pytest.mark.parametrize("name", starters())
def test_a_starter_can_run_once_it_has_a_model(name):
    assert faults(from_starter(starters()[name], "mine", "openai", "any")) == set()
