"""Every page, in each state of scenes.py and in both colour schemes. PAGE_SHOTS names a folder for screenshots."""

import os
import re
from contextlib import closing
from pathlib import Path

import pytest
from django.urls import URLResolver
from django.urls.resolvers import RegexPattern
from playwright.sync_api import expect

from tests.omaweb.oidc_provider import OidcProvider
from tests.omaweb.test_walk import routes
from tests.pages import sites
from tests.pages.scenes import EMPTY, FULL, STALLED
from tests.support.programs import npm_package

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
NOT_PAGES = {
    "the API": r"api/v1/(?!docs$).*",
    "redirects": r"settings|accounts/oidc/cancelled/",
    "actions": r".*/(delete|remove|revoke|test|cancel|retry|replay|follow-up|restore|pin|decision|(de|re)activate)",
    "forms that answer with a walked page": r"plans/(preview|import)|settings/people/\S+/link",
    "downloads": r".*(/export|\.(<\w+>|zip|md|json|html)|/<file_format>|/files/<path:path>)",
    "parts of pages": r"home/activity|plans/check|inbox/(waiting|count|\S+/state)"
    r"|runs/\S+/(files|summary|part|(spans|panels|events)/\S+)",
}

# Only violations are handed back, because the whole result takes longer to copy than to compute.
AXE = """async options => (await axe.run({preload: false, resultTypes: ["violations"], ...options})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes[0].html.slice(0, 200)}`)"""
# `region` is slow and never serious, and only colours change in the dark.
AXE_OPTIONS = {
    "light": {"rules": {"region": {"enabled": False}}},
    "dark": {"runOnly": ["color-contrast", "link-in-text-block"]},
}
TOO_WIDE = """selector => [...document.querySelectorAll(selector)]
    .filter(each => each.scrollWidth > each.clientWidth + 1)
    .map(each => `${each.localName}.${each.className} scrolls sideways at ${innerWidth} px`)"""


@pytest.fixture(scope="module")
def full(tmp_path_factory, stub_process):
    with closing(sites.Site(tmp_path_factory.mktemp("full"), stub_process)) as site:
        sites.full(site)
        yield site


@pytest.fixture
def empty(tmp_path_factory, stub_process):
    provider = OidcProvider()
    with closing(sites.Site(tmp_path_factory.mktemp("empty"), stub_process, env=provider.settings)) as site:
        sites.empty(site)
        yield site
    provider.stop()


@pytest.fixture
def stalled(tmp_path_factory, stub_process, postgres):
    with closing(sites.Site(tmp_path_factory.mktemp("stalled"), stub_process, postgres=postgres, workers=0)) as site:
        sites.stalled(site)
        yield site


@pytest.fixture
def walk(open_page):
    pages, axe = {}, (npm_package("axe-core", "4.10.3") / "axe.min.js").read_text()

    def faults_in(site, scene):
        if scene.who not in pages:
            pages[scene.who] = open_page(site, scene.who, reduced_motion="reduce")
            pages[scene.who].on("dialog", lambda dialog: dialog.accept())
        page = pages[scene.who]
        stage(page, site, scene)
        page.evaluate(axe)
        faults = page.evaluate(TOO_WIDE, "html, .table-wrap")
        for scheme, options in AXE_OPTIONS.items():
            page.emulate_media(color_scheme=scheme)
            faults += [f"in {scheme}, {fault}" for fault in page.evaluate(AXE, options)]
            if folder := os.environ.get("PAGE_SHOTS"):
                page.screenshot(path=Path(folder, f"{scene.name}, {scheme}.png"), full_page=True)
        page.set_viewport_size(PHONE)
        faults += page.evaluate(TOO_WIDE, "html")
        # Chromium logs the status of a page that is meant to fail.
        expected = [error for error in page.errors if re.search(scene.logs or f"status of {scene.status}", error)]
        faults += [error for error in page.errors if error not in expected]
        page.errors.clear()
        return faults if expected or scene.status == 200 else [*faults, f"It did not answer {scene.status}"]

    def walk_(site, scenes):
        faults = [f"{scene.name}: {fault}" for scene in scenes for fault in faults_in(site, scene)]
        while pages:
            _, page = pages.popitem()
            page.close()
            page.errors.clear()
        assert not faults, "\n".join(faults)

    return walk_


def stage(page, site, scene):
    page.set_viewport_size(LAPTOP)
    path = scene.path.format(**site.things)
    assert page.goto(path).url == site.url + path
    if scene.act:
        scene.act(page)
    page.wait_for_load_state()


def test_every_page_in_the_url_configuration_has_a_scene():
    from omaweb import urls
    from omaweb.accounts.pages import oidc

    patterns = [*urls.urlpatterns, *oidc.urlpatterns]
    resolver = URLResolver(RegexPattern("^/"), patterns)
    scenes = [scene for groups in (EMPTY, STALLED, FULL) for group in groups.values() for scene in group]
    paths = {re.sub(r"{\w+}", "1", scene.path).partition("?")[0] for scene in scenes if scene.name != "not found"}
    pages = {route for route in routes(patterns) if not any(re.fullmatch(each, route) for each in NOT_PAGES.values())}
    assert pages == {resolver.resolve(path).route for path in paths}


def test_pages_are_sound_with_nothing_in_them(empty, walk):
    for scenes in EMPTY.values():
        walk(empty, scenes)


def test_pages_are_sound_with_no_worker_and_then_no_redis(stalled, walk):
    walk(stalled, STALLED["no worker"])
    stalled.redis.stop()
    walk(stalled, STALLED["no Redis"])


@pytest.mark.parametrize("area", FULL)
def test_pages_are_sound_when_full_and_when_failing(full, walk, area):
    walk(full, FULL[area])


FORMS = [
    "/",
    "/teams/-/new",
    "/teams/research/agent?name=writer",
    "/plans/{plan}",
    "/inbox/{plan_request}",
    "/evals/sets/{set}/run",
    "/settings/providers/{provider}",
    "/settings/people/new",
]
NOTE_FOCUS = """() => {
    const controls = document.querySelectorAll("main :is(a, button, input, select, textarea, summary):not(:disabled)");
    window.unreached = new Set([...controls].filter(each =>
        each.checkVisibility() && each.tabIndex >= 0 && !each.matches("[type=radio]:not(:checked)")));
    window.unseen = [];
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3)
        .reduce((sum, part, n) => sum + [0.2126, 0.7152, 0.0722][n] * ((part / 255 + 0.055) / 1.055) ** 2.4, 0.05);
    addEventListener("keyup", ({target}) => {
        if (!unreached.delete(target)) return;
        const box = target.getClientRects()[0], inView = box.bottom > 0 && box.top < innerHeight;
        for (const theme of ["light", "dark"]) {
            document.documentElement.dataset.theme = theme;
            const ring = getComputedStyle(target), behind = getComputedStyle(target.closest("main"));
            const contrast = light(ring.outlineColor) / light(behind.backgroundColor);
            const standsOut = ring.outlineStyle !== "none" && Math.max(contrast, 1 / contrast) >= 3;
            if (!standsOut || !inView) unseen.push(`in ${theme}, ${target.outerHTML}`);
        }
    });
    document.querySelector("main").focus();
    return controls.length;
}"""


def test_tab_reaches_every_control_of_the_main_forms_and_shows_which_in_both_themes(full, open_page):
    page = open_page(full, viewport=LAPTOP, reduced_motion="reduce")
    for path in FORMS:
        page.goto(path.format(**full.things))
        expect(page.get_by_text("Loading…")).to_have_count(0)
        for _ in range(page.evaluate(NOTE_FOCUS)):
            page.keyboard.press("Tab")
            if not page.evaluate("unreached.size"):
                break
        assert page.evaluate("[[...unreached].map(each => each.outerHTML), unseen]") == [[], []], path


def test_a_refused_form_opens_at_its_first_mistake(full, open_page):
    page = open_page(full)
    page.goto("/settings/people/new")
    page.get_by_label("Username").fill("two words")
    page.keyboard.press("Enter")
    expect(page.locator("[aria-invalid=true]")).to_be_focused()


def test_files_over_the_limit_are_turned_away_before_the_goal_is_lost(full, open_page, tmp_path):
    page = open_page(full)
    page.goto("/")
    files = page.get_by_label("Attach files")
    limit, video = int(files.get_attribute("data-max-bytes")), tmp_path / "video.mp4"
    for size, complaint in [(limit + 1, "the limit is 52,428,800"), (limit, "^$")]:
        with video.open("wb") as file:
            file.truncate(size)
        files.set_input_files([])
        files.set_input_files(video)
        assert re.search(complaint, files.evaluate("field => field.validationMessage"))
