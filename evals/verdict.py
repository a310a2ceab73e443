"""Whether a report meets a policy. Nothing that is missing, broken or unfinished counts as a pass."""

from collections import Counter
from collections.abc import Iterable, Iterator

from evals.comparison import by_case, interval, on_the_same_cases, paired
from evals.formats.numbers import beside, brief, plain
from evals.formats.policy import COST_BUDGET, BaselineRules, Policy, Rule
from evals.formats.report import FailureKind, GateFailure, Record, Report, Verdict
from evals.statistics import exceeds

NAMED_CASES = 10
ABOUT_QUALITY = ("threshold", "regression")

Finding = GateFailure | str  # Text is a warning.


def decide(report: Report, policy: Policy, baseline: Report | None = None, *, strict: bool = False) -> Verdict:
    """`strict` is for an eval that omaweb ran itself, where a check that could not be made is a failure."""
    scorers = [aggregate.scorer for aggregate in report.aggregates]
    rules = policy.rules(scorers)
    limits = policy.baseline.for_scorers(scorers) if policy.baseline else None
    if not rules and limits:
        rules = [Rule(each.name) for each in scorers if limits.limit_for(each.name) is not None]
    findings = [
        *_completeness(report),
        *(finding for rule in rules for finding in _threshold(report, rule, strict)),
        *_health(report, policy),
        *_against_baseline(report, rules, limits, baseline, strict),
    ]
    if strict and not rules:
        findings.append("The policy sets no limit on any score, so only errors can fail this gate.")
    if policy.on_failure == "warn":
        findings = [f.message if isinstance(f, GateFailure) and f.kind in ABOUT_QUALITY else f for f in findings]
    failures = [finding for finding in findings if isinstance(finding, GateFailure)]
    warnings = dict.fromkeys(finding for finding in findings if isinstance(finding, str))
    return Verdict(passed=not failures, failures=failures, warnings=list(warnings))


def _completeness(report: Report) -> Iterator[Finding]:
    skipped = Counter(record.scorer.name for record in report.records if record.status == "skipped")
    seen = [each.scored_count + each.error_count + skipped[each.scorer.name] for each in report.aggregates]
    done, total = min(seen, default=0) + report.totals.target_errors, report.sample_count
    if report.aborted or done < total or not total:
        state = f"The eval is incomplete: {done:,} of {total:,} samples ended." if total else "The eval ran no case."
        message = " ".join([state, *(report.warnings or ())])
        yield GateFailure(kind="incomplete", actual=done, limit=total or 1, message=message)


def _threshold(report: Report, rule: Rule, strict: bool) -> Iterator[Finding]:
    aggregate = report.aggregate(rule.scorer, rule.tag)
    if rule.reads == "dollars":
        yield from _dearest_case(report, rule)
    elif aggregate is None:
        lacking = f"no case with the tag {rule.tag}" if report.aggregate(rule.scorer) else "no such scorer"
        yield _failure("missing_scorer", rule, 0, 1, f"{rule} cannot be checked: the report has {lacking}.")
    elif strict and not aggregate.applied_count:
        why = next((record.explanation for record in report.records_of(rule.scorer, rule.tag)), "")
        yield _failure("missing_scorer", rule, 0, 1, f"{rule} cannot be checked: it applied to no case. {why}".strip())
    elif strict and aggregate.scorer.type == COST_BUDGET and (unpriced := _not_applied(report, rule)):
        why = unpriced[0].explanation + _named(record.case_id for record in unpriced)
        yield _failure("missing_scorer", rule, 0, 1, f"{rule} cannot be checked on every case. {why}")
    elif (score := rule.score_in(aggregate)) is None:
        yield _failure("missing_scorer", rule, 0, 1, f"{rule} cannot be checked: it gives no pass or fail.")
    else:
        yield from _bounds(report, rule, score)


def _not_applied(report: Report, rule: Rule) -> list[Record]:
    return [each for each in report.records_of(rule.scorer, rule.tag) if each.status == "scored" and not each.applied]


def _bounds(report: Report, rule: Rule, score: float) -> Iterator[Finding]:
    def read(each: float) -> float:
        return 1 - each if rule.reads == "duplicated" else each

    label = f"{rule.scorer}'s share of duplicated pairs" if rule.reads == "duplicated" else str(rule)
    for limit, sign, side in ((rule.min, -1, "below the minimum"), (rule.max, 1, "above the maximum")):
        if limit is not None and exceeds(sign * (read(score) - limit), 0):
            cases = by_case(report.records_of(rule.scorer, rule.tag), rule.metric == "passRate", rule.metric == "min")
            excess = {case_id: sign * (read(value) - limit) for case_id, value in cases.items()}
            worst = sorted((each for each in excess if exceeds(excess[each], 0)), key=lambda each: -excess[each])
            message = f"{label} is {beside(read(score), limit)}, {side} of {plain(limit)}.{_named(worst)}"
            yield _failure("threshold", rule, read(score), limit, message)


def _dearest_case(report: Report, rule: Rule) -> Iterator[Finding]:
    assert rule.max is not None
    ran = [record for record in report.records if record.status != "target_error"]
    costs = [(record.usage.cost, record.case_id) for record in ran if record.usage and record.usage.cost]
    dollars = sorted(((cost.amount, case_id) for cost, case_id in costs if cost.currency == "USD"), reverse=True)
    if not dollars or len(dollars) < len(ran):
        message = f"{rule.scorer} cannot be checked: a run's cost is unknown. An admin can set the model's price."
        yield GateFailure(kind="missing_scorer", scorer=rule.scorer, metric="cost", actual=0, limit=1, message=message)
    elif over := [case_id for amount, case_id in dollars if exceeds(amount, rule.max)]:
        dearest = beside(dollars[0][0], rule.max)
        message = f"The dearest case cost ${dearest}, above the maximum of ${plain(rule.max)}.{_named(over)}"
        yield GateFailure(
            kind="threshold", scorer=rule.scorer, metric="cost", actual=dollars[0][0], limit=rule.max, message=message
        )


def _health(report: Report, policy: Policy) -> Iterator[Finding]:
    errors = sum(each.error_count for each in report.aggregates)
    tried = errors + sum(each.scored_count for each in report.aggregates)
    failed_runs = report.totals.target_errors
    checks: list[tuple[FailureKind, str, str, int, int, float]] = [
        ("scorer_health", "scorer_error", "scorings", errors, tried, policy.max_scorer_error_rate),
        ("target_health", "target_error", "runs", failed_runs, report.sample_count, policy.max_target_error_rate),
    ]
    for kind, status, what, failed, total, limit in checks:
        if total and exceeds(failed / total, limit):
            broken = [record for record in report.records if record.status == status]
            first = f" The first error: {broken[0].explanation}" if broken else ""
            message = f"{failed:,} of {total:,} {what} ended in an error; the policy allows {plain(limit * 100)}%."
            message += _named(record.case_id for record in broken) + first
            yield GateFailure(kind=kind, actual=failed / total, limit=limit, message=message)


def _against_baseline(
    report: Report, rules: list[Rule], limits: BaselineRules | None, baseline: Report | None, strict: bool
) -> Iterator[Finding]:
    if baseline is None:
        if limits:
            yield "There is no baseline yet, so regressions were not checked."
    elif baseline.eval_set != report.eval_set:
        message = f"The baseline ran {baseline.eval_set}, not {report.eval_set}, so regressions were not checked."
        yield _not_compared(message, fails=not (limits and limits.allow_set_mismatch))
    elif strict and baseline.aborted:
        yield _not_compared("The baseline is an incomplete eval, so regressions were not checked.", fails=True)
    elif (comparable := on_the_same_cases(baseline, report) if strict else baseline) is None:
        yield _not_compared("The baseline did not run all these cases, so regressions were not checked.", fails=True)
    elif limits:
        for rule in rules:
            yield from _regression(report, rule, limits, comparable, strict)
        if strict:
            idle = limits.per_scorer.keys() - {rule.scorer for rule in rules}
            yield from (f"perScorer names {name}, which no threshold covers, so it is unused." for name in sorted(idle))


def _regression(report: Report, rule: Rule, limits: BaselineRules, baseline: Report, strict: bool) -> Iterator[Finding]:
    if (limit := limits.limit_for(rule.scorer)) is None:
        return
    ours, theirs = report.aggregate(rule.scorer, rule.tag), baseline.aggregate(rule.scorer, rule.tag)
    now, before = rule.score_in(ours), rule.score_in(theirs)
    if ours and theirs and ours.scorer.version != theirs.scorer.version:
        versions = f"version {ours.scorer.version} and the baseline's is {theirs.scorer.version}"
        yield _not_compared(f"{rule.scorer} is {versions}, so its regressions were not checked.", fails=strict)
    elif now is None:
        yield f"The report has no {rule}, so its regression was not checked."
    elif before is None or (strict and theirs and 0 in (theirs.scored_count, theirs.applied_count)):
        yield _not_compared(f"The baseline has no {rule}, so its regression was not checked.", fails=strict)
    elif exceeds(before - now, limit):
        pairs = paired(report, baseline, rule.scorer, rule.tag, passes=rule.metric == "passRate")
        fell = sorted((pair for pair in pairs if exceeds(pair.before, pair.after)), key=lambda p: p.after - p.before)
        higher, lower = brief(before, now, keeping=lambda first, second: exceeds(first - second, limit))
        message = f"{rule} fell from {higher} to {lower}, by more than {plain(limit)}."
        message += _named((pair.case_id for pair in fell), "Cases that fell")
        if limits.significant_only and pairs and not exceeds(0, (bounds := interval(pairs))[1]):
            yield f"{message} That may be noise: the 95% interval of the change is {' to '.join(brief(*bounds))}."
        else:
            yield _failure("regression", rule, before - now, limit, message)


def _not_compared(message: str, *, fails: bool) -> Finding:
    return GateFailure(kind="baseline_mismatch", actual=1, limit=0, message=message) if fails else message


def _failure(kind: FailureKind, rule: Rule, actual: float, limit: float, message: str) -> GateFailure:
    return GateFailure(
        kind=kind, scorer=rule.scorer, metric=rule.metric, tag=rule.tag, actual=actual, limit=limit, message=message
    )


def _named(case_ids: Iterable[str], heading: str = "Cases") -> str:
    ids = list(dict.fromkeys(case_ids))
    rest = f" and {len(ids) - NAMED_CASES:,} more" if len(ids) > NAMED_CASES else ""
    return f" {heading}: {', '.join(ids[:NAMED_CASES])}{rest}." if ids else ""
