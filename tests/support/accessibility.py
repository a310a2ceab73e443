from tests.support.programs import npm_package


def assert_accessible(page):
    page.evaluate((npm_package("axe-core", "4.10.3") / "axe.min.js").read_text())
    found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']}).then(it => it.violations)")
    serious = {
        each["id"]: [node["html"][:200] for node in each["nodes"][:3]]
        for each in found
        if each["impact"] in ("serious", "critical")
    }
    assert not serious, f"{page.url}: {serious}"
