"""Runs the slow model, the HTTP clients and the sampling, all outside the measured process."""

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
from hindgate.evals.runner import Row, RunFolder, Summary
from hindgate.evals.scratch import Scratch

_SUBJECT = "hindgate.evals.benchmarks.concurrency.subject"
_SAMPLE_SECONDS = 0.1


def run(output: Path, *, requests: int, seconds: float) -> Summary:
    """Send `requests` at once to a model that takes `seconds`, and return the peaks that were seen.

    It does so in three ways: the graph's `ainvoke`, `Agent.aask`, and HTTP.
    """
    folder = RunFolder(output, "concurrency", requests=requests, seconds=seconds)

    def measure(way: str) -> Row:
        with Scratch(inside=output) as home:
            return asyncio.run(_Trial(requests, seconds).run(way, home.path.absolute()))

    folder.run_steps({way: way for way in ("ainvoke", "aask", "http")}, measure)
    return folder.finish(dict(sorted(folder.rows.items())))


class _Trial:
    """One burst of requests against a slow model on loopback, and the peaks seen during it."""

    def __init__(self, requests: int, seconds: float) -> None:
        self._requests = requests
        self._seconds = seconds
        self._in_model = 0
        self._peaks: dict[str, float] = {}

    def _record_peak(self, name: str, value: float) -> None:
        """Keep `value` under `name` if it is the highest so far."""
        self._peaks[name] = max(round(value, 2), self._peaks.get(name, 0))

    async def _complete(self) -> dict[str, Any]:
        """Answer one chat completion after the model's delay, counting those in progress."""
        self._in_model += 1
        self._record_peak("in_the_model_at_once", self._in_model)
        await asyncio.sleep(self._seconds)
        self._in_model -= 1
        return {"choices": [{"index": 0, "message": {"role": "assistant", "content": FACT}, "finish_reason": "stop"}]}

    async def run(self, way: str, home: Path) -> Row:
        """Serve the slow model, send the requests, and return how many were answered and the peaks.

        `way` is "ainvoke", "aask" or "http". `home` is the measured process's HINDGATE_HOME.
        """
        model = FastAPI()
        listener = socket.create_server(("127.0.0.1", 0), backlog=self._requests)
        model.post("/chat/completions")(self._complete)
        server = uvicorn.Server(uvicorn.Config(model, log_level="error"))
        serving = asyncio.create_task(server.serve([listener]))
        settings = {"HOME": home, "GRAPH": f"{_SUBJECT}:graph", "GOVERNANCE": False, "REQUESTS_A_MINUTE": 10**6}
        settings |= {"WORKER_URL": f"http://127.0.0.1:{listener.getsockname()[1]}", "WORKER_MODEL": "slow"}
        env = servers.environment(settings) | {"NO_PROXY": "127.0.0.1"}
        try:
            if way == "http":
                answered = await self._ask_over_http(env, home.parent)
            else:
                answered = await self._ask_in_child(way, env)
        finally:
            server.should_exit = True
            await serving
        return {"answered": answered, **self._peaks}

    async def _sample_until_done(
        self, work: Awaitable[Any], pid: int, probe: Callable[[], Awaitable[None]] | None = None
    ) -> Any:
        """Return the result of `work`, sampling the threads and memory of process `pid` meanwhile.

        `probe` is also called with each sample.
        """
        task = asyncio.ensure_future(work)
        process = psutil.Process(pid)
        started = time.monotonic()
        while True:
            finished, _pending = await asyncio.wait([task], timeout=_SAMPLE_SECONDS)
            if finished or not process.is_running():
                break
            self._record_peak("threads", process.num_threads())
            self._record_peak("memory_mb", process.memory_info().rss // 10**6)
            self._record_peak("seconds", time.monotonic() - started)
            if probe:
                await probe()
        return await task

    async def _ask_in_child(self, way: str, env: dict[str, str]) -> int:
        """Have a child process make the requests in Python, and return how many were answered."""
        command = (sys.executable, "-m", _SUBJECT, way, str(self._requests))
        child = await asyncio.create_subprocess_exec(*command, env=env, stdout=asyncio.subprocess.PIPE)
        stdout, _stderr = await self._sample_until_done(child.communicate(), child.pid)
        return int(stdout or 0)

    async def _ask_over_http(self, env: dict[str, str], logs: Path) -> int:
        """Start a server, post all the requests at once, and return how many were answered."""
        replica = servers.Replica("slow", env, logs)

        async def send(method: str, path: str, body: object = None) -> httpx.Response:
            # A client each, since one pool's work grows with the square of its connections. There
            # is no TLS to verify.
            async with httpx.AsyncClient(verify=False, trust_env=False, timeout=None) as client:
                return await client.request(method, f"{replica.url}/api/{path}", json=body)

        async def time_operator_request() -> None:
            """Time an operator's listing of reviews, and keep the slowest.

            Listings made while nearly all requests sit in the model have a peak of their own.
            """
            started = time.monotonic()
            in_model_before = self._in_model
            (await send("GET", "reviews")).raise_for_status()
            is_steady = self._in_model == in_model_before and self._in_model > 0.9 * self._requests
            phase = "meanwhile" if is_steady else "in_the_rush"
            self._record_peak(f"operator_seconds_{phase}", time.monotonic() - started)

        try:
            await asyncio.to_thread(replica.wait_until_up)
            asks = [
                send("POST", "ask", {"message": QUESTION, "user": f"user{number}"}) for number in range(self._requests)
            ]
            replies = await self._sample_until_done(asyncio.gather(*asks), replica.process.pid, time_operator_request)
            return sum(reply.json()["outcome"] == "answered" for reply in replies)
        finally:
            replica.kill()
