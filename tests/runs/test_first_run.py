from tests.support.teams import task, team


def test_a_task_list_runs_to_its_answer(any_server):
    run = any_server.run({"team": team(), "tasks": [task("A"), task("B", "A")]})
    assert run["status"] == "ok", run
    assert [each["status"] for each in run["tasks"]] == ["completed", "completed"]
