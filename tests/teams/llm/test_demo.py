import json

import jsonschema
import pytest

from teams.llm import demo
from teams.policies import EgressPolicy


@pytest.fixture
def call(call, monkeypatch):
    monkeypatch.setattr(demo, "PIECE_DELAY_S", 0)
    call.settings = {"name": "demo", "kind": "demo"}
    return call


async def test_it_streams_a_reply_that_says_it_is_scripted_under_any_egress_policy(call):
    goal = "Why is the {sky} <b>blue</b>?"
    answer, _ = await call(messages=[{"role": "user", "content": goal}], egress=[EgressPolicy(mode="allowlist")])
    assert goal in answer.text
    assert "Scripted" in answer.text
    assert len(call.deltas) > 10


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 3},
        {"title": "plan", "properties": {"steps": {"type": ["integer", "null"], "minimum": 5}}, "required": ["other"]},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "integer", "maximum": -3},
        {"type": "string", "minLength": 50},
        {"anyOf": [{"type": "string", "maxLength": 3}, {"type": "null"}]},
        {"properties": {"ok": {"type": "boolean"}, "v": {"const": 2}, "none": {"type": "array", "maxItems": 0}}},
        {
            "$ref": "#/$defs/node",
            "$defs": {
                "node": {
                    "type": "object",
                    "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/node"}}},
                    "required": ["children"],
                }
            },
        },
    ],
)
async def test_a_structured_reply_fits_its_schema(call, schema):
    answer, _ = await call(response_schema=schema)
    jsonschema.validate(json.loads(answer.text), schema)
