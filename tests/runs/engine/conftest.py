import pytest

from teams.llm.client import close_clients
from tests.support.engine import Engine


@pytest.fixture
async def engine(stub, tmp_path):
    yield Engine(stub, tmp_path)
    await close_clients()
