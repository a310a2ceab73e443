import pytest

from teams.spec import TeamSpec
from teams.tools.blobs import BlobStore
from teams.tools.connector import ConnectorSpec
from teams.tools.probe import probe
from teams.tools.toolbox import Toolbox
from teams.tools.workspace import Workspace


class Bench:
    """A workspace and a toolbox, with no engine around them."""

    def __init__(self, folder):
        self.workspace = Workspace(folder / "workspace", BlobStore(folder / "blobs"), private=folder)
        self.connectors = {}
        self.egress = []
        self.toolbox = Toolbox(self.workspace, self.connectors)

    async def attach(self, files):
        contents = {path: each if isinstance(each, bytes) else each.encode() for path, each in files.items()}
        await self.workspace.restore({path: self.workspace.blobs.put([each]) for path, each in contents.items()})

    async def connect(self, settings):
        connector = self.connectors[settings["name"]] = ConnectorSpec.parse(settings)
        if connector.is_mcp:
            tested = await probe(connector, [])
            assert tested.ok, tested.message
            connector.tools = tested.tools
        return connector

    async def tools(self, *names):
        team = TeamSpec(name="team", agents=[{"name": "agent", "tools": names}])
        return await self.toolbox.tools_for(team.agents[0], team, self.egress)

    async def call(self, name, /, **arguments):
        (tool,) = await self.tools(name)
        return await tool.call(arguments)

    async def preview(self, name, /, **arguments):
        (tool,) = await self.tools(name)
        return await tool.preview(arguments)

    def content(self, path):
        return self.workspace.locate(path).read_bytes()


@pytest.fixture
async def bench(tmp_path):
    bench = Bench(tmp_path / "data")
    yield bench
    await bench.toolbox.aclose()
