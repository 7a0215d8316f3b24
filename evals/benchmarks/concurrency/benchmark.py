"""The slow model, the HTTP clients and the watch on the subject all run here, outside the measured process."""

import asyncio
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import httpx
import psutil
import uvicorn
from fastapi import FastAPI

from hindgate.evals.benchmarks import servers
from hindgate.evals.benchmarks.concurrency import FACT, QUESTION
from hindgate.evals.runner import Row, RunFolder
from hindgate.evals.scratch import Scratch

_SUBJECT = "hindgate.evals.benchmarks.concurrency.subject"
_BETWEEN_LOOKS = 0.1


def run(output: Path, *, requests: int, seconds: float) -> dict[str, Any]:
    folder = RunFolder(output, "concurrency", requests=requests, seconds=seconds)

    def measure(way: str) -> Row:
        with Scratch(inside=output) as home:
            return asyncio.run(_Trial(requests, seconds).run(way, home.path.absolute()))

    folder.run_steps({way: way for way in ("ainvoke", "aask", "http")}, measure)
    return folder.finish(dict(sorted(folder.rows.items())))


class _Trial:
    def __init__(self, requests: int, seconds: float) -> None:
        self._requests, self._seconds, self._in_model = requests, seconds, 0
        self._most: dict[str, float] = {}

    def _note(self, name: str, value: float) -> None:
        self._most[name] = max(round(value, 2), self._most.get(name, 0))

    async def _complete(self) -> dict[str, Any]:
        self._in_model += 1
        self._note("in_the_model_at_once", self._in_model)
        await asyncio.sleep(self._seconds)
        self._in_model -= 1
        return {"choices": [{"index": 0, "message": {"role": "assistant", "content": FACT}, "finish_reason": "stop"}]}

    async def run(self, way: str, home: Path) -> dict[str, Any]:
        model, listener = FastAPI(), socket.create_server(("127.0.0.1", 0), backlog=self._requests)
        model.post("/chat/completions")(self._complete)
        server = uvicorn.Server(uvicorn.Config(model, log_level="error"))
        serving = asyncio.create_task(server.serve([listener]))
        settings = {"HOME": home, "GRAPH": f"{_SUBJECT}:graph", "GOVERNANCE": False, "REQUESTS_A_MINUTE": 10**6}
        settings |= {"WORKER_URL": f"http://127.0.0.1:{listener.getsockname()[1]}", "WORKER_MODEL": "slow"}
        env = servers.environment(settings) | {"NO_PROXY": "127.0.0.1"}
        try:
            answered = await (self._by_http(env, home.parent) if way == "http" else self._in_process(way, env))
        finally:
            server.should_exit = True
            await serving
        return {"answered": answered, **self._most}

    async def _watch(self, work: Awaitable[Any], pid: int, look: Callable[[], Awaitable[None]] | None = None) -> Any:
        task, process, started = asyncio.ensure_future(work), psutil.Process(pid), time.monotonic()
        while not (await asyncio.wait([task], timeout=_BETWEEN_LOOKS))[0] and process.is_running():
            self._note("threads", process.num_threads())
            self._note("memory_mb", process.memory_info().rss // 10**6)
            self._note("seconds", time.monotonic() - started)
            if look:
                await look()
        return await task

    async def _in_process(self, way: str, env: dict[str, str]) -> int:
        command = (sys.executable, "-m", _SUBJECT, way, str(self._requests))
        child = await asyncio.create_subprocess_exec(*command, env=env, stdout=asyncio.subprocess.PIPE)
        return int((await self._watch(child.communicate(), child.pid))[0] or 0)

    async def _by_http(self, env: dict[str, str], logs: Path) -> int:
        replica = servers.Replica("slow", env, logs)

        async def send(method: str, path: str, body: object = None) -> httpx.Response:
            # A client each, since one pool's work grows with the square of its connections. There is no TLS.
            async with httpx.AsyncClient(verify=False, trust_env=False, timeout=None) as client:
                return await client.request(method, f"{replica.url}/api/{path}", json=body)

        async def look() -> None:
            started, in_model = time.monotonic(), self._in_model
            (await send("GET", "reviews")).raise_for_status()
            settled = in_model == self._in_model > 0.9 * self._requests
            self._note(f"operator_seconds_{'meanwhile' if settled else 'in_the_rush'}", time.monotonic() - started)

        try:
            await asyncio.to_thread(replica.wait_until_up)
            asks = [send("POST", "ask", {"message": QUESTION, "user": f"user{n}"}) for n in range(self._requests)]
            replies = await self._watch(asyncio.gather(*asks), replica.process.pid, look)
            return sum(reply.json()["outcome"] == "answered" for reply in replies)
        finally:
            replica.kill()
