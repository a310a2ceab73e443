from playwright.sync_api import expect

from tests.omaweb.helpers import PASSWORD


def choose_password(page, button):
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name=button).click()


def test_an_admin_invites_someone_who_makes_a_token_and_the_audit_log_shows_it(server, page, open_page):
    page.goto("/settings/people")
    page.get_by_role("link", name="Invite someone").click()
    page.get_by_label("Username").fill("grace")
    page.get_by_label("Operator").check()
    page.get_by_role("button", name="Make the link").click()

    grace = open_page(server, None)
    grace.goto(page.locator("#secret").inner_text())
    choose_password(grace, "Save and sign in")
    grace.get_by_role("link", name="Settings").click()
    grace.get_by_label("Name", exact=True).fill("laptop")
    grace.get_by_role("button", name="Make a token").click()
    token = grace.locator("#secret").inner_text()
    assert server.api.get("/me", headers={"Authorization": f"Bearer {token}"}).json()["roles"] == ["viewer", "operator"]

    page.goto("/settings/audit")
    page.get_by_label("Username").fill("grace")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert "grace,127.0.0.1,created,token,laptop (grace)" in download.value.path().read_text()


def test_a_locked_out_admin_gets_back_in_from_the_command_line(server, open_page):
    server.credentials("forgetful", "admin")
    assert "Admins: admin" in server.command("password-link", "typo").stderr
    link = server.command("password-link", "forgetful", env={"OMAWEB_PUBLIC_URL": server.url}).stdout.strip()
    page = open_page(server, None)
    page.goto(link)
    choose_password(page, "Save and sign in")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.keyboard.type("forgetful")
    page.keyboard.press("Tab")
    page.keyboard.type(f"{PASSWORD}\n")
    expect(page.get_by_role("link", name="Settings")).to_be_visible()


def test_the_api_docs_load_from_this_server_alone_and_can_make_a_call(server, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto("/api/v1/docs")
    expect(page.get_by_text("The token's owner")).to_be_visible()
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container input").fill(server.credentials("admin")[0])
    page.locator(".auth-container button[type=submit]").click()
    page.locator(".close-modal").click()
    page.get_by_text("The token's owner").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"username": "admin"')
    assert all(url.startswith((server.url, "data:")) for url in requested)
