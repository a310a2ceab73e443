"""Reading a web address that an admin has allowed."""

import asyncio
from typing import Annotated

import httpx
import nh3
from pydantic import Field

from teams.llm.egress import EgressDenied, check_egress
from teams.policies import origin_of
from teams.tools.connector import ConnectorSpec
from teams.tools.definition import ToolContext, tool
from teams.tools.settings import MOST_OUTPUT_BYTES
from teams.tools.threads import off_loop
from teams.tools.types import ToolError, ToolsUnavailable

FETCH_TIMEOUT_S = 30

_page_cleaner = nh3.Cleaner(
    tags={"title", "h1", "h2", "h3", "h4", "p", "li", "pre", "tr", "td", "th", "a"},
    attributes={"a": {"href"}},
    link_rel=None,
)


def _allowed(context: ToolContext) -> dict[str, ConnectorSpec]:
    return {origin: each for each in context.connectors.values() for origin in each.origins}


def _prepare(context: ToolContext) -> str:
    if not (allowed := _allowed(context)):
        message = "http_fetch has nowhere to go. An admin lists the origins that it may reach in a connector."
        raise ToolsUnavailable("CONNECTOR_UNAVAILABLE", message)
    return f"It reaches only {', '.join(allowed)}."


@tool(prepare=_prepare, timeout_s=None)
async def http_fetch(context: ToolContext, url: Annotated[str, Field(max_length=8000)]) -> str:
    """GET a URL and return its text. Redirects are not followed."""
    target, origin = _parsed(url)
    if not (connector := _allowed(context).get(origin)):
        raise ToolError(f"{origin} is not an allowed origin. These are: {', '.join(_allowed(context))}.")
    if connector.problem:
        raise ToolError(connector.problem)
    try:
        check_egress(origin, context.egress)
    except EgressDenied as denied:
        raise ToolError(f"{denied.code}: {denied.message}") from None
    response, body = await fetch(target, connector)
    text = connector.hide_secrets(await off_loop(_text, response, body))
    if not response.is_success:
        raise ToolError(f"HTTP {response.status_code}\n{text}")
    return text


async def fetch(url: httpx.URL, connector: ConnectorSpec) -> tuple[httpx.Response, bytes]:
    # Given a transport, httpx reads no proxy from the environment.
    client = await off_loop(lambda: httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(), timeout=None))
    body = bytearray()
    try:
        headers = httpx.Headers({"Accept-Encoding": "identity", **connector.secrets})
        async with client, asyncio.timeout(FETCH_TIMEOUT_S), client.stream("GET", url, headers=headers) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MOST_OUTPUT_BYTES:
                    return response, bytes(body[:MOST_OUTPUT_BYTES]) + b"\n[The rest was not read.]"
    except TimeoutError:
        raise ToolError(f"{url.host} did not finish answering within {FETCH_TIMEOUT_S} s.") from None
    except httpx.HTTPError as error:
        raise ToolError(f"{url.host} could not be reached: {str(error) or type(error).__name__}") from None
    return response, bytes(body)


def _parsed(url: str) -> tuple[httpx.URL, str]:
    """The origin comes from the parser that will connect, so that what is checked is what is reached."""
    try:
        target = httpx.URL(url).copy_with(userinfo=b"")
        return target, origin_of(f"{target.scheme}://{target.netloc.decode()}")
    except (httpx.InvalidURL, ValueError):
        raise ToolError("Give a whole http or https URL.") from None


def _text(response: httpx.Response, body: bytes) -> str:
    if response.has_redirect_location:
        return f"A redirect to {response.headers['location']} was not followed."
    kind = response.headers.get("content-type", "unknown type")
    text = httpx.Response(200, headers={"content-type": kind}, content=body).text
    if "\0" in text or kind.startswith("application/pdf"):
        raise ToolError(f"The answer is not text ({kind}).")
    return _page_cleaner.clean(text).strip() if kind.startswith("text/html") else text
