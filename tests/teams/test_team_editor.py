import pytest

from teams.catalog import get_team, save_team
from teams.forms.containers import Choice, Constant, Group, Repeat
from teams.forms.derive import shape_at
from teams.forms.layout import AGENT_PANELS, TABS
from teams.models import Connector, Provider
from teams.spec import AgentSpec, TeamSpec
from tests.support.team_pages import add_provider, form_of, latest, saved, submit

WRITER, GENERAL, ROUTING, SAFETY = (
    f"/teams/crew/{page}" for page in ("agent?name=writer", "settings/general", "settings/routing", "settings/safety")
)
SPEAKER = {
    "provider": "openai",
    "model": "m",
    "systemPrompt": "\n  Two lines,\n<b>{{ odd }}</b> ones \n",
    "maxTokens": 12_345,
    "temperature": 0.0,
    "topP": 0.5,
    "topK": 3,
    "minP": 1e-7,
    "frequencyPenalty": -1,
    "presencePenalty": 1.5,
    "parallelToolCalls": False,
    "extraBody": {"seed": 1},
    "tools": ["grep"],
    "disallowedTools": ["bash"],
    "toolPreset": "full",
    "maxTurns": 7,
    "timeoutMs": 90_000,
    "callTimeoutMs": 1234,
    "loopDetection": {"maxRepetitions": 5, "loopDetectionWindow": 9, "onLoopDetected": "terminate"},
}
AGENT = {
    **SPEAKER,
    "name": "writer",
    "description": "Écrit",
    "capabilities": ["a, b", "c"],
    "costTier": "low",
    "latencyClass": "high",
    "permissionBoundary": "drafts",
    "history": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}],
    "backend": {"connector": "coder", "kind": "acp"},
    "egressPolicy": {"mode": "allowlist", "allowedOrigins": ["https://models.example"]},
    "thinking": {"enabled": False, "budgetTokens": 100, "effort": "max"},
    "maxToolOutputChars": 500,
    "maxTokenBudget": 1000,
    "maxCostBudget": 0.25,
    "maxConcurrency": 2,
    "contextStrategy": {"type": "compact", "maxTokens": 900, "preserveRecentTurns": 0},
    "compressToolResults": {"minChars": 50},
    "preserveReasoningAsText": True,
    "compressReasoningText": False,
    "outputSchema": {"type": "object"},
}
EVERYTHING = {
    "name": "full",
    "description": "All of it",
    "sharedMemory": False,
    "agents": [{"name": "researcher", "provider": "openai", "model": "researcher"}, AGENT],
    "coordinator": {**SPEAKER, "instructions": "Be brief"},
    "orchestrator": {
        "maxConcurrency": 2,
        "schedulingStrategy": "composite",
        "schedulingWeights": {"fit": 1, "load": 0},
        "strictAssignees": False,
        "allowDegradedPlan": False,
        "maxDelegationDepth": 0,
        "maxTokenBudget": None,
        "maxCostBudget": 3,
        "timeoutMs": 86_400_000,
        "maxCallRetries": 0,
        "defaultProvider": "openai",
        "defaultModel": "m",
        "defaultToolPreset": "readonly",
        "egressPolicy": {"mode": "offline"},
        "mode": "team",
        "executionRouting": {"strategy": "hybrid", "provider": "openai", "model": "m", "confidenceThreshold": 0.9},
        "governanceIntent": "preferred",
        "requiredRoles": ["researcher", "writer"],
        "requiredOrder": ["writer", "researcher"],
        "preferredUnderBudget": "degrade",
        "modelRouting": [
            {"match": {"phase": "worker", "leaf": False}, "route": {"model": "a", "fallback": [{"model": "b"}]}},
            {"match": {"agent": "writer", "taskRole": "r", "taskPriority": "low"}, "route": {"model": "c"}},
        ],
        "verify": {"judges": ["researcher", {"name": "j", "model": "m"}], "mode": "lens", "quorum": 2},
        "recovery": {"mode": "repairable", "maxPlanRevisions": 1, "maxAddedTasks": 0},
        "approvals": {
            "plan": True,
            "task": {"priorities": ["high"], "roles": ["r"], "agents": ["writer"]},
            "quorum": 2,
            "reviewers": ["ann", "bob"],
            "barStarter": True,
            "expiresAfterMs": 7_200_000,
            "waiveTools": ["file_edit"],
        },
        "requireConsequentialConfirmation": True,
    },
}
PAGES = ["agent?name=writer", *(f"settings/{tab}" for tab in TABS)]


@pytest.fixture(autouse=True)
def crew(client, user_with):
    add_provider(prices={"*": {"input": 1, "output": 1}})
    Connector.objects.create(name="coder", config={"name": "coder", "kind": "acp", "command": "coder"})
    client.force_login(user_with("admin"))
    saved()


def test_every_setting_can_be_entered_through_the_forms(client):
    full = save_team(TeamSpec.parse(EVERYTHING), None).spec
    for page in PAGES:
        typed = form_of(client.get(f"/teams/full/{page}"))
        versions = {name: form_of(client.get(f"/teams/crew/{page}"))[name] for name in ("opened", "seen")}
        assert client.post(f"/teams/crew/{page}", typed | versions).status_code == 302
    assert latest() == full.model_copy(update={"name": "crew"})


def test_saving_an_untouched_page_changes_nothing(client):
    blocks = {**AGENT, "history": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}], "tools": []}
    save_team(TeamSpec.parse({**EVERYTHING, "agents": [blocks, EVERYTHING["agents"][0]]}), None)
    for page in PAGES:
        assert submit(client, f"/teams/full/{page}").status_code == 302
    assert get_team("full").version == 1


def shapes_in(shape):
    match shape:
        case Group(parts=parts):
            for part in parts.values():
                if not isinstance(part, Constant):
                    yield part
                    yield from shapes_in(part)
        case Choice(variants=variants):
            for variant in variants.values():
                yield from shapes_in(variant)
        case Repeat(item=item):
            yield from shapes_in(item)


def test_every_setting_has_help():
    shapes = [shape_at(TeamSpec, path) for tab in TABS.values() for panel in tab.panels for path in panel.paths]
    shapes += [shape_at(AgentSpec, path) for panel in AGENT_PANELS for path in panel.paths]
    shapes += [inner for shape in shapes for inner in shapes_in(shape)]
    assert [shape.wording.key for shape in shapes if not shape.wording.help] == []


def test_the_default_token_budget_is_visible_and_clearing_it_lifts_the_limit(client):
    assert form_of(client.get(GENERAL))["orchestrator.maxTokenBudget"] == ["2,000,000"]
    submit(client, GENERAL, {"orchestrator.maxTokenBudget": ""})
    assert latest().orchestrator.max_token_budget is None


@pytest.mark.parametrize(("typed", "ms"), [("500ms", 500), ("90 s", 90_000), ("1.5 Hours", 5_400_000), ("2m", 120_000)])
def test_times_are_typed_with_a_unit(client, typed, ms):
    submit(client, GENERAL, {"orchestrator.timeoutMs": typed})
    assert latest().orchestrator.timeout_ms == ms


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        ("temperature", "9", "less than or equal to 2"),
        ("maxCostBudget", "1,500", "valid number"),
        ("maxTokens", "1,5", "valid integer"),
        ("timeoutMs", "30", "a number and a unit"),
        ("outputSchema", "{", "not valid JSON"),
        ("outputSchema", '{"type": 1}', "Not a JSON Schema"),
        ("provider", "gone", "no provider called gone"),
        ("name", "Researcher", "Two agents are called"),
        ("name", " ", "Fill this in"),
        ("loopDetection.maxRepetitions", "1", "greater than or equal to 2"),
    ],
)
def test_a_refused_form_names_the_fault_and_comes_back_filled_in(client, field, typed, message):
    response = submit(client, WRITER, {field: typed, "systemPrompt": "Hours of work"})
    assert response.status_code == 422
    assert message in response.text
    assert (form_of(response)[field], form_of(response)["systemPrompt"]) == ([typed], ["Hours of work"])
    assert get_team("crew").version == 1


def test_two_people_who_change_different_settings_both_keep_theirs(client):
    mine = form_of(client.get(WRITER))
    submit(client, WRITER, {"temperature": "0.5"})
    submit(client, GENERAL, {"description": "Theirs"})
    client.post(WRITER, mine | {"systemPrompt": "Mine"})
    writer = latest().agent("writer")
    assert (writer.temperature, writer.system_prompt, latest().description) == (0.5, "Mine", "Theirs")


def test_changing_the_same_setting_is_a_conflict_until_it_is_confirmed(client):
    mine = form_of(client.get(WRITER))
    submit(client, WRITER, {"systemPrompt": "Theirs", "temperature": "0.5"})
    response = client.post(WRITER, mine | {"systemPrompt": "Mine"})
    assert response.status_code == 409
    assert "System prompt: Someone else changed this" in response.text
    assert latest().agent("writer").system_prompt == "Theirs"
    client.post(WRITER, form_of(response))
    assert (latest().agent("writer").system_prompt, latest().agent("writer").temperature) == ("Mine", 0.5)


def test_an_agent_that_someone_removed_meanwhile_is_not_brought_back_unasked(client):
    mine = form_of(client.get(WRITER))
    client.post("/teams/crew/agent/remove", {"agent": "writer"})
    response = client.post(WRITER, mine | {"systemPrompt": "Mine"})
    assert (response.status_code, latest().agent("writer")) == (409, None)
    client.post(WRITER, form_of(response))
    assert latest().agent("writer").system_prompt == "Mine"


def test_the_rules_follow_a_renamed_agent(client):
    save_team(TeamSpec.parse(EVERYTHING), None)
    submit(client, "/teams/full/agent?name=writer", {"name": "author"})
    assert "writer" not in get_team("full").definition
    assert latest("full").orchestrator.required_order == ["author", "researcher"]


def test_an_agent_is_added_copied_and_removed(client):
    submit(client, "/teams/crew/agent", {"name": "editor"})
    submit(client, "/teams/crew/agent?copy=writer", {"name": "second"})
    client.post("/teams/crew/agent/remove", {"agent": "writer"})
    models = {agent.name: agent.model for agent in latest().agents}
    assert models == {"researcher": "researcher", "editor": "researcher", "second": "writer"}


def test_an_agent_that_a_rule_names_stays(client):
    saved(verify={"judges": ["writer"]})
    response = client.post("/teams/crew/agent/remove", {"agent": "writer"}, follow=True)
    assert "orchestrator.verify.judges.0" in response.text
    assert latest().agent("writer")


def test_rules_are_reordered_and_removed_without_being_saved(client):
    rules = [{"route": {"model": name, "fallback": [{"model": name * 2}]}} for name in "abc"]
    saved(modelRouting=rules)
    form = form_of(submit(client, ROUTING, {"list-action": "raise orchestrator.modelRouting.2"}))
    form = form_of(client.post(ROUTING, form | {"list-action": "remove orchestrator.modelRouting.0"}))
    assert get_team("crew").version == 2
    client.post(ROUTING, form)
    assert [rule.to_json() for rule in latest().orchestrator.model_routing] == [rules[2], rules[1]]


def test_a_team_that_lost_its_provider_is_mended_one_agent_at_a_time(client):
    Provider.objects.all().delete()
    add_provider("other")
    assert "cannot run as it is" in client.get("/teams/crew").text
    assert submit(client, WRITER, {"provider": "other"}).status_code == 302


def test_an_operator_is_told_that_a_waiver_needs_an_admin(client, user_with):
    client.force_login(user_with("operator"))
    response = submit(client, SAFETY, {"orchestrator.approvals.waiveTools": "bash"})
    assert response.status_code == 403
    assert "Waived tools: Only an admin can waive approval for bash" in response.text


def test_a_viewer_reads_every_page_and_changes_nothing(client, user_with):
    client.force_login(user_with("viewer"))
    for page in PAGES:
        assert client.get(f"/teams/crew/{page}").status_code == 200
        assert submit(client, f"/teams/crew/{page}", {"description": "x"}).status_code == 403
    for action in ("crew/delete", "crew/provider", "crew/agent/remove", "crew/versions/1/restore", "-/new", "-/import"):
        assert client.post(f"/teams/{action}").status_code == 403


def test_two_people_who_change_different_approval_settings_both_keep_theirs(client):
    opened = form_of(client.get(SAFETY))
    submit(client, SAFETY, {"orchestrator.approvals.plan": "on"})
    assert client.post(SAFETY, {**opened, "orchestrator.approvals.expiresAfterMs": "2 d"}).status_code == 302
    assert latest().orchestrator.approvals.to_json() == {"plan": True, "expiresAfterMs": 172_800_000}


@pytest.mark.parametrize("typed", ["500,000", "500.000", "500 000"])
def test_thousands_may_be_marked_in_any_countrys_way(client, typed):
    submit(client, GENERAL, {"orchestrator.maxTokenBudget": typed})
    assert latest().orchestrator.max_token_budget == 500_000
