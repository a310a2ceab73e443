"""Sort what went wrong at a provider into a stable code, whether to try again, and what to fix."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from common.text import clean, excerpt
from teams.llm.provider import ProviderSpec
from teams.llm.types import ModelError

LONGEST_DETAIL = 600

_TOO_LONG = re.compile(
    r"context[ _-]?(length|window|size|limit)|maximum context|(prompt|input) (is )?too long|too many (input )?tokens"
    r"|input token count.*exceeds|maximum prompt length|exceeded model token limit|range of input length"
    r"|prompt exceeds max length|exceeds? max message tokens|longer than the maximum model length"
    r"|reduce the length of the messages|request_too_large",
    re.IGNORECASE,
)
_OUT_OF_CREDIT = re.compile(
    r"insufficient[ _](quota|balance|credits?)|credit balance is too low|exceeded_current_quota|arrearage"
    r"|billing_(hard_limit|not_active)|AccountOverdue|余额不足",
    re.IGNORECASE,
)
# Gemini sends no Retry-After, and names the wait in the body.
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d{1,9}(?:\.\d+)?)s"')
_SETTING_FOR_PARAMETER = {
    "response_format": "responseFormat",
    "stream_options": "streamOptions",
    "max_tokens": "maxTokensField",
    "max_completion_tokens": "maxTokensField",
    "reasoning_effort": "thinkingField",
}


def http_failure(provider: ProviderSpec, status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    """A status of 200 stands for an error that came inside a successful response."""
    said = f"Provider {provider.name} {'failed' if status == 200 else f'answered {status}'}: {_detail(provider, body)}"
    if 300 <= status < 400:
        return ModelError("PROVIDER_REDIRECTED", f"{said} No redirect is followed: set its URL to the final address.")
    if status == 402 or _OUT_OF_CREDIT.search(body):
        return ModelError("PROVIDER_QUOTA_EXCEEDED", f"{said} Add credit to that account, or use another provider.")
    if status in (401, 403) or "API_KEY_INVALID" in body:
        return ModelError("PROVIDER_AUTH_FAILED", f"{said} An admin must check its key under Settings, Providers.")
    if status == 429:
        delay = _RETRY_DELAY.search(body)
        wait = float(delay[1]) * 1000 if delay else retry_after_ms(headers)
        return ModelError("PROVIDER_RATE_LIMITED", said, retryable=True, retry_after_ms=wait)
    if status == 413 or _TOO_LONG.search(body):
        return ModelError("CONTEXT_LENGTH_EXCEEDED", f"{said} Send less, or choose a model with a larger context.")
    if status in (200, 408, 409) or status >= 500:
        return ModelError("PROVIDER_ERROR", said, retryable=True, retry_after_ms=retry_after_ms(headers))
    if status == 404:
        return ModelError("MODEL_NOT_FOUND", f"{said} Check the model's name, and the provider's URL.")
    return ModelError("PROVIDER_REJECTED_REQUEST", f"{said} {_advice(body)}")


def connection_failure(provider: ProviderSpec, error: BaseException) -> ModelError:
    detail = _detail(provider, re.sub(r" ssl:(<.*?>|\w+)", "", str(error)) or type(error).__name__)
    message = f"Provider {provider.name} could not be reached: {detail} Check its URL, and that the server is up."
    return ModelError("PROVIDER_UNREACHABLE", message, retryable=True)


def cut_stream(provider: ProviderSpec) -> ModelError:
    return ModelError(
        "STREAM_INTERRUPTED", f"Provider {provider.name} stopped halfway through a reply.", retryable=True
    )


def unreadable_answer(provider: ProviderSpec, body: str) -> ModelError:
    message = f"Provider {provider.name} sent an answer that omaweb cannot use: {_detail(provider, body)}"
    return ModelError("PROVIDER_ERROR", f"{message} Check its URL, which often ends in /v1.", retryable=True)


def _advice(body: str) -> str:
    for parameter, setting in _SETTING_FOR_PARAMETER.items():
        if parameter in body:
            return f"If the server does not take {parameter}, an admin can change the provider's {setting} setting."
    return "Check the agent's model and its sampling settings."


def _detail(provider: ProviderSpec, body: str) -> str:
    """The provider's own words, as a sentence. Some servers quote the key that they refused."""
    try:
        text = _message_in(orjson.loads(body)) or body
    except orjson.JSONDecodeError:
        text = body
    if key := provider.key():
        text = re.sub(rf"(?<![A-Za-z]){re.escape(key)}(?![A-Za-z])" if len(key) < 8 else re.escape(key), "[key]", text)
    return excerpt(clean(text), LONGEST_DETAIL).rstrip(".") + "." if text.strip() else "(no message)."


def _message_in(answer: Any) -> str:
    if isinstance(answer, list) and answer:
        return _message_in(answer[0])
    if isinstance(answer, dict):
        return _message_in(answer.get("error") or answer.get("message") or answer.get("detail"))
    return answer if isinstance(answer, str) else ""


def retry_after_ms(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            wait = float(headers["retry-after-ms"])
        elif ":" in value:
            wait = (parsedate_to_datetime(value).timestamp() - time.time()) * 1000
        else:
            wait = float(value) * 1000
    except ValueError:
        return None
    return max(0, wait) if math.isfinite(wait) else None
