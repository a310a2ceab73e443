"""Which tools an agent may use. Nothing is granted unless the team says so."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, get_args

from teams.spec import AgentSpec, Speaker, TeamSpec, ToolPreset
from teams.tools.catalog import ENGINE_TOOLS, MEMORY_TOOLS, built_in_tools, custom_tools
from teams.tools.connector import ConnectorSpec, KnownTool

Connectors = Mapping[str, ConnectorSpec]

PRESETS: tuple[ToolPreset, ...] = get_args(ToolPreset)


class Grant(NamedTuple):
    name: str
    consequential: bool


def known_tools(connectors: Connectors) -> list[KnownTool]:
    """Every tool that a team can name. Where two share a name, the first wins."""
    built_in, custom = (
        [
            KnownTool(name=name, description=each.description, consequential=each.consequential, source=source)
            for name, each in definitions.items()
        ]
        for source, definitions in (("built-in", built_in_tools()), ("custom", custom_tools()))
    )
    remote = [each for connector in connectors.values() for each in connector.tools]
    known: dict[str, KnownTool] = {}
    for each in (*built_in, *ENGINE_TOOLS.values(), *custom, *remote):
        known.setdefault(each.name, each)
    return list(known.values())


def granted_tools(speaker: Speaker, team: TeamSpec, connectors: Connectors) -> list[Grant]:
    preset = speaker.tool_preset
    if isinstance(speaker, AgentSpec):
        if speaker.backend:
            return []
        if not preset and speaker.tools is None:
            preset = team.orchestrator.default_tool_preset
    if speaker.tools == [] or not (preset or speaker.tools):
        return []
    names = expanded_tools(speaker.tools or [], connectors)
    if preset:
        names = _with_preset(names, preset)
    names -= expanded_tools(speaker.disallowed_tools, connectors)
    if not team.shared_memory:
        names -= {each.name for each in MEMORY_TOOLS}
    return [Grant(each.name, each.consequential) for each in known_tools(connectors) if each.name in names]


def unknown_tools(speaker: Speaker, connectors: Connectors) -> list[str]:
    """The deny list counts too, because a typo there leaves a tool granted."""
    listed = dict.fromkeys([*(speaker.tools or []), *speaker.disallowed_tools])
    if not listed:
        return []
    known = {each.name for each in known_tools(connectors)}
    known |= {f"{name}_*" for name, connector in connectors.items() if connector.tools}
    return [name for name in listed if name not in known]


def preset_tools(preset: ToolPreset) -> set[str]:
    included = PRESETS[: PRESETS.index(preset) + 1]
    return {name for name, each in built_in_tools().items() if each.preset in included}


def _with_preset(listed: set[str], preset: ToolPreset) -> set[str]:
    """Listing tools that presets cover narrows the preset. Listing any other adds to it."""
    narrowing = listed & preset_tools(PRESETS[-1])
    return (preset_tools(preset) & narrowing if narrowing else preset_tools(preset)) | (listed - narrowing)


def waived_tools(team: TeamSpec, connectors: Connectors) -> set[str]:
    """The consequential tools that run without approval."""
    settings = team.orchestrator
    if settings.require_consequential_confirmation:
        return set()
    return expanded_tools(settings.approvals.waive_tools, connectors)


def expanded_tools(listed: Iterable[str], connectors: Connectors) -> set[str]:
    """With each `<connector>_*` standing for that connector's tools."""
    names = set(listed)
    whole = [connector for name, connector in connectors.items() if f"{name}_*" in names]
    return names | {each.name for connector in whole for each in connector.tools}
