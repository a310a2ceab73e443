"""An agent's settings as request parameters."""

from typing import Any

from teams.llm.provider import ProviderSpec, ResponseFormat, ThinkingField
from teams.llm.types import ModelRequest
from teams.spec import AgentSpec, Thinking

Parameters = dict[str, Any]

SAMPLING_FIELDS = ("temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty")


def common_parameters(provider: ProviderSpec, request: ModelRequest) -> Parameters:
    """What both transports spell the same way."""
    speaker = request.sampling
    parameters = {name: value for name in SAMPLING_FIELDS if (value := getattr(speaker, name)) is not None}
    if speaker.max_tokens and provider.max_tokens_field != "none":
        parameters[provider.max_tokens_field] = speaker.max_tokens
    if request.tools:
        parameters["tools"] = request.tools
        if speaker.parallel_tool_calls is not None:
            parameters["parallel_tool_calls"] = speaker.parallel_tool_calls
    # Many servers never call a tool while their output is constrained, so then the prompt alone asks for the schema.
    elif response_format := _response_format(provider.response_format, request):
        parameters["response_format"] = response_format
    if provider.stream_options:
        parameters["stream_options"] = {"include_usage": True}
    return parameters


def thinking_of(request: ModelRequest) -> Thinking | None:
    return request.sampling.thinking if isinstance(request.sampling, AgentSpec) else None


def effort_of(thinking: Thinking) -> str:
    """On OpenAI's scale, for servers that take no budget. They agree on nothing above high."""
    if thinking.effort:
        return "high" if thinking.effort == "max" else thinking.effort
    budget = thinking.budget_tokens or 8192
    return "low" if budget <= 2048 else "medium" if budget <= 8192 else "high"


def thinking_parameters(field: ThinkingField, thinking: Thinking) -> Parameters:
    on, budget = thinking.enabled, thinking.budget_tokens
    effort = {"reasoning_effort": thinking.effort} if on and thinking.effort else {}
    match field:
        case "reasoning_effort":
            # Models that cannot reason refuse the parameter, even to turn it off.
            return {field: effort_of(thinking)} if on else {}
        case "reasoning" if on:
            return {field: {"max_tokens": budget} if budget else {"effort": effort_of(thinking)}}
        case "reasoning":
            return {field: {"enabled": False}}
        case "thinking":
            return {field: {"type": "enabled" if on else "disabled"}, **effort}
        case "enable_thinking":
            return {field: on, "thinking_budget": budget} if on and budget else {field: on}
        case "chat_template_kwargs":
            return {field: {"enable_thinking": on, **effort}}
        case _:
            return {}


def _response_format(style: ResponseFormat, request: ModelRequest) -> Parameters | None:
    schema = request.response_schema
    # Hosted services constrain objects only.
    if not schema or schema.get("type") != "object":
        return None
    if style == "json_schema":
        return {"type": style, style: {"name": "reply", "schema": schema}}
    # JSON mode is refused unless the conversation asks for JSON in so many words.
    if style == "json_object" and any("json" in str(each.get("content")).lower() for each in request.messages):
        return {"type": style}
    return None
