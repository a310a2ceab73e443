import os

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need
from tests.support.server import Server
from tests.support.services import Postgres
from tests.support.stub import Stub

# Playwright's sync API keeps an event loop in this thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")
expect.set_options(timeout=30_000)

CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="session")
def stub_process():
    stub = Stub()
    yield stub
    stub.stop()


@pytest.fixture
def stub(stub_process):
    stub_process.script([])
    return stub_process


@pytest.fixture(scope="session")
def postgres():
    postgres = Postgres()
    yield postgres
    postgres.remove()


@pytest.fixture(scope="session")
def embedded_server(tmp_path_factory, stub_process):
    server = Server(tmp_path_factory.mktemp("embedded"), stub_process)
    yield server
    server.close()


@pytest.fixture(scope="session")
def scaled_server(tmp_path_factory, stub_process, postgres):
    server = Server(tmp_path_factory.mktemp("scaled"), stub_process, postgres)
    yield server
    server.close()


def _with_its_log(server):
    """Prints what the server logged during a test, which pytest shows if the test fails."""
    before = server.log.stat().st_size
    yield server
    print(server.log.read_bytes()[before:].decode(errors="replace"))


@pytest.fixture
def server(embedded_server, stub):
    yield from _with_its_log(embedded_server)


@pytest.fixture(params=["embedded", "scaled"])
def any_server(request, stub):
    yield from _with_its_log(request.getfixturevalue(f"{request.param}_server"))


@pytest.fixture
def make_server(request, tmp_path_factory, stub):
    made = []

    def make(profile="embedded", workers=1, env=None):
        postgres = request.getfixturevalue("postgres") if profile == "scaled" else None
        made.append(Server(tmp_path_factory.mktemp(profile), stub, postgres, workers, env))
        return made[-1]

    yield make
    for server in made:
        server.close()
        print(server.log.read_text())


@pytest.fixture(scope="module")
def browser():
    chromium = need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser):
    """Opens a page signed in as NAME, or as nobody for None. Errors in its console fail the test."""
    pages = []

    def open_(server, name="admin", *roles, **options):
        context = browser.new_context(**{"base_url": server.url, "viewport": {"width": 1440, "height": 900}, **options})
        if name:
            session = server.credentials(name, *roles)[1]
            context.add_cookies([{"name": "sessionid", "value": session, "url": server.url}])
        page = context.new_page()
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        pages.append(page)
        return page

    yield open_
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture
def page(open_page, server):
    return open_page(server)


@pytest.fixture
def user_with(db):
    """Makes a user with roles, in this process's database."""
    from django.contrib.auth.models import User

    from omaweb.accounts.roles import add_roles

    def make(*roles, name=None):
        user = User.objects.create_user(name or f"{'-'.join(roles) or 'outsider'}-{User.objects.count()}")
        add_roles(user, roles)
        return user

    return make
