"""Span names and attributes: OpenTelemetry's GenAI conventions, and open-multi-agent's `oma.` ones for the rest."""

import json
from typing import Any

from common.redaction import redact_json
from runs.engine import events as ev
from runs.models import Run
from runs.trace import Span, Trace
from runs.trace_content import without_content
from teams.llm.types import Message, Reply

Attributes = dict[str, Any]

OPERATIONS = {"run": "invoke_workflow", "agent": "invoke_agent", "model": "chat", "tool": "execute_tool"}
OTHER_NAMES = {"task": "execute_task", "approval": "await_approval", "wait": "wait"}
REQUEST_SETTINGS = ("max_tokens", "temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty")


def name_of(span: Span) -> str:
    return f"{OPERATIONS[span.kind]} {span.name}" if span.kind in OPERATIONS else OTHER_NAMES[span.kind]


def run_attributes(run: Run) -> Attributes:
    own = {"oma.run.id": run.id, "oma.run.relation": run.relation or None, "gen_ai.workflow.name": run.team_name}
    return _present(own | {f"oma.meta.{name}": value for name, value in redact_json(run.metadata).items()})


def attributes_of(trace: Trace, span: Span) -> Attributes:
    attributes: Attributes = {
        "gen_ai.operation.name": OPERATIONS.get(span.kind),
        "oma.status": span.status,
        "oma.task.id": span.task,
        "oma.reused": span.reused or None,
        "error.type": span.error and span.error.code,
    }
    if span.kind == "task":
        attributes |= _task_attributes(trace, span)
    # Backends add up usage, and a reused step was paid for by another run.
    if span.usage and not span.reused:
        attributes |= {
            "gen_ai.usage.input_tokens": span.usage.input_tokens,
            "gen_ai.usage.output_tokens": span.usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": span.usage.cached_tokens or None,
            "gen_ai.usage.cache_creation.input_tokens": span.usage.cache_write_tokens or None,
            "oma.usage.estimated": span.usage.estimated or None,
            "oma.usage.cost": span.cost,
        }
    for event in span.events:
        attributes |= _told_by(event)
    return _present(attributes)


def _task_attributes(trace: Trace, span: Span) -> Attributes:
    task = trace.state.tasks[span.key]
    return {
        "oma.task.title": without_content(task.spec).title,
        "oma.task.role": task.spec.role,
        "oma.task.retries": len(span.each(ev.TaskRetried)),
        "gen_ai.agent.name": task.assignee,
    } | {f"oma.task.meta.{name}": value for name, value in task.spec.metadata.items()}


def _told_by(event: ev.Event) -> Attributes:
    match event:
        case ev.RunRouted():
            return {
                "oma.routing.mode": event.mode,
                "oma.routing.source": event.source,
                "oma.flags": event.flags or None,
            }
        case ev.AgentStarted():
            return {"gen_ai.agent.name": event.agent, "oma.phase": event.purpose}
        case ev.ModelStarted():
            settings = {f"gen_ai.request.{name}": event.settings.get(name) for name in REQUEST_SETTINGS}
            return {"gen_ai.provider.name": event.provider, "gen_ai.request.model": event.model, **settings}
        case ev.ModelFinished(reply=Reply() as reply):
            return {"gen_ai.response.finish_reasons": [_finish_reason(reply)]}
        case ev.ToolStarted():
            return {"gen_ai.tool.name": event.name, "gen_ai.tool.type": "extension" if event.external else "function"}
        case ev.ApprovalRequested():
            return {"oma.approval.kind": event.kind}
    return {}


def event_attributes(event: ev.Event) -> Attributes:
    """Empty for an event that a span's own start and end already tell."""
    match event:
        case ev.Warned():
            return {"oma.code": event.code}
        case ev.TaskRetried():
            return {"error.type": event.error.code, "oma.retry.delay_ms": event.delay_ms}
        case ev.VerdictGiven():
            return {"oma.judge": event.judge, "oma.round": event.round, "oma.accept": event.accept}
        case ev.PlanMade():
            return {"oma.plan.source": event.source, "oma.plan.task_count": len(event.tasks)}
        case ev.PlanRevised():
            return {"oma.plan.added": len(event.patch.add), "oma.plan.superseded": len(event.patch.supersede)}
    return {}


def content_of(trace: Trace, span: Span) -> Attributes:
    content: Attributes = {}
    for event in span.events:
        match event:
            case ev.ModelStarted():
                content["gen_ai.input.messages"] = [_message(message) for message in trace.prompt_of(span)]
            case ev.ModelFinished(reply=Reply() as reply):
                content["gen_ai.output.messages"] = [_reply(reply)]
            case ev.ToolStarted():
                content["gen_ai.tool.call.arguments"] = event.arguments
            case ev.ToolFinished():
                content["gen_ai.tool.call.result"] = event.result.output
    return {
        name: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for name, each in content.items()
    }


def _message(message: Message) -> Attributes:
    if message["role"] == "tool":
        response = {"type": "tool_call_response", "id": message.get("tool_call_id"), "response": message["content"]}
        return {"role": "tool", "parts": [response]}
    calls = [{"type": "tool_call", "id": call["id"], **call["function"]} for call in message.get("tool_calls", [])]
    return {"role": message["role"], "parts": _text_part("text", message.get("content")) + calls}


def _reply(reply: Reply) -> Attributes:
    calls = [{"type": "tool_call", **call.model_dump(exclude={"opaque"})} for call in reply.tool_calls]
    parts = _text_part("reasoning", reply.reasoning) + _text_part("text", reply.text) + calls
    return {"role": "assistant", "parts": parts, "finish_reason": _finish_reason(reply)}


def _text_part(kind: str, text: object) -> list[Attributes]:
    return [{"type": kind, "content": text}] if text else []


def _finish_reason(reply: Reply) -> str:
    return "length" if reply.truncated else "tool_call" if reply.tool_calls else "stop"


def _present(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}
