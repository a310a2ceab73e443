import json
import random
from statistics import fmean, pstdev
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import Refusal
from common.markdown import render
from evals.comparison import compare
from evals.formats.policy import Policy
from evals.formats.report import Record, Report, ScorerRef
from evals.formats.report_files import Findings, as_junit, as_markdown
from evals.statistics import aggregates, bootstrap_interval, percentile
from evals.verdict import decide
from tests.support.programs import ROOT

VECTORS = json.loads((ROOT / "tests/vectors/gate.json").read_text())


def report(*scores, scorer="quality", version="1", **fields):
    """A score is a number, or the fields of a record."""
    ref = ScorerRef(name=scorer, version=version)
    given = [score if isinstance(score, dict) else {"score": score} for score in scores]
    records = [Record(**{"status": "scored", "caseId": f"c{n}", "scorer": ref, **each}) for n, each in enumerate(given)]
    facts = {"evalSet": {"name": "faq", "version": "1"}, "caseCount": len(scores), "totals": {"targetErrors": 0}}
    return Report(**{**facts, **fields}, records=records, aggregates=aggregates([ref], records))


def verdict(current, policy, baseline=None, strict=False):
    return decide(current, Policy.parse(policy), baseline, strict=strict)


def kinds(*arguments, **options):
    return [failure.kind for failure in verdict(*arguments, **options).failures]


def at_least(limit, **fields):
    return {"thresholds": [{"scorer": "quality", "metric": "avg", "min": limit}], **fields}


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_verdicts_are_those_of_open_multi_agent(vector):
    baseline = Report.parse(vector["baseline"]) if "baseline" in vector else None
    given = verdict(Report.parse(vector["report"]), vector["policy"], baseline)
    failures = [failure.model_dump(exclude={"message"}) for failure in given.failures]
    assert {"pass": given.passed, "failures": failures, "warningCount": len(given.warnings)} == vector["verdict"]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_aggregates_are_those_of_open_multi_agent(vector):
    theirs = Report.parse(vector["report"])
    ours = aggregates([each.scorer for each in theirs.aggregates], theirs.records)
    own = {"applied_count", "by_tag"}
    assert [each.model_dump(exclude=own) for each in ours] == [
        each.model_dump(exclude=own) for each in theirs.aggregates
    ]


def test_three_scores_of_seven_tenths_reach_a_minimum_of_seven_tenths():
    summed_naively = report(0.7, 0.7, 0.7)
    summed_naively.aggregates[0].avg = (0.7 + 0.7 + 0.7) / 3
    assert summed_naively.aggregates[0].avg < 0.7
    assert verdict(summed_naively, at_least(0.7)).passed
    assert kinds(report(0.7, 0.7, 0.699999), at_least(0.7)) == ["threshold"]


def test_per_scorer_limits_take_the_names_that_metrics_take():
    before, after = (report(score, scorer="answer_relevancy") for score in (1, 0.9))
    policy = {"metrics": {"answerRelevancy": {"min": 0.8}}, "baseline": {"perScorer": {"answerRelevancy": 0.05}}}
    assert kinds(after, policy, before, strict=True) == ["regression"]


def test_significant_only_needs_no_limit_beside_it():
    policy = {"baseline": {"significantOnly": True}}
    assert kinds(report(0, 0, 0), policy, report(1, 1, 1)) == ["regression"]
    assert kinds(report(0, 1, 1), policy, report(1, 1, 1)) == []


def test_a_policy_that_bounds_no_score_says_so():
    [warning] = verdict(report(0), {"scorers": [{"type": "exact"}]}, strict=True).warnings
    assert "no limit on any score" in warning


def test_percentiles_are_by_nearest_rank():
    assert [percentile(range(1, size + 1), 95) for size in (1, 20, 21, 60, 100)] == [1, 19, 20, 57, 95]


@pytest.mark.parametrize("on_failure", ["fail", "warn"])
@pytest.mark.parametrize("unfinished", [report(1, aborted=True), report(1, caseCount=2), report()])
def test_an_aborted_partial_or_empty_eval_never_passes(unfinished, on_failure):
    assert kinds(unfinished, {"thresholds": [], "onFailure": on_failure}) == ["incomplete"]


def test_warn_covers_low_scores_but_never_errors_or_a_missing_scorer():
    low = verdict(report(0.1), at_least(0.9, onFailure="warn"))
    assert low.passed
    assert "below the minimum" in low.warnings[0]
    assert kinds(report(1, {"status": "scorer_error"}), at_least(0.9, onFailure="warn")) == ["scorer_health"]
    assert kinds(report(1, scorer="other"), at_least(0.9, onFailure="warn")) == ["missing_scorer"]


def test_a_failure_names_the_worst_cases_first():
    assert verdict(report(1, 0.4, 0.1), at_least(0.9)).failures[0].message.endswith("Cases: c2, c1.")


@pytest.mark.parametrize(
    ("policy", "named"),
    [
        ({}, "needs `thresholds` or `metrics`"),
        ({"threshold": []}, "threshold: Unknown field"),
        ({"baseline": {"maxRegresion": 0}}, "baseline.maxRegresion"),
        ({"thresholds": [{"scorer": "quality", "metric": "avg"}]}, "Give min, max or both"),
        ({"thresholds": [{"scorer": "quality", "metric": "avg", "min": 0.9, "max": 0.1}]}, "min is above max"),
        (at_least(90), "thresholds.0.min"),
        (at_least(False), "should be a number"),
        ({"metrics": {"answerRelevency": {"min": 0.8}}}, "metrics.answerRelevency"),
        ({"metrics": {"quality": {"min": 80}}}, "between 0 and 1"),
        ({"metrics": {"duplicateWork": {"min": 0.9}}}, "takes only `max`"),
    ],
)
def test_a_policy_that_may_not_mean_what_it_says_is_refused(policy, named):
    with pytest.raises(Refusal, match=named):
        verdict(report(1), policy)


def test_the_short_form_bounds_the_share_of_duplicates():
    policy = {"metrics": {"duplicateWork": {"max": 0.1}}}
    assert verdict(report(0.9, scorer="duplicate_work"), policy).passed
    [failure] = verdict(report(0.75, scorer="duplicate_work"), policy).failures
    assert (failure.actual, failure.limit) == (0.25, 0.1)


def test_the_short_form_bounds_the_dearest_case_and_fails_where_a_cost_is_unknown():
    def costing(*amounts):
        return report(*({"score": 1, "usage": {"cost": amount and {"amount": amount}}} for amount in amounts))

    policy = {"metrics": {"costBudget": {"max": 0.05}}}
    assert verdict(costing(0.01, 0.05), policy).passed
    [failure] = verdict(costing(0.01, 0.06), policy).failures
    assert (failure.actual, failure.limit, failure.message[-10:]) == (0.06, 0.05, "Cases: c1.")
    assert kinds(costing(0.01, None), policy) == ["missing_scorer"]


def test_the_short_form_adds_only_the_scorers_that_are_not_there():
    policy = Policy.parse(
        {
            "scorers": [{"name": "on-topic", "type": "answer_relevancy"}],
            "metrics": {"answerRelevancy": {"min": 0.8}, "costBudget": {"max": 0.05}},
        }
    )
    relevancy, cost = policy.all_scorers([])
    assert (relevancy.name, cost.name, cost.max_cost_amount) == ("on-topic", "cost_budget", 0.05)
    assert [rule.scorer for rule in policy.rules([relevancy.ref, cost.ref])] == ["on-topic", "cost_budget"]


def test_with_no_thresholds_a_regression_limit_covers_every_average():
    assert kinds(report(0.5), {"thresholds": [], "baseline": {"maxRegression": 0.1}}, report(1)) == ["regression"]


def test_an_own_gate_fails_when_its_scorer_applied_to_no_case():
    idle = report({"score": 1, "details": {"applicable": False}})
    assert kinds(idle, at_least(0.9)) == []
    assert kinds(idle, at_least(0.9), strict=True) == ["missing_scorer"]


@pytest.mark.parametrize(
    "baseline",
    [report(1, 1, version="2"), report(1, 1, scorer="other"), report(1, 1, aborted=True), report(1)],
    ids=["scorer version", "other scorer", "aborted", "fewer cases"],
)
def test_an_own_gate_fails_when_its_baseline_cannot_be_compared(baseline):
    policy = at_least(0, baseline={"maxRegression": 0})
    assert kinds(report(1, 1), policy, baseline) == []
    assert kinds(report(1, 1), policy, baseline, strict=True) == ["baseline_mismatch"]


def test_a_filtered_eval_is_compared_with_the_same_cases_of_its_baseline():
    assert kinds(report(0.6), at_least(0, baseline={"maxRegression": 0.1}), report(1, 0), strict=True) == ["regression"]


def test_a_policy_can_forgive_a_regression_that_may_be_noise():
    policy = at_least(0, baseline={"maxRegression": 0, "significantOnly": True})
    baseline = report(*[0.5] * 20)
    noisy = verdict(report(*[0.9, 0.05] * 10), policy, baseline)
    assert noisy.passed
    assert "may be noise" in noisy.warnings[0]
    assert kinds(report(*[0.45, 0.4] * 10), policy, baseline) == ["regression"]


def test_the_comparison_pairs_cases():
    comparison = compare(report(1, 0, 0.5), report(0.5, 1, 0.5))
    assert [(change.case_id, change.after) for change in comparison.changes] == [("c0", 1), ("c1", 0)]
    assert (comparison.scorers[0].better, comparison.scorers[0].worse, comparison.scorers[0].cases) == (1, 1, 3)


def test_the_interval_is_as_wide_as_theory_says():
    draw = random.Random(1)
    values = [draw.gauss(0, 1) for _ in range(400)]
    low, high = bootstrap_interval(values)
    assert high - low == pytest.approx(2 * 1.96 / 20, rel=0.15)
    assert bootstrap_interval(values[::-1]) == (low, high)


@given(st.text(st.characters(codec="utf-8"), max_size=40))
def test_any_reason_leaves_junit_well_formed(reason):
    failed = report({"score": 0, "pass": False, "reason": reason, "caseId": reason})
    suite = ElementTree.fromstring(as_junit(Findings(failed, verdict(failed, at_least(1)))).encode())
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == ("faq@1", "1", "1")


def test_junit_is_red_when_the_gate_failed_without_a_failing_record():
    low = report(0.2)
    suite = ElementTree.fromstring(as_junit(Findings(low, verdict(low, at_least(1)))))
    assert [test.get("name") for test in suite] == ["c0#r1 · quality", "gate · threshold · quality · avg"]
    assert suite.get("failures") == "1"


def test_a_reason_stays_text_in_markdown():
    failed = report({"score": 0, "pass": False, "reason": "a | b\n# c ![x](http://x.test) <b>*d*</b> tool_call"})
    page = render(as_markdown(Findings(failed, verdict(failed, at_least(1)))))
    assert "<td>a | b # c ![x](http://x.test) &lt;b&gt;*d*&lt;/b&gt; tool_call</td>" in page


@pytest.mark.parametrize(
    ("score", "limit", "words"),
    [
        (1 / 3, 0.5, "is 0.333, below the minimum of 0.5."),
        (0.7999996, 0.8, "is 0.7999996, below the minimum of 0.8."),
        (0.66662, 0.6667, "is 0.6666, below the minimum of 0.6667."),
        (0.8, 0.80000001, "is 0.8, below the minimum of 0.80000001."),
        (0.00001234, 0.5, "is 0.0000123, below"),
    ],
)
def test_a_message_rounds_a_score_but_never_onto_or_past_its_limit(score, limit, words):
    assert words in verdict(report(score), at_least(limit)).failures[0].message


@pytest.mark.parametrize(("now", "words"), [(2 / 3, "from 0.9 to 0.667, by"), (0.79998, "from 0.9 to 0.79998, by")])
def test_a_regression_reads_as_larger_than_its_limit(now, words):
    [failure] = verdict(report(now), at_least(0, baseline={"maxRegression": 0.1}), report(0.9)).failures
    assert words in failure.message


def test_a_threshold_on_a_budget_fails_if_one_case_s_cost_is_unknown():
    unpriced = {"score": 1, "reason": "The run's cost is unknown.", "details": {"applicable": False}}
    priced, mixed = report(1, 1), report(1, unpriced)
    for each in (priced, mixed):
        each.aggregates[0].scorer.type = "cost_budget"
    assert kinds(priced, at_least(1), strict=True) == []
    [failure] = verdict(mixed, at_least(1), strict=True).failures
    assert failure.message.endswith("cannot be checked on every case. The run's cost is unknown. Cases: c1.")


def test_the_interval_of_many_cases_with_few_distinct_changes_is_that_of_the_normal_curve():
    changes = [-1.0] * 3000 + [0.0] * 15_000 + [0.5] * 2000
    mean, margin = fmean(changes), 1.96 * pstdev(changes) / len(changes) ** 0.5
    assert bootstrap_interval(changes) == pytest.approx((mean - margin, mean + margin), abs=margin / 8)
    assert bootstrap_interval([-1.0] + [0.0] * 20_000)[1] == 0
