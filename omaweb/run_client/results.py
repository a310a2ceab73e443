"""Fold a run's events into the document that open-multi-agent's command prints."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

COORDINATOR = "coordinator"


@dataclass
class Result:
    outputs: list[str] = field(default_factory=list)
    structured: Any = None
    error_codes: list[str] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0
    tool_calls: list[Json] = field(default_factory=list)

    def add_ending(self, ending: Json) -> None:
        self.outputs += [ending["output"]] if ending.get("output") else []
        self.structured = ending.get("structured")
        if ending["status"] != "completed":
            self.error_codes.append((ending.get("error") or {}).get("code", ""))

    def to_json(self) -> Json:
        return {
            "success": not self.error_codes,
            "output": "\n\n---\n\n".join(self.outputs),
            "tokenUsage": {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens},
            "toolCalls": self.tool_calls,
            "structured": self.structured,
            "loopDetected": "LOOP_DETECTED" in self.error_codes,
            "budgetExceeded": any(code.endswith("BUDGET_EXCEEDED") for code in self.error_codes),
        }


class Results:
    def __init__(self) -> None:
        self._by_agent: defaultdict[str, Result] = defaultdict(Result)
        self._by_task: defaultdict[str, Result] = defaultdict(Result)
        self._conversations: dict[str, Json] = {}
        self._calls: dict[str, Json] = {}
        self._assignees: dict[str, str] = {}
        self._synthesised = False

    def see(self, events: list[Json]) -> None:
        for event in events:
            match event["type"]:
                case "agent.started":
                    self._conversations[event["key"]] = event
                case "agent.finished":
                    self._finish_conversation(event)
                case "task.assigned":
                    self._assignees[event["task"]] = event["agent"]
                case "model.finished":
                    self._charge(event)
                case "tool.started":
                    self._calls[event["key"]] = event
                    # An external agent's turn is itself the parent of the calls that the agent makes.
                    self._conversations[event["key"]] = self._conversations[event["parent"]]
                case "tool.finished":
                    self._charge(event)
                    self._finish_call(event)
                case "task.finished":
                    self._by_task[event["task"]].add_ending(event)
                    if agent := self._assignees.get(event["task"]):
                        self._by_agent[agent].add_ending(event)

    def document(self, body: Json, run: Json, url: str) -> Json:
        if self._synthesised and run["output"]:
            self._by_agent[COORDINATOR].outputs = [run["output"]]
        return {
            "command": "task" if body.get("tasks") or body.get("plan") else "run",
            "runId": run["id"],
            "status": run["status"],
            "url": url,
            "success": run["status"] == "ok",
            "goal": body.get("goal") or (body.get("plan") or {}).get("goal"),
            **{name: run[name] for name in ("output", "error", "tasks", "routingDecision")},
            "totalTokenUsage": {
                "input_tokens": run["usage"]["inputTokens"],
                "output_tokens": run["usage"]["outputTokens"],
            },
            "agentResults": {name: result.to_json() for name, result in self._by_agent.items()},
            "taskResults": {task: result.to_json() for task, result in self._by_task.items()},
        }

    def _finish_conversation(self, event: Json) -> None:
        started = self._conversations[event["key"]]
        self._synthesised |= started["purpose"] == "synthesis"
        if event.get("error") and started["purpose"] in ("coordinator", "synthesis"):
            self._by_agent[started["agent"]].error_codes.append(event["error"]["code"])

    def _owners(self, step: Json) -> list[Result]:
        agent = self._by_agent[self._conversations[step["parent"]]["agent"]]
        return [agent, self._by_task[step["task"]]] if step.get("task") else [agent]

    def _charge(self, step: Json) -> None:
        if usage := step.get("usage"):
            for result in self._owners(step):
                result.input_tokens += usage["inputTokens"]
                result.output_tokens += usage["outputTokens"]

    def _finish_call(self, event: Json) -> None:
        if started := self._calls.pop(event["key"], None):
            call = {
                "toolName": started["name"],
                "input": started.get("arguments"),
                "output": event["result"]["output"],
                "duration": round(event["at"] - started["at"]),
            }
            for result in self._owners(event):
                result.tool_calls.append(call)
