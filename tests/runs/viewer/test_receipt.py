from runs.engine import events as ev
from runs.receipt import receipt_of
from tests.runs.viewer.journals import BROKEN, Journal, planned

REQUIRED = {"governanceIntent": "required", "requiredRoles": ["author", "editor"]}
IN_ORDER = {**REQUIRED, "requiredOrder": ["author", "editor"]}


def receipt(journal, status="ok"):
    journal.add(ev.RunFinished(status=status))
    return receipt_of("a" * 32, journal.trace()).model_dump(mode="json")


def test_a_receipt_says_who_worked_from_whose_result():
    journal = Journal(planned("draft", role="maker"), planned("polish", "draft"), planned("edit", "polish"))
    journal.work("draft")
    journal.work("polish")
    journal.work("edit", "editor")
    told = receipt(journal)
    assert told["executionOrder"] == told["rolesExecuted"] == ["author", "editor"]
    assert told["dependencyEdges"] == [{"from": "author", "to": "editor"}]
    assert (told["mode"], told["independentReviewOccurred"], told["partial"]) == ("multi-agent", True, False)
    assert (told["taskRolesExecuted"], told["totalTokens"]) == (["maker"], {"input": 300, "output": 60})
    assert (told["durationMs"], told["governanceConclusion"]) == (150, "not-applicable")


def test_required_roles_in_order_satisfy_governance_even_through_another_agent():
    journal = Journal(planned("draft"), planned("vet", "draft"), planned("edit", "vet"), **IN_ORDER)
    for task, agent in [("draft", "author"), ("vet", "lawyer"), ("edit", "editor")]:
        journal.work(task, agent)
    assert receipt(journal)["governanceConclusion"] == "satisfied"


def test_a_role_that_failed_does_not_count():
    journal = Journal(planned("draft"), planned("edit", "draft"), **IN_ORDER)
    journal.work("draft")
    journal.work("edit", "editor", error=BROKEN)
    told = receipt(journal, "error")
    assert (told["governanceConclusion"], told["governanceFaults"]) == ("unsatisfied", ["editor completed no task."])
    assert (told["rolesExecuted"], told["rolesFailed"], told["partial"]) == (["author"], ["editor"], True)


def test_roles_in_the_wrong_order_do_not_satisfy_governance():
    journal = Journal(planned("edit"), planned("draft", "edit"), **IN_ORDER)
    journal.work("edit", "editor")
    journal.work("draft")
    assert receipt(journal)["governanceConclusion"] == "unsatisfied"


def test_roles_that_never_saw_each_others_work_are_no_review():
    journal = Journal(planned("draft"), planned("edit"), **REQUIRED)
    journal.add(ev.RunRouted(mode="team", source="override", reasons=[], flags=["governance-overridden"]))
    journal.work("draft")
    journal.work("edit", "editor")
    told = receipt(journal)
    assert (told["governanceConclusion"], told["governanceReason"]) == ("unsatisfied", "overridden")
