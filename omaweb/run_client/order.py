"""Turn the arguments of `omaweb run` into the body of POST /runs. The server validates what the files hold."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from common.client import Client
from common.documents import read_document
from common.errors import Refusal
from common.text import clean
from omaweb.run_client.arguments import read_file, read_object, read_pairs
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
            _lay_over(body, "orchestrator", read_file(self.orchestrator, read_object))
        _lay_over(body, "options", self._options())
        _lay_over(body, "metadata", read_pairs("--meta", self.meta))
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
        work: Json = read_file(files[0], read_plan_file) if files else {}
        if self.saved_plan:
            saved = client.get(f"/plans/{quote(clean(self.saved_plan), safe='')}")
            work = {"team": saved["team"], "plan": saved["plan"]}
        if goals:
            work["goal"] = sys.stdin.read() if goals[0] == "-" else goals[0]
        return work

    def _team(self, client: Client, own: Any) -> Any:
        team = read_file(Path(self.team), read_object) if self.team and _names_a_file(self.team) else self.team or own
        if not team:
            raise Refusal("Say which team runs this: --team NAME or --team FILE.", code="USAGE")
        if self.coordinator and isinstance(team, str):
            team = client.get(f"/teams/{quote(clean(team), safe='')}")["definition"]
        if self.coordinator and isinstance(team, dict):
            _lay_over(team, "coordinator", read_file(self.coordinator, read_object))
        return team

    def _options(self) -> Json:
        options = {key: read_document(value) for key, value in read_pairs("--set", self.options).items()}
        flags = {"planOnly": self.plan_only, "mode": self.mode}
        return options | {name: value for name, value in flags.items() if value}

    def _upload(self, client: Client) -> Any:
        name, count = Counter(path.name for path in self.attach).most_common(1)[0]
        if count > 1:
            raise Refusal(f"Two attachments are called {name}. Rename one.", code="USAGE")
        files = [("files", (clean(path.name), read_file(path, bytes))) for path in self.attach]
        return client.post("/files", files=files)["attachments"]


def _names_a_file(text: str) -> bool:
    """A mistyped file name must be an error, and not a goal that costs money."""
    if not text.lower().endswith(FILE_ENDINGS):
        return False
    # Unlike Path.is_file, this does not raise for a goal that is too long to be a file's name.
    return len(text.split()) == 1 or os.path.isfile(text)  # noqa: PTH113


def _lay_over(holder: Json, name: str, settings: Json) -> None:
    if not isinstance(own := holder.get(name) or {}, dict):
        raise Refusal(f"{name}: Expected an object.")
    holder[name] = own | settings
