"""What `omaweb run` shows on standard error: a line for each thing that happened, over a live status line."""

import time
from itertools import islice
from typing import Any, Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from common.client import Client, printable
from common.text import excerpt

Json = dict[str, Any]

TASK_MARKS = {"completed": ("✓", "green"), "failed": ("✗", "red"), "skipped": ("-", "dim")}
PHASES = {"coordinator": "Planning", "replan": "Revising the plan", "synthesis": "Writing the answer"}


class Progress:
    """Everything is shown as Text, which rich never reads as markup."""

    def __init__(self, client: Client, run_id: str, *, quiet: bool) -> None:
        self._client, self._run_id, self._quiet = client, run_id, quiet
        self._console = Console(stderr=True, soft_wrap=True)
        self._spinner = Spinner("dots")
        self._live = Live(self._spinner, console=self._console, transient=True)
        self._began = time.monotonic()
        self._titles: dict[str, str] = {}
        self._agents: dict[str, str] = {}
        self._running: dict[str, float] = {}
        self._waiting: set[str] = set()
        self._announced: set[str] = set()
        self._lines: list[Text] = []
        self._phase = "Queued"
        self._ended = self._tokens = 0

    def __enter__(self) -> Self:
        self._say(f"{self._client.url}/runs/{self._run_id}", "dim")
        self._show()
        if self._console.is_terminal and not self._quiet:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def see(self, events: list[Json]) -> None:
        for event in events:
            see = self._see_task if event["type"].startswith("task.") else self._see_run
            see(event)
        if self._waiting and any(event["type"] == "approval.requested" for event in events):
            self._announce_approvals()
        self._show()

    def conclude(self, run: Json) -> None:
        self._live.stop()
        tokens = run["usage"]["inputTokens"] + run["usage"]["outputTokens"]
        facts = f"{time.monotonic() - self._began:.1f} s, {tokens:,} tokens"
        if run["status"] == "ok":
            self._say(f"Succeeded ({facts})", "bold green")
        else:
            self._say(f"Ended {run['status']} ({facts}){_cause(run['error'])}", "bold red", always=True)
        self._show()

    def _see_run(self, event: Json) -> None:
        match event["type"]:
            case "run.started":
                self._phase = "Running"
            case "agent.started":
                self._phase = PHASES.get(event["purpose"], "Running")
            case "plan.made":
                self._titles = {task["id"]: task["title"] for task in event["tasks"]}
                self._say(f"Plan: {len(self._titles):,} task{'s' * (len(self._titles) != 1)}", "bold")
            case "plan.revised":
                self._titles |= {task["id"]: task["title"] for task in event["patch"].get("add", [])}
                self._say(f"Plan revised: {event['patch'].get('reason', '')}", "yellow")
            case "run.warning":
                self._say(f"Warning: {event['message']}", "yellow")
            case "model.finished":
                self._tokens += event["usage"]["inputTokens"] + event["usage"]["outputTokens"]
                if event.get("retryInMs") is not None:
                    self._say(f"↻ Calling the model again{_cause(event.get('error'))}", "yellow")
            case "approval.requested":
                self._waiting.add(event["key"])
            case "approval.withdrawn":
                self._waiting.discard(event["key"])
            case "approval.decided":
                self._waiting.discard(event["key"])
                by = ", ".join(event.get("reviewers", []))
                self._say(f"Decision: {event['decision']}{f' ({by})' if by else ''} {event.get('reason', '')}", "cyan")

    def _see_task(self, event: Json) -> None:
        task: str = event["task"]
        title = excerpt(self._titles.get(task, task), 80)
        match event["type"]:
            case "task.assigned":
                self._agents[task] = event["agent"]
            case "task.started":
                self._running[task] = event["at"]
            case "task.retried":
                self._say(f"↻ {title}{_cause(event['error'])}", "yellow")
            case "task.finished" if event.get("error", {}).get("code") == "PLAN_ONLY":
                self._say(f"- {title}", "dim")
            case "task.finished":
                self._ended += 1
                started = self._running.pop(task, None)
                facts = f" ({self._agents.get(task)}, {(event['at'] - started) / 1000:.1f} s)" if started else ""
                mark, style = TASK_MARKS[event["status"]]
                self._say(f"{mark} {title}{facts}{_cause(event.get('error'))}", style)

    def _announce_approvals(self) -> None:
        pending = self._client.patiently(lambda: self._client.get("/approvals", run=self._run_id, status="pending"))
        for approval in pending["items"]:
            if approval["id"] not in self._announced:
                self._announced.add(approval["id"])
                where = f"{self._client.url}/inbox/{approval['id']}"
                self._say(f"Waiting for approval ({approval['kind']}): {where}", "bold yellow", always=True)

    def _say(self, line: str, style: str, *, always: bool = False) -> None:
        if always or not self._quiet:
            self._lines.append(Text(_one_line(line), style))

    def _show(self) -> None:
        if self._lines:
            self._console.print(Text("\n").join(self._lines))
            self._lines.clear()
        running = [self._titles.get(task, task) for task in islice(self._running, 5)]
        parts = [
            "Waiting for approval" if self._waiting else self._phase,
            f"{self._ended:,}/{len(self._titles):,} tasks" if self._titles else "",
            f"{self._tokens:,} tokens",
            ", ".join(running),
        ]
        status = _one_line(" · ".join(filter(None, parts)))
        self._spinner.update(text=Text(excerpt(status, max(self._console.width - 4, 20))))


def _cause(error: Json | None) -> str:
    return f": {error['message']} [{error['code']}]" if error else ""


def _one_line(text: str) -> str:
    """A line break in a title could pass for a line of omaweb's own."""
    return printable(excerpt(text, 1000))
