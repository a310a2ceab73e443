import pytest

from teams.spec import TeamSpec
from teams.tools.connector import ConnectorSpec, KnownTool
from teams.tools.grants import granted_tools, unknown_tools

READONLY = {"file_read", "grep", "glob"}


def server(name, **consequential):
    tools = [KnownTool(name=f"{name}_{each}", consequential=flag, source=name) for each, flag in consequential.items()]
    return ConnectorSpec(name=name, kind="mcp-stdio", command="server", tools=tools)


CONNECTORS = {"git": server("git", log=False, push=True), "git_hub": server("git_hub", merge=True)}


def team_of(agent, **fields):
    return TeamSpec.parse({"name": "team", "agents": [{"name": "agent", **agent}], **fields})


def granted(agent, **fields):
    team = team_of(agent, **fields)
    return {each.name for each in granted_tools(team.agents[0], team, CONNECTORS)}


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ({}, set()),
        ({"toolPreset": "readonly"}, READONLY),
        ({"toolPreset": "readwrite"}, READONLY | {"file_write", "file_edit"}),
        ({"toolPreset": "full", "disallowedTools": ["file_edit"]}, READONLY | {"file_write", "bash"}),
        ({"toolPreset": "readonly", "tools": ["grep", "bash"]}, {"grep"}),
        ({"toolPreset": "full", "tools": []}, set()),
        (
            {"toolPreset": "readonly", "tools": ["delegate_to_agent", "git_log"]},
            READONLY | {"delegate_to_agent", "git_log"},
        ),
        ({"tools": ["bash", "no_such_tool"]}, {"bash"}),
        ({"tools": ["git_*"]}, {"git_log", "git_push"}),
        ({"tools": ["git_*"], "disallowedTools": ["git_push"]}, {"git_log"}),
        ({"tools": ["git_log", "grep"], "disallowedTools": ["git_*"]}, {"grep"}),
        ({"tools": ["*", "file_*"]}, set()),
        ({"toolPreset": "full", "backend": {"connector": "coder"}}, set()),
    ],
)
def test_an_agent_gets_what_it_is_granted_and_no_more(agent, expected):
    assert granted(agent) == expected


def test_the_default_preset_is_for_agents_that_say_nothing_and_never_the_coordinator():
    default = {"orchestrator": {"defaultToolPreset": "readonly"}}
    team = team_of({}, **default)
    assert granted({}, **default) == READONLY
    assert granted({"tools": ["bash"]}, **default) == {"bash"}
    assert granted_tools(team.coordinator, team, {}) == []


def test_memory_and_messages_are_off_without_shared_memory():
    agent = {"tools": ["memory_write", "send_message", "delegate_to_agent"]}
    assert granted(agent) == set(agent["tools"])
    assert granted(agent, sharedMemory=False) == {"delegate_to_agent"}


def test_only_tools_that_change_things_are_consequential():
    team = team_of({"toolPreset": "full", "tools": ["git_*", "http_fetch", "memory_write"]})
    grants = granted_tools(team.agents[0], team, CONNECTORS)
    assert {each.name for each in grants if each.consequential} == {"bash", "file_write", "file_edit", "git_push"}


def test_a_typo_is_reported_in_the_deny_list_too():
    team = team_of({"tools": ["grep", "git_*", "svn_*", "git_pull"], "disallowedTools": ["Bash"]})
    assert unknown_tools(team.agents[0], CONNECTORS) == ["svn_*", "git_pull", "Bash"]
