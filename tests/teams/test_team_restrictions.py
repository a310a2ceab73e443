import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import Conflict, Forbidden, Refusal
from teams.catalog import delete_team, find_team, save_team
from teams.restrictions import loosened, restricted
from tests.support.team_pages import add_provider, latest, saved, spec

OFFLINE = {"mode": "offline"}
LOCAL, REMOTE = "http://127.0.0.1:1234", "https://models.example"


def allow(*origins):
    return {"mode": "allowlist", "allowedOrigins": list(origins)}


def paths(issues):
    return [issue.path.removeprefix("orchestrator.") for issue in issues]


@pytest.mark.parametrize(
    ("field", "strict", "loose"),
    [
        ("plan", True, False),
        ("round", True, False),
        ("task", True, {"agents": ["writer"]}),
        ("task", {"priorities": ["high", "low"]}, {"priorities": ["high"]}),
        ("task", {"roles": ["deploy"]}, False),
        ("task", {"agents": ["writer", "researcher"]}, {"agents": ["WRITER"]}),
        ("quorum", 2, 1),
        ("reviewers", ["ann"], ["ann", "bob"]),
        ("reviewers", ["ann"], []),
        ("barStarter", True, False),
        ("expiresAfterMs", 1000, 2000),
        ("expiresAfterMs", 1000, None),
        ("waiveTools", [], ["bash"]),
    ],
)
def test_each_approval_setting_can_be_tightened_but_not_loosened(field, strict, loose):
    strict, loose = spec(approvals={field: strict}), spec(approvals={field: loose})
    assert paths(loosened(loose, strict)) == [f"approvals.{field}"]
    assert loosened(strict, loose) == []


@pytest.mark.parametrize(
    ("floor", "own", "looser"),
    [
        (OFFLINE, None, True),
        (OFFLINE, allow(REMOTE), True),
        (OFFLINE, allow(LOCAL), False),
        (allow(REMOTE), allow(REMOTE, LOCAL), True),
        (allow(REMOTE), OFFLINE, True),
        (allow(REMOTE, LOCAL), allow(f"{REMOTE}:443"), False),
        (None, OFFLINE, False),
    ],
)
def test_egress_is_looser_when_it_reaches_anything_new(floor, own, looser):
    assert bool(loosened(spec(egressPolicy=own), spec(egressPolicy=floor))) == looser


def test_budgets_count_only_when_asked_for():
    own, floor = spec(maxTokenBudget=None), spec(maxCostBudget=1)
    assert loosened(own, floor) == []
    assert paths(loosened(own, floor, budgets=True)) == ["maxTokenBudget", "maxCostBudget"]


def test_a_renamed_agent_must_keep_its_restrictions():
    floor = spec(agents=["a", {"name": "b", "egressPolicy": OFFLINE}], approvals={"task": {"agents": ["b"]}})
    renamed = spec(agents=["a", "c"], approvals={"task": {"agents": ["b"]}})
    assert paths(loosened(renamed, floor)) == ["approvals.task", "agents.c.egressPolicy"]
    kept = spec(agents=["a", {"name": "c", "egressPolicy": OFFLINE}], approvals={"task": {"agents": ["c"]}})
    assert loosened(kept, floor) == []


def subsets(*values):
    return st.lists(st.sampled_from(values), unique=True)


policies = st.none() | st.just(OFFLINE) | subsets(LOCAL, REMOTE).map(lambda origins: allow(*origins))
teams = st.builds(
    spec,
    agents=st.dictionaries(st.sampled_from("abc"), policies, min_size=1).map(
        lambda agents: [{"name": name, "egressPolicy": policy} for name, policy in agents.items()]
    ),
    egressPolicy=policies,
    requireConsequentialConfirmation=st.booleans(),
    approvals=st.fixed_dictionaries(
        {
            "plan": st.booleans(),
            "task": st.booleans() | st.fixed_dictionaries({"agents": subsets(*"abc"), "roles": subsets("x", "y")}),
            "quorum": st.integers(1, 2),
            "reviewers": subsets("ann", "bob", "cy").filter(lambda names: len(names) != 1),
            "barStarter": st.booleans(),
            "expiresAfterMs": st.none() | st.integers(1, 3),
            "waiveTools": subsets("bash", "file_write"),
        }
    ),
)


@given(teams, teams)
def test_a_restricted_team_is_never_looser_than_its_floor(team, floor):
    result = restricted(team, floor)
    assert loosened(result, floor) == []
    assert set(paths(loosened(result, team))) <= {"approvals.reviewers"}


@given(teams)
def test_a_team_is_its_own_floor(team):
    assert loosened(team, team) == []
    assert restricted(team, team) == team


def test_task_and_round_approvals_cannot_be_combined():
    with pytest.raises(Refusal, match="not both"):
        restricted(spec(approvals={"task": True}), spec(approvals={"round": True}))


@pytest.fixture
def operator(user_with):
    add_provider()
    return user_with("operator")


def test_an_operator_tightens_and_only_an_admin_loosens(operator, user_with):
    save_team(spec(), operator)
    save_team(spec(approvals={"plan": True}), operator)
    with pytest.raises(Forbidden, match=r"approvals\.plan"):
        save_team(spec(), operator)
    assert save_team(spec(), user_with("admin")).version == 3


def test_an_operator_cannot_create_a_team_with_a_waiver_but_can_keep_one(operator):
    waived = {"waiveTools": ["bash"]}
    with pytest.raises(Forbidden, match="waive approval for bash"):
        save_team(spec(approvals=waived), operator)
    assert find_team("crew") is None
    saved(approvals=waived)
    assert save_team(spec(approvals=waived, maxConcurrency=2), operator).version == 2


def test_an_operator_cannot_shed_restrictions_by_deleting_the_team(operator, user_with):
    saved(egressPolicy=OFFLINE)
    saved("plain")
    delete_team("plain", operator)
    with pytest.raises(Forbidden):
        delete_team("crew", operator)
    delete_team("crew", user_with("admin"))
    assert find_team("crew") is find_team("plain") is None


def test_an_operator_cannot_remove_a_restricted_agent_to_add_it_back_later(operator):
    saved(agents=["a", {"name": "b", "egressPolicy": OFFLINE}])
    with pytest.raises(Forbidden, match=r"agents\.b"):
        save_team(spec(agents=["a"]), operator)


def test_a_save_based_on_an_older_version_is_a_conflict(operator):
    saved()
    saved(maxConcurrency=2)
    with pytest.raises(Conflict):
        save_team(spec(maxConcurrency=3), operator, based_on=1)
    assert latest().orchestrator.max_concurrency == 2
