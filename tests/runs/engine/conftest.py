import pytest

from teams.llm.connections import close_pool
from tests.support.engine import Engine


@pytest.fixture
async def engine(stub, tmp_path):
    yield Engine(stub, tmp_path)
    await close_pool()
