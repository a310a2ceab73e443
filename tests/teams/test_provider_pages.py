import secrets

import pytest
from playwright.sync_api import expect

from teams.llm.presets import PRESETS
from teams.models import Provider
from teams.providers import provider_specs
from tests.support.teams import team
from tests.support.wire_server import WireServer, json_answer
from tests.teams.llm.chunks import reply

KEY = "sk-test-0123456789"
NO_PRICES = {"prices-TOTAL_FORMS": 0, "prices-INITIAL_FORMS": 0}
QUIRKS = {"response_format": "none", "max_tokens_field": "none", "thinking_field": "none"}


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture
def saved(server, wire, page):
    """The name of a new provider, whose page is open."""
    name = f"<i>{secrets.token_hex(4)}"
    server.api.post("/providers", json={"name": name, "baseURL": wire.url, "apiKey": KEY}).raise_for_status()
    page.goto("/settings/providers")
    page.get_by_role("link", name=name).click()
    return name


@pytest.fixture
def admin(client, user_with):
    client.force_login(user_with("admin"))
    return client


def save(page):
    page.get_by_role("button", name="Save").click()


def test_an_admin_picks_a_preset_corrects_a_mistake_and_tests_the_connection(server, page, wire):
    page.goto("/settings/providers")
    page.get_by_role("link", name="Add provider").click()
    page.get_by_role("link", name="DeepSeek").click()
    expect(page.get_by_label("URL")).to_have_value("https://api.deepseek.com/v1")
    page.get_by_label("URL").fill("not an address")
    page.get_by_label("Key", exact=True).fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Give a whole address")).to_be_visible()
    page.get_by_label("URL").fill(wire.url)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Added deepseek")).to_be_visible()

    models = json_answer({"data": [{"id": "<b>small</b>"}, {"id": "gpt-4o"}]})
    wire.script(lambda request: reply("<b>OK</b>") if request.body else models)
    page.get_by_role("button", name="Test connection").click()
    expect(page.locator("#test-result")).to_contain_text("It lists 2 models")
    expect(page.get_by_role("row", name="gpt-4o")).to_contain_text("$2.50 / $10.00")
    expect(page.get_by_role("row", name="<b>small</b>")).to_contain_text("unknown")
    page.get_by_label("Model to call").fill("gpt-4o")
    page.keyboard.press("Enter")
    expect(page.locator("#test-result")).to_contain_text("gpt-4o replied: “<b>OK</b>”")
    assert wire.received[-1].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in page.content()

    save(page)
    expect(page.get_by_text("Saved deepseek")).to_be_visible()
    stored = server.api.get("/providers/deepseek").json()
    assert (stored["models"], stored["responseFormat"]) == (["<b>small</b>", "gpt-4o"], "json_object")


def test_a_failed_test_says_what_to_fix(page, wire, saved):
    wire.script(json_answer({"error": {"message": f"{KEY} is wrong"}}, 401))
    page.get_by_role("button", name="Test connection").click()
    expect(page.locator("#test-result")).to_contain_text("[key] is wrong. An admin must check its key")


def test_a_new_url_needs_the_key_again(server, page, wire, saved):
    page.get_by_label("URL").fill(f"{wire.url}/other")
    save(page)
    expect(page.get_by_text("Give the key again")).to_be_visible()
    assert server.api.get(f"/providers/{saved}").json()["baseURL"] == wire.url
    page.get_by_label("Key", exact=True).fill("another-key")
    save(page)
    expect(page.get_by_text(f"Saved {saved}")).to_be_visible()
    assert server.api.get(f"/providers/{saved}").json()["baseURL"] == f"{wire.url}/other"


def test_prices_are_set_and_removed(server, page, saved):
    page.get_by_text("Prices", exact=True).click()
    row = page.locator(".prices tbody tr").first
    row.get_by_label("Model").fill("small")
    row.get_by_label("Input", exact=True).fill("0.15")
    save(page)
    expect(row).to_contain_text("required")
    row.get_by_label("Output").fill("0")
    save(page)
    expect(page.locator(".prices tbody tr")).to_have_count(3)
    price = server.api.get(f"/providers/{saved}").json()["prices"]["small"]
    assert price == {"input": 0.15, "output": 0, "cachedInput": None, "cacheWrite": None}
    for field in row.locator("input").all():
        field.clear()
    save(page)
    expect(page.locator(".prices tbody tr")).to_have_count(2)
    assert server.api.get(f"/providers/{saved}").json()["prices"] == {}


def test_deleting_a_provider_names_the_teams_that_use_it(server, page, saved):
    users = team(agents=[{"name": "writer", "provider": saved}])
    server.api.post("/teams", json=users).raise_for_status()
    page.reload()
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text(f"Deleted {saved}")).to_be_visible()
    assert users["name"] in asked[0]
    assert server.api.get(f"/providers/{saved}").status_code == 404


def test_every_page_is_for_admins_only(client, user_with):
    provider = Provider.objects.create(name="demo", config={"name": "demo", "kind": "demo"})
    client.force_login(user_with("operator", "reviewer"))
    paths = ["", "/new", "/new?preset=demo", *(f"/{provider.pk}{action}" for action in ("", "/test", "/delete"))]
    assert {client.post(f"/settings/providers{path}").status_code for path in paths} == {403}


def test_the_empty_list_says_what_to_do(admin):
    assert "No providers yet" in admin.get("/settings/providers").text


@pytest.mark.parametrize("preset", PRESETS)
def test_each_presets_form_saves_its_settings(admin, preset):
    url = f"/settings/providers/new?preset={preset}"
    form = admin.get(url).context["form"]
    needs = {"base_url": "https://models.example", "region": "r", "vendor": "cerebras"}
    parts = [form, form.prices.management_form, *form.prices] if form.prices else [form]
    fields = [field for part in parts for field in part]
    typed = {each.html_name: each.value() for each in fields if each.value() not in (None, "null")}
    typed |= {name: value for name, value in needs.items() if name in form.fields and not typed.get(name)}
    assert admin.post(url, typed | {"name": "made"}, follow=True).redirect_chain
    assert provider_specs()["made"].to_json().items() >= PRESETS[preset].settings.to_json().items()


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"extra_body": "[1]"}, "valid dictionary"),
        ({"extra_body": "{"}, "valid JSON"),
        ({"models": "m" * 201}, "at most 200"),
        ({"api_key_env": "A_KEY"}, "one source"),
        ({"name": "taken"}, "already a provider called taken"),
    ],
)
def test_a_refused_form_comes_back_filled_in_but_without_the_key(admin, typed, words):
    Provider.objects.create(name="taken", config={"name": "taken", "kind": "demo"})
    fields = {"name": "mine", "base_url": "https://models.example/kept", "api_key": KEY, **QUIRKS, **NO_PRICES}
    text = admin.post("/settings/providers/new?preset=custom", fields | typed).text
    assert (words in text, "models.example/kept" in text, KEY in text) == (True, True, False)
