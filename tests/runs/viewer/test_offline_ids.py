import pytest

from tests.runs.viewer.runpage import unpacked
from tests.support.teams import task, team


@pytest.mark.parametrize("content", [True, False])
def test_the_offline_file_has_no_task_id_that_was_made_from_a_credential(server, content):
    title = "Log in with password=hunter2"
    run = server.run({"team": team(), "tasks": [task(title), task("Report", title)]})
    text = server.api.get(f"/runs/{run['id']}/viewer.html", params={"content": content}).raise_for_status().text
    assert "Log in with" in unpacked(text) and "hunter2" not in unpacked(text)
