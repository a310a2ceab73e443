"""How commands call a server. Nothing here imports Django, so that they start quickly."""

import functools
import re
import time
from collections.abc import Callable
from typing import Any

import click
import httpx

from common.errors import Issue, Refusal

DEFAULT_URL = "http://127.0.0.1:8000"
LONG_POLL_S = 25
PATIENCE_S = 60.0
RETRY_PAUSE_S = 0.5

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Unreachable(Refusal):
    """No answer came, so the server may or may not have acted."""

    status = 503
    code = "UNREACHABLE"


class NotConnected(Unreachable):
    """The request was never sent."""


class Client:
    """Paths are those under /api/v1, and keywords are httpx's. Whatever goes wrong is raised as a Refusal."""

    def __init__(self, url: str, token: str, patience_s: float = PATIENCE_S) -> None:
        self.url = _checked_url(url)
        self.patience_s = patience_s
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {_checked_token(token)}"},
            timeout=httpx.Timeout(LONG_POLL_S + 35, connect=10),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **params: Any) -> Any:
        """The JSON at `path`. Keywords are the query, less those that are None."""
        query = {name: value for name, value in params.items() if value is not None}
        return self._json(self.request("GET", path, params=query))

    def post(self, path: str, body: Any = None, **keywords: Any) -> Any:
        return self._json(self.request("POST", path, json=body, **keywords))

    def request(self, method: str, path: str, **keywords: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **keywords)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            advice = "Start it with `omaweb serve`, or set --url or OMAWEB_URL."
            raise NotConnected(f"Cannot reach omaweb at {self.url} ({error}). {advice}") from None
        except httpx.TransportError as error:
            raise Unreachable(f"omaweb at {self.url} did not answer ({str(error) or type(error).__name__}).") from None
        if not response.is_success:
            raise self._refusal(response)
        return response

    def patiently(self, call: Callable[[], Any]) -> Any:
        """Repeat a call that is safe to repeat, for as long as a restart of the server may take."""
        deadline = None
        while True:
            try:
                return call()
            except Unreachable:
                deadline = deadline or time.monotonic() + self.patience_s
                if time.monotonic() >= deadline:
                    raise
                time.sleep(RETRY_PAUSE_S)

    def wait(self, path: str, until: Callable[[Any], bool], *, poll_s: float = LONG_POLL_S) -> Any:
        """Long-poll `path` until its JSON satisfies `until`, which sees every answer and so can show progress."""
        while True:
            asked = time.monotonic()
            answer = self.patiently(lambda: self.get(path, wait=poll_s))
            if until(answer):
                return answer
            # The server answers at once for a run that waits for people.
            time.sleep(max(0.0, asked + RETRY_PAUSE_S - time.monotonic()))

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise Refusal(f"{self.url} did not answer with JSON. Is it an omaweb server?") from None

    def _refusal(self, response: httpx.Response) -> Refusal:
        if response.status_code in (502, 503, 504):
            cause = _stated_refusal(response) or f"It answered HTTP {response.status_code}."
            return Unreachable(f"omaweb at {self.url} is not ready. {cause}")
        if response.status_code == 401:
            refusal = Refusal(f"{self.url} does not accept this token. `omaweb token` makes one.", code="UNAUTHORIZED")
        else:
            refusal = _stated_refusal(response) or Refusal(self._unexpected(response), code="UNEXPECTED_ANSWER")
        refusal.status = response.status_code
        return refusal

    def _unexpected(self, response: httpx.Response) -> str:
        if response.has_redirect_location:
            return f"{self.url} redirects to {printable(response.headers['location'])}. Give the final URL in --url."
        advice = "Its log says why." if response.is_server_error else "Is it an omaweb server?"
        return f"{self.url} answered HTTP {response.status_code}. {advice}"


def with_client(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command `--url` and `--token`, and pass it a `client` in their place."""

    @click.option(
        "--url", envvar="OMAWEB_URL", default=DEFAULT_URL, show_default=True, show_envvar=True, help="The server."
    )
    @click.option("--token", envvar="OMAWEB_TOKEN", default="", show_envvar=True, help="An API token.")
    @functools.wraps(command)
    def connected(*args: Any, url: str, token: str, **keywords: Any) -> Any:
        client = Client(url, token)
        try:
            return command(*args, client=client, **keywords)
        finally:
            client.close()

    return connected


def printable(text: str) -> str:
    """Text that cannot move the cursor, change the terminal's state or reorder what is around it."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def _checked_url(url: str) -> str:
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query:
        raise Refusal(f"--url (OMAWEB_URL) must be the server's plain address, such as {DEFAULT_URL}.")
    return str(parsed).rstrip("/").removesuffix("/api/v1")


def _checked_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise Refusal("Give an API token in OMAWEB_TOKEN or --token. `omaweb token NAME --role ROLE` makes one.")
    return token.strip()


def _stated_refusal(response: httpx.Response) -> Refusal | None:
    try:
        error = response.json()["error"]
        issues = [Issue(each["message"], each["path"], each["code"]) for each in error.get("issues", [])]
        unsaid = [f"  {issue}" for issue in issues if issue.message not in error["message"]]
        return Refusal(printable("\n".join([error["message"], *unsaid])), code=error["code"], issues=issues)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
