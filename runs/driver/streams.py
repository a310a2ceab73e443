"""Replies in flight, for the browsers that watch their runs. Nothing here is stored."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field

from common.live import publish
from common.text import clean
from runs.watching import WATCH_INTERVAL_S, run_group

INTERVAL_S = 0.04
FORGOTTEN_AFTER_S = 2.5 * WATCH_INTERVAL_S


@dataclass(slots=True)
class _Reply:
    sent: str = ""
    unsent: list[str] = field(default_factory=list)


class Streams:
    def __init__(self) -> None:
        self._replies: defaultdict[str, dict[tuple[str, str], _Reply]] = defaultdict(dict)
        self._watched_until: dict[str, float] = {}
        self._committed: dict[str, int] = {}
        self._due: set[str] = set()

    def watch(self, run_id: str, committed_seq: int | None) -> None:
        self._watched_until[run_id] = time.monotonic() + FORGOTTEN_AFTER_S
        for reply in self._replies.get(run_id, {}).values():
            reply.sent, reply.unsent = "", [reply.sent, *reply.unsent]
        if committed_seq is not None:
            self.committed(run_id, committed_seq)

    def add(self, run_id: str, key: str, kind: str, text: str) -> None:
        replies = self._replies[run_id]
        reply = replies.get((key, kind)) or replies.setdefault((key, kind), _Reply())
        reply.unsent.append(text)
        if run_id in self._watched_until:
            self._send_soon(run_id)

    def end(self, run_id: str, key: str) -> None:
        if replies := self._replies.get(run_id):
            replies.pop((key, "text"), None)
            replies.pop((key, "reasoning"), None)

    def forget(self, run_id: str) -> None:
        self._replies.pop(run_id, None)

    def committed(self, run_id: str, seq: int) -> None:
        if run_id in self._watched_until:
            self._committed[run_id] = seq
            self._send_soon(run_id)

    def forget_absent_watchers(self) -> None:
        now = time.monotonic()
        self._watched_until = {run_id: until for run_id, until in self._watched_until.items() if until > now}

    def _send_soon(self, run_id: str) -> None:
        """The first news goes out at once, and what follows it is gathered for an interval."""
        if run_id not in self._due:
            self._due.add(run_id)
            asyncio.get_running_loop().call_soon(self._send, run_id)

    def _send(self, run_id: str) -> None:
        seq, deltas = self._committed.pop(run_id, None), []
        if seq is not None:
            publish(run_group(run_id), {"type": "run.changed", "seq": seq})
        for (key, kind), reply in self._replies.get(run_id, {}).items():
            if text := "".join(reply.unsent):
                deltas.append({"key": key, "kind": kind, "offset": len(reply.sent), "text": clean(text)})
                reply.sent, reply.unsent = reply.sent + text, []
        if deltas:
            publish(run_group(run_id), {"type": "run.delta", "deltas": deltas})
        if deltas or seq is not None:
            asyncio.get_running_loop().call_later(INTERVAL_S, self._send, run_id)
        else:
            self._due.discard(run_id)
