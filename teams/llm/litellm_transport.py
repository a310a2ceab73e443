"""Stream a reply through litellm, from a service that has a wire format of its own."""

import re
from collections.abc import Sequence
from typing import Any

from teams.llm.assembler import Assembler, Chunk
from teams.llm.connections import NETWORK_ERRORS
from teams.llm.egress import EgressDenied, check_egress
from teams.llm.failures import cut_stream, http_failure
from teams.llm.litellm_http import Exchange, exchange_with
from teams.llm.litellm_loader import load_litellm
from teams.llm.parameters import Parameters, common_parameters, effort_of, thinking_of, thinking_parameters
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError, ModelRequest
from teams.llm.vendors import VENDORS, endpoint_of
from teams.policies import EgressPolicy
from teams.spec import Thinking

# Given no key, litellm would send the one in the environment.
NO_KEY = "none"
# The engine cancels a call that takes too long, so litellm's own timeout must never come first.
TIMEOUT_S = 86_400

_NOISE = re.compile(r"litellm\.\w+: |(Traceback|Original exception:).*", re.DOTALL)


async def stream_reply(reply: Assembler, egress: Sequence[EgressPolicy]) -> None:
    provider = reply.provider
    _check_route(provider, egress)
    arguments = _parameters(provider, reply.request) | _credentials(provider)
    litellm = await load_litellm()
    async with exchange_with(provider, egress) as exchange:
        try:
            await _read(await litellm.acompletion(**arguments, stream=True), reply, exchange)
            if exchange.unstreamed:
                # The server ignored `stream`. litellm is handed the answer it gave, and no second request is made.
                whole = await litellm.acompletion(**arguments | {"stream_options": None})
                reply.add(whole.model_dump(exclude_none=True))
        except Exception as error:  # litellm raises many kinds, with no common base.
            raise exchange.failure or _failure(provider, error) from None


async def _read(stream: Any, reply: Assembler, exchange: Exchange) -> None:
    try:
        async for part in stream:
            if exchange.unstreamed:
                return
            chunk: Chunk = part.model_dump(exclude_none=True)
            # litellm makes up a finish reason for some streams that just end.
            if not (stream.received_finish_reason or stream.received_any_finish_reason):
                for choice in chunk["choices"]:
                    choice.pop("finish_reason", None)
            reply.add(chunk)
    except Exception:
        if not exchange.unstreamed:
            raise
    finally:
        await stream.aclose()


def _check_route(provider: ProviderSpec, egress: Sequence[EgressPolicy]) -> None:
    if not egress:
        return
    endpoint = endpoint_of(provider)
    if endpoint is None:
        message = f"An egress policy applies, and provider {provider.name} has no URL to check. An admin can set one."
        raise EgressDenied("EGRESS_POLICY_TARGET_UNRESOLVED", message)
    check_egress(endpoint, egress)
    if provider.vendor not in VENDORS or provider.aws_credential_chain:
        message = f"An egress policy applies, and provider {provider.name} may make requests that cannot be checked."
        advice = f"Use an OpenAI-compatible provider, or one of {', '.join(VENDORS)} with a key."
        raise EgressDenied("EGRESS_POLICY_UNSUPPORTED", f"{message} {advice}")


def _parameters(provider: ProviderSpec, request: ModelRequest) -> Parameters:
    vendor = VENDORS.get(provider.vendor or "")
    parameters = common_parameters(provider, request)
    # Kept apart from litellm's own arguments, which include the URL and the key.
    extra_body = provider.extra_body | request.sampling.extra_body
    if (thinking := thinking_of(request)) and provider.thinking_field == "reasoning_effort":
        parameters |= _thinking(thinking, takes_budget=bool(vendor and vendor.takes_thinking_budget))
    elif thinking:
        extra_body = thinking_parameters(provider.thinking_field, thinking) | extra_body
    for name in vendor.refuses if vendor else ():
        parameters.pop(name, None)
    return parameters | {
        "model": f"{provider.vendor}/{request.model.removeprefix(f'{provider.vendor}/')}",
        "messages": request.messages,
        "extra_body": extra_body or None,
        "drop_params": True,
        "max_retries": 0,
        "timeout": TIMEOUT_S,
    }


def _thinking(thinking: Thinking, takes_budget: bool) -> Parameters:
    if not thinking.enabled:
        return {"reasoning_effort": "none"}
    if thinking.budget_tokens and takes_budget:
        return {"thinking": {"type": "enabled", "budget_tokens": thinking.budget_tokens}}
    return {"reasoning_effort": effort_of(thinking)}


def _credentials(provider: ProviderSpec) -> Parameters:
    key = provider.key()
    credentials = {"api_base": endpoint_of(provider), "api_key": key or NO_KEY}
    if provider.vendor == "azure":
        credentials["api_version"] = provider.api_version or "v1"
    if provider.vendor == "bedrock":
        credentials["aws_region_name"] = provider.region
    if provider.aws_credential_chain:
        credentials["api_key"] = None
    if provider.access_key_id:
        credentials |= {"api_key": "", "aws_session_token": ""}
        credentials |= {"aws_access_key_id": provider.access_key_id, "aws_secret_access_key": key or NO_KEY}
    return credentials


def _failure(provider: ProviderSpec, error: Exception) -> ModelError:
    """For what did not come as an HTTP error: a fault in the stream, or a request that litellm would not make."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ModelError):
            return cause
        if isinstance(cause, NETWORK_ERRORS) or "ended before a finish_reason" in str(cause):
            return cut_stream(provider)
        cause = cause.__context__
    status = getattr(error, "status_code", None) or 500
    return http_failure(provider, status if status < 500 else 200, _NOISE.sub("", str(error)), {})
