"""Every page in each of its states: where it is, who opens it, and what they do there before it is looked at."""

from collections.abc import Callable
from typing import NamedTuple

from django.conf import settings
from playwright.sync_api import expect


class Scene(NamedTuple):
    name: str
    path: str
    act: Callable | None = None
    who: str | None = "admin"
    status: int = 200
    logs: str = ""  # A pattern for console errors that the failure is bound to cause.


def press(button, shows, **fields):
    """Fills in fields by their names, presses the button, and waits for the text that it `shows`."""

    def act(page):
        for name, value in fields.items():
            page.locator(f"main [name='{name}']:visible").first.fill(value)
        page.locator("button:visible", has_text=button).first.click()
        expect(page.get_by_text(shows).filter(visible=True).first).to_be_visible()

    return act


def wait_for(text):
    return lambda page: expect(page.get_by_text(text).first).to_be_visible()


def unfold(page):
    page.evaluate("document.querySelectorAll('details.advanced').forEach(each => each.open = true)")


def attach(button, shows, content, name="file.json"):
    def act(page):
        page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
        press(button, shows)(page)

    return act


def send_too_much(page):
    files = [
        {"name": f"{n}.txt", "mimeType": "text/plain", "buffer": b"a"}
        for n in range(settings.DATA_UPLOAD_MAX_NUMBER_FILES + 1)
    ]
    page.locator("[type=file]").set_input_files(files)
    press("Start", "Send at most", goal="Read these.")(page)


def send_expired_form(page):
    page.context.clear_cookies(name="csrftoken")
    press("Sign in", "has expired", login="grace", password="anything")(page)


def try_a_call(page):
    page.locator(".opblock-summary-control", has_text="/providers/{name}/test").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("name", exact=True).fill("gateway")
    press("Execute", "UNAUTHORIZED")(page)


TEAM_TABS = ("general", "coordinator", "scheduling", "routing", "quality", "safety")
REQUESTS = ("plan_request", "task_request", "round", "revision", "write", "command", "recovery", "altered")

EMPTY = {
    "first visit": [
        Scene("sign-in before set-up", "/accounts/login/", who=None),
        Scene("set-up", "/setup/{setup}", who=None),
        Scene(
            "set-up refused",
            "/setup/{setup}",
            press("Create", "too short", username="ada", password="a", again="b"),
            None,
        ),
        Scene("single sign-on", "/accounts/oidc/sso/login/", who=None),
        Scene("single sign-on failed", "/accounts/oidc/sso/login/callback/", who=None, status=401),
    ],
    "nothing yet": [
        Scene("empty home", "/", wait_for("Nothing waits")),
        Scene("empty runs", "/runs"),
        Scene("empty plans", "/plans"),
        Scene("empty teams", "/teams"),
        Scene("new team with no provider", "/teams/-/new"),
        Scene("empty inbox", "/inbox"),
        Scene("empty history", "/inbox?show=history"),
        Scene("empty eval sets", "/evals"),
        Scene("empty gates", "/evals/gates"),
        Scene("empty policies", "/evals/policies"),
        Scene("empty providers", "/settings/providers"),
        Scene("empty connectors", "/settings/connectors"),
        Scene("empty notifications", "/settings/notifications"),
    ],
}

STALLED = {
    "no worker": [
        Scene("home with no worker", "/", wait_for("Nothing waits")),
        Scene("status with no worker", "/settings/status"),
        Scene("plan being previewed", "/plans/new?run={queued}"),
    ],
    "no Redis": [
        Scene("status with no Redis", "/settings/status", logs="ws/live|htmx:ws:error"),
        Scene("outage", "/accounts/login/", press("Sign in", "Redis", login="ada", password="a"), None, 503),
    ],
}

FULL = {
    "accounts": [
        Scene("sign-in", "/accounts/login/", who=None),
        Scene("sign-in refused", "/accounts/login/", press("Sign in", "is wrong", login="ada", password="a"), None),
        Scene("expired form", "/accounts/login/", send_expired_form, None, 403),
        Scene("sign-up", "/accounts/signup/", who=None),
        Scene("deactivated", "/accounts/inactive/", who=None),
        Scene("invitation", "/accounts/password/{invitation}", who=None),
        Scene("used link", "/accounts/password/used", who=None, status=404),
        Scene("sign-out", "/accounts/logout/"),
        Scene("no role", "/", who="outsider", status=403),
        Scene("forbidden", "/settings/people", who="viewer", status=403),
        Scene("not found", "/nowhere", status=404),
        Scene("no password", "/settings/password/none", status=403),
        Scene(
            "password refused",
            "/settings/password",
            press("Change", "too short", oldpassword="a", password1="b", password2="c"),
            "viewer",
        ),
    ],
    "people": [
        Scene("people", "/settings/people"),
        Scene("nobody matches", "/settings/people?q=zzz"),
        Scene("invitation refused", "/settings/people/new", press("Make the link", "valid username", username="a b")),
        Scene("invitation made", "/settings/people/new", press("Make the link", "Send this link", username="ada")),
        Scene("person", "/settings/people/{admin}"),
        Scene("long person", "/settings/people/{person}"),
        Scene("former person", "/settings/people/{former}"),
        Scene("tokens", "/settings/tokens", press("Make a token", "Copy your token", name="laptop")),
        Scene("audit log", "/settings/audit"),
        Scene("no audit entry matches", "/settings/audit?q=zzz"),
        Scene("audit entry", "/settings/audit/{change}"),
        Scene("status", "/settings/status"),
        Scene("API docs", "/api/v1/docs", try_a_call, status=401),
    ],
    "providers and connectors": [
        Scene("providers", "/settings/providers"),
        Scene("provider presets", "/settings/providers/new"),
        Scene(
            "new provider refused",
            "/settings/providers/new?preset=openai",
            press("Add provider", "whole address", base_url="nowhere"),
        ),
        Scene("provider", "/settings/providers/{provider}", press("Test connection", "Connected", model="small")),
        Scene("unreachable provider", "/settings/providers/{dead_provider}", press("Test connection", "test failed")),
        Scene("connectors", "/settings/connectors"),
        Scene(
            "new connector refused",
            "/settings/connectors/new/mcp-stdio",
            press("Add connector", "Use up to", name="a b", command="true"),
            status=422,
        ),
        Scene("connector", "/settings/connectors/files"),
        Scene("failing connector", "/settings/connectors/crm", press("Test connection", "No licence was found.\n")),
        Scene("notifications", "/settings/notifications", press("Send a test to Team chat", "did not reach")),
        Scene(
            "email refused",
            "/settings/notifications/new/email",
            press("Save", "not an email", name="Leads", recipients="ada"),
            status=422,
        ),
        Scene(
            "webhook made",
            "/settings/notifications/new/webhook",
            press("Save", "whsec_", name="Pager", new_url="http://127.0.0.1:9/"),
        ),
        Scene("webhook", "/settings/notifications/{webhook}"),
    ],
    "teams": [
        Scene("teams", "/teams"),
        Scene(
            "new team refused",
            "/teams/-/new",
            press("Create team", "already", name="research", model="small"),
            status=422,
        ),
        Scene("import refused", "/teams/-/import", press("Import", "agents", text="name: crew"), status=422),
        Scene("team", "/teams/research"),
        Scene("long team", "/teams/{long}"),
        Scene("broken team", "/teams/orphaned"),
        Scene("change provider", "/teams/starter/provider"),
        Scene("agent", "/teams/research/agent?name=writer", unfold),
        Scene("agent refused", "/teams/research/agent", press("Save", "Not saved", name="writer"), status=422),
        *(Scene(f"team {tab}", f"/teams/research/settings/{tab}", unfold) for tab in TEAM_TABS),
        Scene("versions", "/teams/research/versions"),
        Scene("first version", "/teams/{long}/versions/1"),
    ],
    "runs": [
        Scene("home", "/?team=starter", wait_for("More in the inbox")),
        Scene("try an agent", "/?team={long}&agent=bot", wait_for("More in the inbox")),
        Scene("goal refused", "/?team=orphaned", press("Start", "retired", goal="Write a haiku."), status=422),
        Scene("too many files", "/?team=research", send_too_much, status=413),
        Scene("a viewer's home", "/", wait_for("None of your runs"), "viewer"),
        Scene("runs", "/runs"),
        Scene("no run matches", "/runs?q=zzz"),
        Scene("filter refused", "/runs?metadata=nonsense", status=422),
        Scene("run", "/runs/{run}", wait_for("Draft the report")),
        Scene("failed run", "/runs/{failed_run}", wait_for("Draft the report")),
        Scene("fork", "/runs/{run}/fork"),
        Scene("choose a comparison", "/runs/{run}/compare"),
        Scene("comparison", "/runs/{run}/compare/{failed_run}"),
        Scene("Markdown file", "/runs/{run}/view/report.md"),
        Scene("text file", "/runs/{run}/view/{long}.txt"),
        Scene("binary file", "/runs/{run}/view/chart.png"),
    ],
    "plans": [
        Scene("plans", "/plans"),
        Scene(
            "plan import refused",
            "/plans",
            attach("Import", "neither JSON nor YAML", b"{"),
            status=422,
        ),
        Scene("new plan", "/plans/new"),
        Scene("plan", "/plans/{plan}", wait_for("No faults")),
        Scene("long plan refused", "/plans/{long_plan}", press("Save", "Give the plan a name", name=""), status=422),
        Scene("failed preview", "/plans/new?run={unplanned}"),
    ],
    "inbox": [
        Scene("inbox", "/inbox"),
        Scene("history", "/inbox?show=history"),
        *(Scene(f"request {kind}", f"/inbox/{{{kind}}}") for kind in (*REQUESTS, "approved", "rejected")),
        Scene("a viewer's request", "/inbox/{round}", who="viewer"),
        Scene("rejecting", "/inbox/{command}", press("Reject", "Reject this request")),
        Scene("editing a plan", "/inbox/{plan_request}/edit", wait_for("No faults")),
        Scene("editing a call", "/inbox/{write}/edit", unfold),
        Scene(
            "edit refused",
            "/inbox/{write}/edit?json",
            press("Save the edit", "not valid JSON", arguments="{"),
            status=422,
        ),
    ],
    "evals": [
        Scene("eval sets", "/evals"),
        Scene("new set refused", "/evals/sets/new", press("Create", "already", name="drafts"), status=422),
        Scene("trends", "/evals/sets/{set}"),
        Scene("set with no gates", "/evals/sets/{empty_set}"),
        Scene("cases", "/evals/sets/{long_set}/cases"),
        Scene("no cases", "/evals/sets/{empty_set}/cases"),
        Scene("case", "/evals/sets/{set}/case?id=crash"),
        Scene("set versions", "/evals/sets/{set}/versions"),
        Scene("set settings", "/evals/sets/{set}/settings"),
        Scene("set import refused", "/evals/sets/{set}/import", attach("Import", "not valid", b"{"), status=422),
        Scene("run as a case", "/evals/add?run={run}"),
        Scene("run eval", "/evals/sets/{set}/run", unfold),
        Scene(
            "score again refused",
            "/evals/gates/{failed}/rescore",
            press("Start", "Not started", policy_text="a: 1"),
            status=422,
        ),
        Scene("gates", "/evals/gates"),
        *(
            Scene(f"report {gate}", f"/evals/gates/{{{gate}}}")
            for gate in ("passed", "failed", "errors", "running_gate")
        ),
        Scene("worse sample", "/evals/gates/{failed}/samples/0"),
        Scene("long sample", "/evals/gates/{errors}/samples/0"),
        Scene("failed sample", "/evals/gates/{errors}/samples/2"),
        Scene("policies", "/evals/policies"),
        Scene("policy", "/evals/policies/{policy}"),
        Scene(
            "policy refused",
            "/evals/policies/new",
            press("Save", "Unknown field", name="strict", source="a: 1"),
            status=422,
        ),
    ],
}
