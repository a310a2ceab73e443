"""Pieces of OpenAI's wire format."""

from tests.support.wire_server import event_stream

DONE = "data: [DONE]"
USAGE = {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 150}


def chunk(delta, finish=None):
    choice = {"index": 0, "delta": {"content": delta} if isinstance(delta, str) else delta, "finish_reason": finish}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}


def reply(*deltas, finish="stop", usage=USAGE):
    counts = [{**chunk({}), "choices": [], "usage": usage}] if usage else []
    return event_stream(*map(chunk, deltas), chunk({}, finish), *counts, DONE)


def tool(name):
    parameters = {"type": "object", "properties": {"q": {"type": "string"}}}
    return {"type": "function", "function": {"name": name, "description": "A tool.", "parameters": parameters}}
