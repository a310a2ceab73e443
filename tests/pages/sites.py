"""Servers in the states that pages are looked at in. Each has `things`, which fill the scenes' addresses."""

import re

from common.ids import new_id
from tests.approvals import scenes as asking
from tests.evals.cast import BAD_PROMPT, EXACT, JUDGE, POLICY, TRIAGE, TRIAGE_SCRIPT, Gates, numbered, router, says
from tests.omaweb.helpers import browser_session, secret_in, submit, upload
from tests.support.server import Server
from tests.support.services import free_port
from tests.support.teams import task, team
from tests.support.waiting import eventually
from tests.teams.tools import peers

LONG_NAME = "quarterly_regulatory_compliance_and_supplier_risk_review_for_europe_middle_east_and_africa"
LONG_TEXT = (
    "Read every supplier contract signed since 2019, list each clause that limits liability, and compare it with "
    f"https://example.com/{LONG_NAME}/{LONG_NAME}.pdf before the board meets. "
) * 3
LONG_PERSON = "accounts-payable.regulatory-review-desk-two@procurement.emea.example.com"
REPORT = "# Tides\n\nThe **spring tide** peaks on Friday.\n\n| Port | Height |\n|---|--:|\n| Brest | 7.4 m |\n"
GOALS = [
    "Compare three payroll providers",
    "Review the billing service's pull request",
    "Summarise last week's tickets",
]
AGENTS = [
    {"name": "researcher", "description": "Finds sources and checks them.", "toolPreset": "readonly"},
    {"name": "writer", "systemPrompt": "Write a short report for a busy reader.", "toolPreset": "full"},
]
PLAN = [
    task("Collect sources", assignee="researcher"),
    task("Check the figures", "Collect sources", assignee="researcher"),
    task("Draft the report", "Collect sources", assignee="writer"),
    task("Edit", "Check the figures", "Draft the report", assignee="writer"),
]


class Site(Server):
    def __init__(self, folder, stub, **options):
        super().__init__(folder, stub, **options)
        self.stub, self.things = stub, {"long": LONG_NAME}

    def post(self, path, body):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def send(self, path, **fields):
        """Posts a form as the admin."""
        with browser_session(self) as browser:
            response = submit(browser, path, fields, "/settings/tokens")
        assert not response.is_error, response.text
        return response

    def id_of(self, table, name, column="name"):
        return self.sql(f"SELECT id FROM {table} WHERE {column} = %s", [name])[0][0]


def empty(site):
    """No admin who can sign in, and no team or provider."""
    site.things["setup"] = eventually(lambda: re.search(r"/setup/(\S+)", site.log.read_text()))[1]
    for kind in ("teams", "providers"):
        for each in site.api.get(f"/{kind}").json()["items"]:
            site.api.delete(f"/{kind}/{each['name']}").raise_for_status()


def stalled(site):
    """It has no worker, so whatever starts stays queued."""
    site.post("/teams", team("research", AGENTS))
    site.things["queued"] = site.start_run({"team": "research", "goal": GOALS[0], "options": {"planOnly": True}})


def full(site):
    for fill in (_settings, _people, _teams, _runs, _notifications, _requests, _evals, _unfinished):
        fill(site)


def _settings(site):
    prices = {"*": {"input": 30, "output": 150}}
    provider = {"kind": "openai-compatible", "baseURL": site.stub.url, "prices": prices}
    site.post(
        "/providers", {**provider, "name": "gateway", "apiKey": "stub-key", "models": ["small", "large", LONG_NAME]}
    )
    site.post("/providers", {**provider, "name": LONG_NAME[:60], "baseURL": f"http://127.0.0.1:{free_port()}/v1"})
    site.things["provider"] = site.id_of("teams_provider", "gateway")
    site.things["dead_provider"] = site.id_of("teams_provider", LONG_NAME[:60])
    site.post("/connectors", {**peers.filesystem("files"), "description": "The run's workspace."})
    site.post(
        "/connectors", peers.shell("echo 'No licence was found.' >&2", "crm", "mcp-stdio", description=LONG_TEXT[:500])
    )
    site.post("/connectors", peers.shell("cat", "legacy-bot"))


def _people(site):
    invitation = site.send("/settings/people/new", username="grace", email="grace@example.com", roles=["reviewer"])
    site.things["invitation"] = secret_in(invitation).rpartition("/")[2]
    site.send("/settings/people/new", username=LONG_PERSON, email=LONG_PERSON, roles=["operator", "reviewer"])
    site.send("/settings/people/new", username="linus")
    site.things |= {
        key: site.id_of("auth_user", name, "username")
        for key, name in {"admin": "admin", "person": LONG_PERSON, "former": "linus"}.items()
    }
    site.send(f"/settings/people/{site.things['former']}/deactivate")
    site.send("/settings/people/new", username="viewer", roles=["viewer"])
    site.sql("UPDATE auth_user SET password = 'forgotten' WHERE username = 'viewer'")
    site.send("/settings/tokens", name=LONG_NAME, lifetime="30")


def _teams(site):
    agents = [{**agent, "provider": "gateway", "model": "small"} for agent in AGENTS]
    for limit in (2, 3, 4):
        rules = {
            "maxConcurrency": limit,
            "modelRouting": [{"match": {"phase": "synthesis"}, "route": {"model": "large"}}],
        }
        site.post("/teams", team("research", agents, description="Sourced reports.", orchestrator=rules))
    crowd = [{"name": LONG_NAME[:60], "model": LONG_NAME, "description": LONG_TEXT, "tools": ["files_*"]}]
    crowd += [{"name": "bot", "backend": {"connector": "legacy-bot"}}, *(f"analyst-{n}" for n in range(6))]
    site.post("/teams", team(LONG_NAME, crowd, description=LONG_TEXT))
    site.post("/providers", {"name": "retired", "kind": "openai-compatible", "baseURL": site.stub.url})
    approvals = {"approvals": {"reviewers": ["linus"]}}
    site.post("/teams", team("orphaned", [{"name": "writer", "provider": "retired"}], orchestrator=approvals))
    site.api.delete("/providers/retired", params={"force": True}).raise_for_status()
    site.post("/plans", {"name": "weekly-report", "team": "research", "goal": GOALS[2], "tasks": PLAN})
    site.post("/plans", {"name": LONG_NAME, "team": LONG_NAME, "goal": LONG_TEXT, "tasks": [task(LONG_NAME)]})
    site.things["plan"] = site.id_of("runs_savedplan", "weekly-report")
    site.things["long_plan"] = site.id_of("runs_savedplan", LONG_NAME)
    site.things["change"] = site.api.get("/audit", params={"q": "research"}).json()["items"][0]["id"]


def _runs(site):
    site.stub.script([{"when": "Refuse", "replies": [{"status": 401, "error": {"message": "Incorrect API key."}}]}])
    for n in range(12):
        site.run({"team": "research", "goal": GOALS[n % 3], "tasks": [task("Look" if n % 5 else "Refuse")]})
    files = upload(site, REPORT, "report.md") | upload(site, b"\x89PNG\0", "chart.png")
    files |= upload(site, LONG_TEXT, f"{LONG_NAME}.txt")
    site.things["run"] = site.run({"team": "research", "goal": GOALS[0], "tasks": PLAN, "attachments": files})["id"]
    refused = [{**PLAN[0], "description": "Refuse."}, *PLAN[1:]]
    site.things["failed_run"] = site.run({"team": "research", "goal": LONG_TEXT, "tasks": refused})["id"]
    unplanned = {"team": LONG_NAME, "goal": f"Refuse. {LONG_TEXT}", "options": {"planOnly": True}}
    site.things["unplanned"] = site.run(unplanned)["id"]


def _notifications(site):
    events = {"endings": "none", "requests": "on"}
    unreachable = f"http://127.0.0.1:{free_port()}/hook"
    site.send("/settings/notifications/new/webhook", name="Team chat", new_url=unreachable, enabled="on", **events)
    site.send(
        "/settings/notifications/new/email", name=LONG_NAME, recipients=LONG_PERSON, team_name=LONG_NAME, **events
    )
    site.things["webhook"] = site.id_of("approvals_destination", "Team chat")


def _requests(site):
    stub = site.stub

    def ask(name, body):
        request = asking.suspended(site, body | {"team": body["team"] | {"name": "research"}})
        site.things[name] = request["id"]
        return request

    revision = asking.approve(site, ask("approved", asking.revision_run(stub)))
    site.things["revision"] = asking.pending(site, revision["id"])["id"]
    ask("plan_request", asking.goal_run(stub, PLAN, quorum=2, expiresAfterMs=86_400_000))
    ask("task_request", asking.task_run([task(LONG_NAME, description=LONG_TEXT)], task=True) | {"goal": LONG_TEXT})
    ask("round", asking.task_run(round=True))
    rejected = ask("rejected", asking.tool_run(stub, asking.calls(asking.write(f"{LONG_NAME}.txt", LONG_TEXT))))
    asking.decide(site.api, rejected, "reject", reason=LONG_TEXT).raise_for_status()
    site.wait(rejected["run"])
    write = ask("write", asking.tool_run(stub, asking.calls(asking.write("report.md", REPORT))))
    asking.edit(site.api, write, arguments={"path": "report.md", "content": REPORT.replace("Fri", "Sun")})
    command = asking.calls(("bash", {"command": "rm -r build\u202e && make release"}))
    ask("command", asking.tool_run(stub, command, tools=["bash"]))
    # Made by hand, because the one takes a crash in the middle of a command and the other a tampered database.
    _copy_command(site, "recovery", kind="'recovery'")
    _copy_command(site, "altered", content="'{}'")


def _copy_command(site, name, **changes):
    site.things[name] = new_id()
    changes |= {"id": f"'{site.things[name]}'", "key": f"'{name}'"}
    columns = [changes.get(column, column) for _, column, *_ in site.sql("PRAGMA table_info(approvals_approval)")]
    copy = f"INSERT INTO approvals_approval SELECT {', '.join(columns)} FROM approvals_approval WHERE id = %s"
    site.sql(copy, [site.things["command"]])


def _evals(site):
    gates = Gates(site)
    verdict = says({"score": 0.75, "pass": True, "reason": "Right queue, but it gives no reason."}, model="judge")
    site.stub.script([verdict, {"when": "Ticket <1>", "replies": [{"status": 400}]}, *TRIAGE_SCRIPT])
    site.post("/policies", {"name": "release", "policy": POLICY})
    site.post("/policies", {"name": LONG_NAME, "policy": {"metrics": {"exact": {"min": 1}}}})
    triage = {"evalSet": gates.save_set(name=TRIAGE["name"]), "scorers": [EXACT, JUDGE], "policy": "release"}
    site.things["passed"] = gates.run(team=router(name="desk"), **triage)["id"]
    site.api.put("/evalsets/ticket-triage/baseline", json={"gate": site.things["passed"]}).raise_for_status()
    site.things["failed"] = gates.run(team=router(BAD_PROMPT, "desk"), **triage)["id"]
    cases = [{"id": LONG_NAME, "input": LONG_TEXT, "expected": LONG_TEXT, "tags": [LONG_NAME[:50]]}, *numbered(11)]
    gates.save_set(cases, name=LONG_NAME, description=LONG_TEXT)
    site.things["errors"] = gates.run(evalSet=LONG_NAME, team=router(name=LONG_NAME))["id"]
    site.send("/evals/sets/new", name="drafts")
    sets = {"set": "ticket-triage", "long_set": LONG_NAME, "empty_set": "drafts"}
    site.things |= {key: site.id_of("evals_evalset", name) for key, name in sets.items()}
    site.things["policy"] = site.id_of("evals_savedpolicy", "release")


def _unfinished(site):
    site.stub.script([says("Late.", when="Ticket <2>", delay=3_600_000)])
    site.things["running_gate"] = Gates(site).start(evalSet=LONG_NAME, team=router(name="desk"), concurrency=1)
    site.start_run(
        {"team": "research", "goal": GOALS[1], "tasks": [*PLAN[:3], {**PLAN[3], "description": "Ticket <2>"}]}
    )
    eventually(lambda: sum("Ticket <2>" in str(call["request"]) for call in site.stub.calls()) == 2)
