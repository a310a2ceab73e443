import pytest

from tests.evals.cast import TRIAGE_SCRIPT, Gates


@pytest.fixture
def gates(server, stub):
    stub.script(TRIAGE_SCRIPT)
    return Gates(server)
