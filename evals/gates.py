"""Starting, cancelling, scoring again and pinning. All that can be refused is refused here, before anything runs."""

from typing import Any

from django.contrib.auth.models import User

from common.access import OPERATE, require
from common.db import write_transaction
from common.errors import Conflict, Issue, NotFound, Refusal
from common.text import clean
from evals import progress
from evals.formats.policy import Policy
from evals.formats.report import Report, Verdict
from evals.formats.request import NO_BASELINE, Budget, GateRequest, GateSpec, ScoringRequest, VerdictRequest
from evals.models import EvalSet, Gate, Setup, SetVersion
from evals.policies import resolve_policy
from evals.reports import report_of
from evals.scorers.base import Scorer
from evals.sets import get_version, lock_set
from evals.verdict import decide
from runs.engine.request import RunRequest, RunSpec
from runs.saved_plans import get_plan
from runs.start import prepare
from teams.catalog import find_team
from teams.checks import price_issues
from teams.model_uses import model_uses
from teams.providers import provider_specs

MAX_COST = "budget.maxCost"


def get_gate(gate_id: str) -> Gate:
    if gate := Gate.objects.select_related("version__eval_set").filter(pk=clean(gate_id)).first():
        return gate
    raise NotFound(f"There is no gate with the id {gate_id}.")


def start_gate(request: GateRequest, user: User, like: RunSpec | None = None) -> Gate:
    require(user, OPERATE, "run evals")
    version = get_version(request.eval_set)
    run = _run_spec(request, user, like)
    plan_name = request.plan if isinstance(request.plan, str) else None
    scoring = _scoring(request, run)
    with write_transaction():
        lock_set(version.eval_set_id)
        SetVersion.objects.filter(pk=version.pk).update(used=True)
        version.refresh_from_db()
        defaults, wanted = version.header.defaults, set(request.tags)
        cases = version.cases.order_by("pk").values_list("pk", "tags")
        spec = GateSpec(
            run=run,
            plan_name=plan_name,
            case_keys=[key for key, tags in cases if not wanted or not wanted.isdisjoint(tags)],
            tags=request.tags,
            concurrency=request.concurrency or defaults.concurrency,
            **scoring,
        )
        gate = Gate(version=version, target=_target(request, run), repeats=request.repeats or defaults.repeats)
        return _begin(gate, spec, request, user)


def rescore_gate(source: Gate, request: ScoringRequest, user: User) -> Gate:
    """A new gate over the answers that `source` got."""
    require(user, OPERATE, "run evals")
    _require_complete(source, "scored again")
    earlier = progress.spec_of(source.id)
    changes = {**_scoring(request, earlier.run), "concurrency": request.concurrency or earlier.concurrency}
    if (saved := find_team(earlier.run.team.name)) and (fence := saved.spec.orchestrator.egress_policy):
        # Judges are asked now, so they also obey what the team has gained since.
        changes["run"] = earlier.run.model_copy(update={"egress": [*earlier.run.egress, fence]})
    gate = Gate(
        version=source.version, target=source.target, repeats=source.repeats, metadata=source.metadata, source=source
    )
    with write_transaction():
        lock_set(source.eval_set_id)
        return _begin(gate, earlier.model_copy(update=changes), request, user)


def cancel_gate(gate_id: str, user: User) -> None:
    require(user, OPERATE, "cancel evals")
    with write_transaction():
        gate = progress.lock_gate(get_gate(gate_id).id)
        if gate.ended:
            raise Conflict("This eval has already ended.")
        if not gate.stop_reason:
            gate.cancelled = True
            progress.stop(gate, f"{user.get_username()} cancelled it.")
            gate.save()


def pin_baseline(eval_set: EvalSet, gate: Gate | None, user: User) -> None:
    require(user, OPERATE, "pin a baseline")
    if gate:
        _require_complete(gate, "a baseline")
    with write_transaction():
        eval_set.baseline = gate
        eval_set.save(update_fields=["baseline"])


def verdict_for(request: VerdictRequest) -> Verdict:
    baseline = request.baseline
    if isinstance(baseline, str):
        baseline = None if baseline == NO_BASELINE else report_of(_ended_gate(baseline))
    return decide(request.report, resolve_policy(request.policy)[0], baseline)


def _run_spec(request: GateRequest, user: User, like: RunSpec | None) -> RunSpec:
    plan = get_plan(request.plan)[1] if isinstance(request.plan, str) else request.plan
    asked = {"team": request.team, "agent": request.agent, "plan": plan, "options": request.options}
    run = prepare(RunRequest.parse({**asked, "goal": "Each case's input goes here."}), user, like)
    if request.budget.max_cost:
        providers = provider_specs()
        used = dict.fromkeys((use.provider, use.model) for use in model_uses(run.team) if use.provider and use.model)
        if issues := [issue for name, model in used for issue in price_issues(providers[name], model, MAX_COST)]:
            raise Refusal(issues=issues)
    return run.model_copy(update={"unattended": "approve" if request.auto_approve else "fail"})


def _target(request: GateRequest, run: RunSpec) -> str:
    team = run.team.name if isinstance(request.team, str) else f"{run.team.name} (unsaved)"
    plan = f"plan {request.plan}" if isinstance(request.plan, str) else "a given plan" if request.plan else None
    return " · ".join(filter(None, [team, run.agent, plan]))


def _scoring(request: ScoringRequest, run: RunSpec) -> dict[str, Any]:
    policy, policy_name = resolve_policy(request.policy)
    scorers = [scorer.model_copy(deep=True) for scorer in policy.all_scorers(request.scorers)]
    if not scorers:
        raise Refusal("Add a scorer, or name one under the policy's `metrics`.")
    _refuse_mismatches(policy, request.scorers, scorers)
    _complete_judges(scorers, run, request.budget)
    chosen = request.scorers if policy_name else policy.with_own_scorers(request.scorers)
    return {
        "scorers": [scorer.model_dump(mode="json") for scorer in scorers],
        "chosen_scorers": [scorer.model_dump(mode="json") for scorer in chosen],
        "policy": Policy.model_validate({**dict(policy), "scorers": []}),
        "policy_name": policy_name,
        "baseline_decides": bool(request.baseline or policy.baseline),
        "budget": request.budget,
    }


def _refuse_mismatches(policy: Policy, given: list[Scorer], scorers: list[Scorer]) -> None:
    names = [scorer.name for scorer in scorers]
    for rule in policy.rules([scorer.ref for scorer in scorers]):
        if rule.scorer not in names:
            raise Refusal(f"The policy has a threshold for {rule.scorer}, but the scorers are {', '.join(names)}.")
    own = {scorer.name: scorer.model_dump() for scorer in policy.scorers}
    for scorer in given:
        if own.get(scorer.name, scorer.model_dump()) != scorer.model_dump():
            raise Refusal(f"The policy sets up {scorer.name} in another way. Remove or rename the one that you gave.")


def _complete_judges(scorers: list[Scorer], run: RunSpec, budget: Budget) -> None:
    providers, issues = provider_specs(), []
    default_provider, default_model = run.team.model_of(run.team.coordinator)
    for scorer in scorers:
        for number, judge in enumerate(scorer.model_judges()):
            judge.provider, judge.model = judge.provider or default_provider, judge.model or default_model
            path = f"scorers.{scorer.name}.judges.{number}"
            if judge.provider not in providers:
                issues.append(Issue(f"Name one of the providers: {', '.join(providers)}", f"{path}.provider"))
            elif not judge.model:
                issues.append(Issue("Name the judge's model", f"{path}.model"))
            elif budget.max_cost:
                issues += price_issues(providers[judge.provider], judge.model, MAX_COST)
    if issues:
        raise Refusal(issues=issues)


def _begin(gate: Gate, spec: GateSpec, request: ScoringRequest, user: User) -> Gate:
    gate.eval_set, gate.started_by = gate.version.eval_set, user
    gate.metadata = gate.metadata | request.metadata
    gate.scorers = [{key: scorer[key] for key in ("name", "version", "type")} for scorer in spec.scorers]
    gate.total = len(spec.case_keys) * gate.repeats
    if unknown := [tag for tag in spec.tags if tag not in gate.version.tags]:
        gate.stop_reason = f"No case has the tag {' or '.join(unknown)}."
    elif not gate.total:
        gate.stop_reason = "The set has no case."
    if request.baseline is None:
        gate.baseline_id = gate.eval_set.baseline_id or ""
    elif isinstance(request.baseline, str) and request.baseline != NO_BASELINE:
        gate.baseline_id = _ended_gate(request.baseline).id
    gate.save(force_insert=True)
    report = request.baseline.model_dump_json() if isinstance(request.baseline, Report) else ""
    Setup.objects.create(gate=gate, definition=spec.model_dump_json(), baseline=report)
    progress.wake(gate.id)
    return gate


def _ended_gate(gate_id: str) -> Gate:
    if not (gate := get_gate(gate_id)).ended:
        raise Conflict(f"The gate {gate_id} is still running, so it cannot be a baseline yet.")
    return gate


def _require_complete(gate: Gate, role: str) -> None:
    if not gate.complete:
        raise Conflict(f"Only an eval that ran to its end can be {role}. {gate.stop_reason}".strip())
