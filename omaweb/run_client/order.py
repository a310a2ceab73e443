"""Turn the arguments of `omaweb run` into the body of POST /runs. The server validates what the files hold."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from common.client import Client
from common.documents import read_document
from common.errors import Refusal, TooLarge
from common.limits import enforce_limit
from common.text import clean
from runs.plan_file import read_plan_file

Json = dict[str, Any]

FILE_ENDINGS = (".json", ".yaml", ".yml")


@dataclass
class Order:
    what: str | None
    goal: str | None
    file: Path | None
    saved_plan: str | None
    team: str | None
    agent: str | None
    attach: Sequence[Path]
    plan_only: bool
    mode: str | None
    orchestrator: Path | None
    coordinator: Path | None
    options: Sequence[str]
    meta: Sequence[str]

    def request_body(self, client: Client) -> Json:
        body = self._work(client)
        body["team"] = self._team(client, body.get("team"))
        if self.agent:
            body["agent"] = self.agent
        if self.orchestrator:
            _lay_over(body, "orchestrator", _read(self.orchestrator, _settings))
        _lay_over(body, "options", self._options())
        _lay_over(body, "metadata", _pairs("--meta", self.meta))
        if self.attach:
            _lay_over(body, "attachments", self._upload(client))
        return dict(clean(body))

    def _work(self, client: Client) -> Json:
        goals, files = [self.goal] if self.goal else [], [self.file] if self.file else []
        if self.what and _names_a_file(self.what):
            files.append(Path(self.what))
        elif self.what:
            goals.append(self.what)
        if not (goals or files or self.saved_plan):
            raise Refusal("Give a goal, a tasks file, a plan file or --plan NAME. See --help.", code="USAGE")
        if len(goals) > 1 or len(files) + bool(self.saved_plan) > 1:
            raise Refusal("Give one goal, and one file or saved plan, at most.", code="USAGE")
        work: Json = _read(files[0], read_plan_file) if files else {}
        if self.saved_plan:
            saved = client.get(f"/plans/{quote(clean(self.saved_plan), safe='')}")
            work = {"team": saved["team"], "plan": saved["plan"]}
        if goals:
            work["goal"] = sys.stdin.read() if goals[0] == "-" else goals[0]
        return work

    def _team(self, client: Client, own: Any) -> Any:
        team = _read(Path(self.team), _settings) if self.team and _names_a_file(self.team) else self.team or own
        if not team:
            raise Refusal("Say which team runs this: --team NAME or --team FILE.", code="USAGE")
        if self.coordinator and isinstance(team, str):
            team = client.get(f"/teams/{quote(clean(team), safe='')}")["definition"]
        if self.coordinator and isinstance(team, dict):
            _lay_over(team, "coordinator", _read(self.coordinator, _settings))
        return team

    def _options(self) -> Json:
        options = {key: read_document(value) for key, value in _pairs("--set", self.options).items()}
        flags = {"planOnly": self.plan_only, "mode": self.mode}
        return options | {name: value for name, value in flags.items() if value}

    def _upload(self, client: Client) -> Any:
        name, count = Counter(path.name for path in self.attach).most_common(1)[0]
        if count > 1:
            raise Refusal(f"Two attachments are called {name}. Rename one.", code="USAGE")
        files = [("files", (clean(path.name), _read(path, bytes))) for path in self.attach]
        return client.post("/files", files=files)["attachments"]


def _names_a_file(text: str) -> bool:
    """A mistyped file name must be an error, and not a goal that costs money."""
    if not text.lower().endswith(FILE_ENDINGS):
        return False
    # Unlike Path.is_file, this does not raise for a goal that is too long to be a file's name.
    return len(text.split()) == 1 or os.path.isfile(text)  # noqa: PTH113


def _read(path: Path, reader: Callable[[bytes], Any]) -> Any:
    try:
        enforce_limit("max_upload_bytes", path.stat().st_size, "bytes in a file", TooLarge)
        return reader(path.read_bytes())
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.", code="IO") from None
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal.message}") from None


def _settings(source: bytes) -> Json:
    if not isinstance(document := read_document(source), dict):
        raise Refusal("Expected a JSON or YAML object.")
    return document


def _pairs(option: str, given: Sequence[str]) -> dict[str, str]:
    if wrong := [each for each in given if "=" not in each]:
        raise Refusal(f"{option} takes KEY=VALUE, not {wrong[0]}.", code="USAGE")
    return dict(each.split("=", 1) for each in given)


def _lay_over(holder: Json, name: str, settings: Json) -> None:
    if not isinstance(own := holder.get(name) or {}, dict):
        raise Refusal(f"{name}: Expected an object.")
    holder[name] = own | settings
