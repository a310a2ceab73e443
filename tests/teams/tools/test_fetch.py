import pytest

from teams.policies import EgressPolicy
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.types import ToolsUnavailable
from tests.support.wire_server import Answer, WireServer


@pytest.fixture
async def site(bench):
    with WireServer() as site:
        await bench.connect({"name": "site", "kind": "http", "origins": [site.url], "headers": {"X-Key": "key-123456"}})
        yield site


@pytest.fixture
def other():
    with WireServer() as other:
        yield other


async def test_an_allowed_origin_gets_its_headers_and_cannot_echo_them_to_the_model(bench, site):
    site.script(lambda request: Answer(f"hello {request.headers['x-key']}".encode()))
    assert (await bench.call("http_fetch", url=f"{site.url}/a?b=c")).output == "hello [redacted]"
    assert site.received[0].path == "/a?b=c"


async def test_a_page_comes_without_its_scripts_and_styling(bench, site):
    page = '<style>p{}</style><div class="x"><p>café <a href="/next" class="y">next</a></p><script>x()</script></div>'
    site.script(Answer(page.encode("latin-1"), headers={"content-type": "text/html; charset=latin-1"}))
    assert (await bench.call("http_fetch", url=site.url)).output == '<p>café <a href="/next">next</a></p>'


async def test_text_is_read_in_its_declared_charset_and_a_pdf_is_refused(bench, site):
    site.script(Answer("café".encode("utf-16"), headers={"content-type": "text/plain; charset=utf-16"}))
    assert (await bench.call("http_fetch", url=site.url)).output == "café"
    site.script(Answer(b"%PDF-1.4", headers={"content-type": "application/pdf"}))
    assert "not text (application/pdf)" in (await bench.call("http_fetch", url=site.url)).output


async def test_no_other_origin_is_reached_directly_or_by_redirect(bench, site, other):
    site.script(Answer(status=302, headers={"location": other.url}))
    disguised = f"{site.url}@{other.url.removeprefix('http://')}"
    results = [await bench.call("http_fetch", url=url) for url in (other.url, disguised, "not a url", site.url)]
    assert all(each.is_error for each in results)
    assert "was not followed" in results[-1].output
    assert other.received == []


async def test_the_egress_policy_applies_too(bench, site, other):
    bench.egress.append(EgressPolicy(mode="allowlist", allowed_origins=[other.url]))
    assert (await bench.call("http_fetch", url=site.url)).output.startswith("EGRESS_POLICY_DENIED")
    assert site.received == []


async def test_errors_binaries_and_huge_answers_are_told_apart(bench, site):
    site.script(
        Answer(b"gone", 404), Answer(b"\x89PNG\0", headers={"content-type": "image/png"}), Answer(b"x" * 6_000_000)
    )
    gone, binary, huge = [await bench.call("http_fetch", url=site.url) for _ in range(3)]
    assert (gone.is_error, gone.output) == (True, "HTTP 404\ngone")
    assert (binary.is_error, binary.output) == (True, "The answer is not text (image/png).")
    assert huge.output == "x" * MOST_OUTPUT_BYTES + "\n[The rest was not read.]"


async def test_it_is_unavailable_until_an_admin_allows_an_origin(bench):
    with pytest.raises(ToolsUnavailable, match="An admin lists the origins"):
        await bench.tools("http_fetch")
