import pytest

from runs.engine import events as e
from tests.support.engine import says, spec_of
from tests.support.teams import task

YES, NO = {"accept": True, "critique": ""}, {"accept": False, "critique": "The sum is wrong."}
AGENTS = ("author", "reader", "first", "second", "third")


def verified(**verify):
    tasks = [task("A", assignee="author", verify={"judges": ["first"], **verify}), task("B", "A", assignee="reader")]
    return spec_of(tasks, AGENTS)


async def test_judges_see_the_question_and_stop_at_the_quorum(engine):
    engine.stub.script([says("author", "Draft"), says("first", YES), says("second", YES)])
    run = await engine.drive(verified(judges=["first", "second", "third"]))
    assert (run.status, engine.models_called()) == ("ok", ["author", "first", "second", "reader"])
    assert "Do A." in engine.prompts("first")[0]
    assert "Draft" in engine.prompts("first")[0]
    assert run.task("A").spend.tokens == 450


async def test_a_revision_answers_the_critique_and_replaces_the_result_downstream(engine):
    engine.stub.script([says("author", "Draft", "Mended"), says("first", NO, YES)])
    run = await engine.drive(verified())
    assert "The sum is wrong." in engine.prompts("author")[1]
    assert run.task("A").output == "Mended"
    assert "Mended" in engine.prompts("reader")[0]
    assert "Draft" not in engine.prompts("reader")[0]


@pytest.mark.parametrize(
    ("on_dissent", "verdict", "drafts", "ends"),
    [
        ("revise", NO, 2, "failed"),
        ("reject", NO, 1, "failed"),
        ("keep", NO, 1, "completed"),
        ("reject", "Looks fine to me!", 1, "failed"),
        ("reject", {"accept": "false"}, 1, "failed"),
    ],
)
async def test_dissent_which_an_unreadable_verdict_is_too(engine, on_dissent, verdict, drafts, ends):
    engine.stub.script([says("first", verdict)])
    run = await engine.drive(verified(onDissent=on_dissent))
    assert (len(engine.prompts("author")), run.statuses["A"]) == (drafts, ends)
    assert not any(each.accept for each in run.of(e.VerdictGiven))


@pytest.mark.parametrize(("mode", "stances"), [("refute", 1), ("lens", 2)])
async def test_lens_gives_each_judge_its_own_angle(engine, mode, stances):
    engine.stub.script([says("judge", YES)])
    await engine.drive(verified(judges=[{"model": "judge"}] * 2, quorum=2, mode=mode, judgePrompt="Mind units."))
    systems = {call["request"]["messages"][0]["content"] for call in engine.stub.calls()[1:3]}
    assert len(systems) == stances
    assert all("Mind units." in system for system in systems)


async def test_a_single_agents_answer_can_be_verified(engine):
    engine.stub.script([says("author", "Draft", "Mended"), says("first", NO, YES)])
    run = await engine.drive(spec_of(None, AGENTS, {"verify": {"judges": ["first"]}}, goal="Add it up", agent="author"))
    assert (run.status, run.ending.output) == ("ok", "Mended")
