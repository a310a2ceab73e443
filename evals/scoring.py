"""Runs a sample's scorers on the event loop, so that a slow judge holds no thread."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any

from pydantic import ValidationError

from common.db import in_database
from evals.claims import Claim, ClaimLost, Scored
from evals.formats.report import Result
from evals.formats.request import GateSpec
from evals.formats.sets import CaseSpec
from evals.progress import labels, spec_of
from evals.scorers.base import Scorer, ScorerError, Skip, Subject, scorer_error
from evals.scorers.catalog import scorer_types
from runs.engine.events import read_event
from runs.engine.request import RunSpec
from runs.engine.retries import call_with_retries
from runs.models import stored_journals
from runs.trace import Trace
from teams.llm.egress import server_policies
from teams.llm.prices import price_of
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError, ModelRequest, Usage
from teams.providers import provider_specs

HEARTBEAT_S = 2
MOST_CLAIMS = 4


class Scoring:
    def __init__(self, claim: Claim, providers: dict[str, ProviderSpec], journal: list[str] | None) -> None:
        self.claim, self.providers, sample = claim, providers, claim.sample
        self.spec: GateSpec = spec_of(claim.gate.id)
        self.scorers = _scorers_of(claim.gate.id)
        self.stopped = asyncio.Event()
        self.subject = Subject(
            case=sample.case.spec,
            output=sample.output,
            structured=sample.structured,
            tokens=sample.tokens,
            cost=sample.cost,
            duration_ms=sample.duration_ms,
            metadata=sample.case.spec.metadata | labels(claim.gate, sample.case.name, sample.repeat),
            load_trace=cache(partial(_trace, self.spec.run, sample.case.spec, journal)) if journal else None,
            ask=self._ask,
        )

    async def run(self) -> Scored:
        """Raises ClaimLost if another worker took the sample meanwhile."""
        heartbeat = asyncio.create_task(self._keep_claim())
        try:
            results = {name: await self._result(scorer) for name, scorer in self.scorers.items()}
            return Scored(self.claim.sample, results)
        finally:
            heartbeat.cancel()

    async def _result(self, scorer: Scorer | None) -> Result:
        if scorer is None:
            return scorer_error("This scorer's plug-in is not installed on the worker.")
        if self.claim.sample.claims > MOST_CLAIMS:
            return scorer_error(f"Scoring this sample was cut short {MOST_CLAIMS} times, and is not tried again.")
        return await scorer.result(self.subject)

    async def _keep_claim(self) -> None:
        with suppress(ClaimLost):
            while True:
                await asyncio.sleep(HEARTBEAT_S)
                if not await in_database(self.claim.renew):
                    self.stopped.set()
        self.stopped.set()

    async def _ask(self, key: str, provider_name: str, request: ModelRequest) -> str:
        """A call whose reply is recorded is not made again."""
        if key not in self.claim.sample.replies:
            if not (provider := self.providers.get(provider_name)):
                raise ScorerError(f"There is no provider called {provider_name}.")
            if not await in_database(self.claim.may_ask):
                raise Skip("The eval stopped before the judge was asked.")
            tries: list[Usage] = []
            reply = await self._unless_stopped(self._call(provider, request, tries.append))
            tokens = sum(usage.input_tokens + usage.output_tokens for usage in tries)
            await in_database(lambda: self.claim.record_reply(key, reply, tokens, _cost(provider, request, tries)))
        recorded: dict[str, str] = self.claim.sample.replies[key]
        if "error" in recorded:
            raise ScorerError(recorded["error"])
        return recorded["text"]

    async def _unless_stopped(self, asking: Coroutine[Any, Any, dict[str, str]]) -> dict[str, str]:
        call, stop = asyncio.create_task(asking), asyncio.create_task(self.stopped.wait())
        try:
            await asyncio.wait([call, stop], return_when=asyncio.FIRST_COMPLETED)
            if not call.done():
                raise Skip("The eval stopped before the judge answered.")
            return call.result()
        finally:
            call.cancel()
            stop.cancel()

    async def _call(
        self, provider: ProviderSpec, request: ModelRequest, charge: Callable[[Usage], None]
    ) -> dict[str, str]:
        run = self.spec.run
        egress = [*server_policies(), *run.egress, *filter(None, [run.team.orchestrator.egress_policy])]
        try:
            reply = await call_with_retries(provider, request, egress, charge)
        except ModelError as error:
            return {"error": f"{error.message} ({error.code})"}
        return {"error": "The reply was cut off by the token limit."} if reply.truncated else {"text": reply.text}


def scorings_for(gate_id: str, claims: Sequence[Claim]) -> list[Scoring]:
    """Call it on a database thread, and await each one's `run` on the loop."""
    if not claims:
        return []
    usable = [scorer for scorer in _scorers_of(gate_id).values() if scorer]
    providers = provider_specs() if any(scorer.model_judges() for scorer in usable) else {}
    reads_traces = any(scorer.reads_trace for scorer in usable)
    # Read now, because each is folded later in a scorer's thread, which has no database.
    journals = stored_journals([claim.sample.run_id for claim in claims]) if reads_traces else {}
    return [Scoring(claim, providers, journals.get(claim.sample.run_id)) for claim in claims]


@lru_cache(32)
def _scorers_of(gate_id: str) -> dict[str, Scorer | None]:
    scorers: dict[str, Scorer | None] = {}
    for stored in spec_of(gate_id).scorers:
        scorers[stored["name"]] = None
        with suppress(KeyError, ValidationError):
            scorers[stored["name"]] = scorer_types()[stored["type"]].model_validate(stored)
    return scorers


def _trace(run: RunSpec, case: CaseSpec, journal: list[str]) -> Trace:
    """The gate's spec stands in for the run's own copy, which for a large team takes longer to read than the run."""
    return Trace.of(run.model_copy(update={"goal": case.goal}), map(read_event, journal))


def _cost(provider: ProviderSpec, request: ModelRequest, tries: list[Usage]) -> float | None:
    if not any(usage.input_tokens or usage.output_tokens for usage in tries):
        return 0
    price = price_of(provider, request.model)
    return sum(map(price.cost, tries)) if price else None
