import httpx
import pytest
from playwright.sync_api import expect

from tests.omaweb.helpers import submit
from tests.omaweb.oidc_provider import OidcProvider
from tests.support.server import Server

ADA = {"sub": "1", "preferred_username": "ada", "email": "ada@example.com", "email_verified": True}


@pytest.fixture(scope="module")
def provider():
    provider = OidcProvider()
    yield provider
    provider.stop()


@pytest.fixture(scope="module")
def site(tmp_path_factory, stub_process, provider):
    server = Server(tmp_path_factory.mktemp("oidc"), stub_process, env=provider.settings)
    yield server
    server.close()


def sign_in(site, provider, claims, query="", **options):
    provider.claims = claims
    with httpx.Client(base_url=site.url, follow_redirects=True, trust_env=False, timeout=60, **options) as client:
        return submit(client, f"/accounts/oidc/sso/login/{query}", {"next": "/settings/tokens"}, "/accounts/login/")


def test_a_newcomer_has_no_role_until_an_admin_gives_one(site, provider, open_page):
    provider.claims = ADA
    page = open_page(site, None)
    page.goto("/settings/tokens")
    page.get_by_role("button", name="Continue with Example ID").click()
    expect(page.get_by_role("heading", name="You have no role yet")).to_be_visible()
    page.errors.clear()

    admin = open_page(site)
    admin.goto("/settings/people")
    admin.get_by_role("link", name="ada").click()
    admin.get_by_label("Reviewer").check()
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_role("row", name="ada@example.com")).to_contain_text("Single sign-on")

    assert "Reviewer" in sign_in(site, provider, {**ADA, "preferred_username": "renamed"}).text
    assert site.sql("SELECT username FROM auth_user WHERE email = 'ada@example.com'") == [("ada",)]


def test_an_identity_never_takes_over_a_local_account(site, provider):
    site.sql("UPDATE auth_user SET email = 'admin@example.com' WHERE username = 'admin'")
    claims = {"sub": "2", "preferred_username": "Admin", "email": "admin@example.com", "email_verified": True}
    assert "You have no role yet" in sign_in(site, provider, claims).text
    connecting = sign_in(
        site, provider, {"sub": "3"}, "?process=connect", cookies={"sessionid": site.credentials("admin")[1]}
    )
    assert "cannot be connected" in connecting.text
    assert not site.sql(
        "SELECT 1 FROM socialaccount_socialaccount JOIN auth_user u ON u.id = user_id AND username = 'admin'"
    )


def test_an_email_that_the_provider_has_not_verified_is_not_kept(site, provider):
    sign_in(site, provider, {"sub": "4", "preferred_username": "mal", "email": "ceo@example.com"})
    assert site.sql("SELECT email FROM auth_user WHERE username = 'mal'") == [("",)]


@pytest.mark.parametrize("claims", [{"sub": "5", "aud": "another app"}, {"sub": "5", "exp": 1}])
def test_a_bad_id_token_signs_nobody_in(site, provider, claims):
    before = site.sql("SELECT count(*) FROM auth_user")
    assert "Single sign-on failed" in sign_in(site, provider, claims).text
    assert site.sql("SELECT count(*) FROM auth_user") == before


def test_declining_at_the_provider_leads_back_to_sign_in(site, provider):
    assert sign_in(site, provider, {}).url.path == "/accounts/login/"


def test_a_setting_gives_newcomers_a_role_and_an_outage_is_explained(make_server):
    provider = OidcProvider()
    site = make_server(env={**provider.settings, "OMAWEB_OIDC_ROLE": "operator"})
    assert "<dd>Operator</dd>" in sign_in(site, provider, ADA).text
    site.sql("UPDATE auth_user SET is_active = false WHERE username = 'ada'")
    assert "is deactivated" in sign_in(site, provider, ADA).text
    provider.stop()
    assert "Single sign-on failed" in sign_in(site, provider, ADA).text
