"""Times runs as a user of the API sees them: from the POST to the finished run."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

import aiohttp
import orjson

from tests.support.server import Server

TEAM = "benchmark"
Body = dict[str, Any]


def save_team(server: Server, agents: Sequence[str], name: str = TEAM, **fields: Any) -> None:
    listed = [
        {"name": agent, "provider": "openai", "model": "stub", "systemPrompt": f"You are the {agent}.", **fields}
        for agent in agents
    ]
    server.api.post("/teams", json={"name": name, "agents": listed}).raise_for_status()


def body_of(load: dict[str, Any], team: str = TEAM, **options: Any) -> Body:
    return {"team": team, "tasks": load["tasks"], "options": {"maxConcurrency": load["maxConcurrency"], **options}}


def seconds_for(server: Server, body: Body, runs: int = 1) -> float:
    return asyncio.run(_run_at_once(server, orjson.dumps(body), runs))


async def _run_at_once(server: Server, body: bytes, runs: int) -> float:
    headers = {"Authorization": server.api.headers["Authorization"], "Content-Type": "application/json"}
    options = {"connector": aiohttp.TCPConnector(limit=0), "timeout": aiohttp.ClientTimeout(total=1800)}
    async with aiohttp.ClientSession(server.url, headers=headers, raise_for_status=True, **options) as session:

        async def run() -> None:
            started = await (await session.post("/api/v1/runs", data=body)).json(loads=orjson.loads)
            ended = await (await session.get(f"/api/v1/runs/{started['id']}?wait=1200")).json(loads=orjson.loads)
            assert ended["status"] == "ok", ended["error"]

        began = time.perf_counter()
        await asyncio.gather(*(run() for _ in range(runs)))
        return time.perf_counter() - began
