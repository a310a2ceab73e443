"""Saved teams, and forms sent as a browser would send them, for tests that need no server."""

from html.parser import HTMLParser

from teams.catalog import get_team, save_team
from teams.models import Provider
from teams.spec import TeamSpec
from tests.support.teams import team


def add_provider(name="openai", **fields):
    Provider.objects.create(name=name, config={"name": name, "baseURL": "http://127.0.0.1:9/v1", **fields})


def spec(name="crew", agents=("researcher", "writer"), **orchestrator):
    return TeamSpec.parse(team(name, agents, orchestrator=orchestrator))


def saved(*args, **orchestrator):
    return save_team(spec(*args, **orchestrator), None)


def latest(name="crew"):
    return get_team(name).spec


class _Form(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.open, self.name = {}, None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("select", "textarea"):
            self.open, self.name = tag, given["name"]
            self.values[self.name] = [""] if tag == "textarea" else []
        elif tag == "option" and self.open and ("selected" in given or not self.values[self.name]):
            self.values[self.name] = [given["value"]]
        elif tag == "input" and (given.get("type") not in ("checkbox", "radio", "file") or "checked" in given):
            unset = "on" if given.get("type") == "checkbox" else ""
            self.values.setdefault(given["name"], []).append(given.get("value", unset))

    def handle_data(self, data):
        if self.open == "textarea":
            self.values[self.name] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag == self.open:
            self.open = None


def form_of(response):
    """What the page's inputs hold."""
    parser = _Form()
    parser.feed(response.text)
    return parser.values


def submit(client, url, changes=None):
    return client.post(url, {**form_of(client.get(url)), **(changes or {})})
