"""A model call. Each try is a step, so retries and fallbacks are visible and a resume repeats none."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass
from typing import Literal, NamedTuple

from common.schema import Failure
from runs.engine import events as e
from runs.engine.journal import Sink
from runs.engine.model_routes import ModelRoute
from runs.engine.outcomes import Failed
from runs.engine.recording import reuse
from runs.engine.retries import CALL_TIMEOUT_MS, call_delay_ms, timed_out, usage_cut_short
from runs.engine.seat import Seat
from teams.llm.client import call_model, provider_slot
from teams.llm.prices import price_of
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError, ModelRequest, Reply, Usage

SAMPLING = {
    *("max_tokens", "temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty"),
    *("parallel_tool_calls", "extra_body", "thinking"),
}


class Try(NamedTuple):
    """Routes are tried in turn. `lap` counts the times round them, and only the end of a lap waits."""

    key: str
    route: ModelRoute
    lap: int
    ends_lap: bool


@dataclass(slots=True)
class _Stream:
    """Passes a reply on to watchers, and counts it, because a provider bills a call that is cut short too."""

    sink: Sink
    key: str
    chars: int = 0

    def __call__(self, kind: Literal["text", "reasoning"], text: str) -> None:
        self.chars += len(text)
        self.sink.stream(self.key, kind, text)

    def usage_so_far(self, request: ModelRequest) -> Usage | None:
        return usage_cut_short(request, self.chars)


async def ask_model(
    seat: Seat, key: str, routes: list[ModelRoute], request_for: Callable[[ModelRoute], ModelRequest]
) -> tuple[Reply, ModelRoute]:
    journal, number = seat.run.journal, 0
    finished: e.ModelFinished | None = None
    while True:
        lap, position = divmod(number, len(routes))
        number += 1
        this = Try(f"{key}/try/{number}", routes[position], lap + 1, position == len(routes) - 1)
        if recorded := journal.find(e.ModelFinished, this.key):
            seat.count_recorded(e.ModelStarted, finished := recorded)
        else:
            if finished and not seat.run.recording:
                wait_ms = finished.at + (finished.retry_in_ms or 0) - time.time() * 1000
                await seat.within_time(seat.run.pause(wait_ms / 1000))
            finished = await _try(seat, this, request_for(this.route))
        if finished.reply:
            return finished.reply, this.route
        if finished.error and finished.retry_in_ms is None:
            raise Failed.again(finished.error, retryable=finished.retryable)


async def _try(seat: Seat, this: Try, request: ModelRequest) -> e.ModelFinished:
    run = seat.run
    seat.admit_step()
    if run.recording:
        started = _start(seat, this, request)
        if difference := run.recording.request_difference(started, request.messages):
            run.journal.append(started)
            run.stop("error", difference)
            return run.journal.append(_finish(seat, this, error=difference))
        finished = run.recording.answer(e.ModelFinished, this.key, seat.key)
        run.journal.append(reuse(started))
        return run.journal.append(finished)
    provider = run.resources.providers.get(this.route.provider)
    if provider is None:
        raise _no_provider(seat, this.route)
    async with AsyncExitStack() as slots:
        for slot in _slots(seat, provider):
            await seat.within_time(slots.enter_async_context(slot))
            seat.admit_step()
        await run.journal.commit(_start(seat, this, request))
        finished = run.journal.append(await _call(seat, this, provider, request))
    run.enforce_budget()
    return finished


def _no_provider(seat: Seat, route: ModelRoute) -> Failed:
    if route.provider:
        return Failed("UNKNOWN_PROVIDER", f"The provider {route.provider} no longer exists. An admin can add it.")
    advice = "Give it a provider and a model, or start the run with one agent or a task list."
    return Failed("UNKNOWN_PROVIDER", f"The {seat.agent.name} has no model, as every agent is external. {advice}")


def _slots(seat: Seat, provider: ProviderSpec) -> list[AbstractAsyncContextManager[None]]:
    slots = [provider_slot(provider)] if provider.max_concurrency else []
    # The scheduler limits an agent's tasks. This covers its delegated work too, and cannot deadlock.
    if limit := seat.agent.max_concurrency:
        slots.insert(0, seat.run.agent_slots.setdefault(seat.agent.name, asyncio.Semaphore(limit)))
    return slots


async def _call(seat: Seat, this: Try, provider: ProviderSpec, request: ModelRequest) -> e.ModelFinished:
    timeout_ms = seat.agent.call_timeout_ms or CALL_TIMEOUT_MS
    stream = _Stream(seat.run.journal.sink, this.key)
    try:
        reply, usage = await seat.within_time(call_model(provider, request, stream, seat.egress), timeout_ms / 1000)
    except Failed as failed:
        charge = _charge(provider, request.model, stream.usage_so_far(request))
        return _finish(seat, this, error=failed.failure, retryable=failed.retryable, **charge)
    except (ModelError, TimeoutError) as raised:
        error = raised if isinstance(raised, ModelError) else timed_out(timeout_ms)
        fall_back = error.retryable and not this.ends_lap
        return _finish(
            seat,
            this,
            error=Failure(code=error.code, message=error.message),
            retryable=error.retryable,
            retry_in_ms=0 if fall_back else call_delay_ms(error, this.lap, seat.run.settings.max_call_retries),
            **_charge(provider, request.model, error.usage or stream.usage_so_far(request)),
        )
    return _finish(seat, this, reply=reply, **_charge(provider, request.model, usage))


def _charge(provider: ProviderSpec, model: str, usage: Usage | None) -> dict[str, object]:
    if usage is None:
        return {}
    price = price_of(provider, model)
    return {"usage": usage, "cost": price.cost(usage) if price else None}


def _start(seat: Seat, this: Try, request: ModelRequest) -> e.ModelStarted:
    chosen = request.sampling.model_fields_set & SAMPLING
    return e.ModelStarted(
        key=this.key,
        task=seat.task_id,
        parent=seat.key,
        provider=this.route.provider,
        model=this.route.model,
        why=this.route.why,
        messages=seat.run.journal.transcripts.shorten(seat.key, request.messages),
        tools=[tool["function"]["name"] for tool in request.tools],
        settings=request.sampling.model_dump(mode="json", include=chosen, exclude_defaults=True) if chosen else {},
    )


def _finish(seat: Seat, this: Try, **outcome: object) -> e.ModelFinished:
    return e.ModelFinished.model_validate(
        {"key": this.key, "task": seat.task_id, "parent": seat.key, "cost": 0, **outcome}
    )
