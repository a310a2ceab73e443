"""Answers in the wire format of Anthropic's Messages API, for a WireServer."""

import json

from tests.support.wire_server import event_stream, json_answer

MODEL = "claude-sonnet-4-5"


def text(words):
    return {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in _halves(words)]


def thinking(words, signature):
    deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _halves(words)]
    return {"type": "thinking", "thinking": ""}, [*deltas, {"type": "signature_delta", "signature": signature}]


def redacted_thinking(data):
    return {"type": "redacted_thinking", "data": data}, []


def tool_use(call_id, name, arguments):
    deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _halves(json.dumps(arguments))]
    return {"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas


def events(*blocks, stop=None, input_tokens=100, output_tokens=50, **cache):
    used_a_tool = any(start["type"] == "tool_use" for start, _ in blocks)
    usage = {"input_tokens": input_tokens, "output_tokens": min(1, output_tokens), **cache}
    opening = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "content": [], "usage": usage}
    made = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, (start, deltas) in enumerate(blocks):
        made.append({"type": "content_block_start", "index": index, "content_block": start})
        made += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        made.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": stop or ("tool_use" if used_a_tool else "end_turn"), "stop_sequence": None}
    made.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": output_tokens}})
    return [*made, {"type": "message_stop"}]


def stream(made, hold=False):
    return event_stream(*(f"event: {event['type']}\ndata: {json.dumps(event)}" for event in made), hold=hold)


def message(*blocks, **fields):
    return stream(events(*blocks, **fields))


def error_event(kind, words):
    return {"type": "error", "error": {"type": kind, "message": words}}


def error(status, kind, words, **headers):
    return json_answer(error_event(kind, words), status, **headers)


def _halves(words):
    return [words[: len(words) // 2], words[len(words) // 2 :]]
