"""The eval set, team and model script that the tests share."""

import json
import secrets

from tests.support.programs import ROOT
from tests.support.teams import team

FILES = ROOT / "tests/vectors/files"
TRIAGE = json.loads((FILES / "evalset.json").read_text())
POLICY = json.loads((FILES / "gate-policy.json").read_text())
ONLY_ERRORS = {"thresholds": []}
EXACT = {"name": "exact", "type": "exact"}
JUDGE = {"type": "judge", "judges": [{"provider": "openai", "model": "judge"}]}

GOOD_PROMPT = "Answer billing or technical."
BAD_PROMPT = "When in doubt, say technical."


def says(text, **conditions):
    reply = {"text": text if isinstance(text, str) else json.dumps(text), "delayMs": conditions.pop("delay", 0)}
    return {**conditions, "replies": [reply]}


TRIAGE_SCRIPT = [
    says("technical", model="router", when=BAD_PROMPT),
    says("billing", model="router", when="charged"),
    says("technical", model="router"),
]


def router(prompt=GOOD_PROMPT, name=None, **fields):
    return team(name, [{"name": "router", "systemPrompt": prompt}], **fields)


def numbered(count, **fields):
    return [{"id": f"c{n}", "input": f"Ticket <{n}>", "expected": "technical", **fields} for n in range(count)]


class Gates:
    """The evals API of a server."""

    def __init__(self, server):
        self.server, self.api = server, server.api

    def save_set(self, cases=TRIAGE["cases"], **fields):
        body = {**TRIAGE, "name": f"set-{secrets.token_hex(4)}", "cases": cases, **fields}
        return self.post("/evalsets", body, 201)["name"]

    def save_team(self, body):
        self.post("/teams", body, 201)
        return body["name"]

    def priced_provider(self, stub):
        """Each of the stub's replies costs two cents on it."""
        name = f"priced-{secrets.token_hex(4)}"
        prices = {"*": {"input": 100, "output": 200}}
        self.post("/providers", {"name": name, "kind": "openai-compatible", "baseURL": stub.url, "prices": prices}, 201)
        return name

    def body(self, **fields):
        defaults = {"team": router(), "scorers": [EXACT], "policy": ONLY_ERRORS}
        return {**defaults, **fields, "evalSet": fields.get("evalSet") or self.save_set()}

    def start(self, **fields):
        return self.post("/gates", self.body(**fields), 202)["id"]

    def get(self, gate_id, **params):
        return self.api.get(f"/gates/{gate_id}", params=params).raise_for_status().json()

    def wait(self, gate_id):
        gate = self.get(gate_id, wait=120)
        assert gate["verdict"], gate
        return gate

    def run(self, **fields):
        return self.wait(self.start(**fields))

    def check(self, gate_id, **params):
        return self.api.get(f"/gates/{gate_id}/check", params=params)

    def post(self, path, body, status):
        response = self.api.post(path, json=body)
        assert response.status_code == status, response.text
        return response.json()


def kinds(gate):
    return [failure["kind"] for failure in gate["verdict"]["failures"]]


def records(gate, scorer):
    return [record for record in gate["report"]["records"] if record["scorer"]["name"] == scorer]


def calls_to(stub, model):
    return [call for call in stub.calls() if call["request"]["model"] == model]
