"""A replica in a child process, which gets SIGKILL."""

import functools
import multiprocessing
import os
import random
import signal
import threading
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from hindgate.evals.benchmarks.faults.replica import LOST, Replica, Request
from hindgate.evals.benchmarks.faults.shop import Shop
from hindgate.evals.benchmarks.faults.trap import Trap

PROCESSES = multiprocessing.get_context("forkserver")
PRELOADED = [
    "hindgate.evals.benchmarks.faults",
    "hindgate.adapters.ledger.postgres_checkpoints",
    "sqlalchemy.dialects.postgresql",
]


def _serve_until_killed(shop: Shop, url: str, pipe: Connection, rng: random.Random) -> None:
    """Answer requests from the pipe, each in a thread, until this process kills itself.

    It sends "ready" once. For each request it sends (user, "begun") and later (user, result). The
    kill comes when the trap holds the requests at their moments.
    """
    replica = Replica(shop, url)
    trap = Trap(shop)
    send_lock = threading.Lock()

    def answer(user: str, request: Request) -> None:
        result = replica.serve(request, functools.partial(trap.watch, shop.trials[user]))
        with send_lock:
            pipe.send((user, result))

    def kill_self() -> None:
        trap.wait(rng)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=kill_self, daemon=True).start()
    pipe.send("ready")
    with suppress(EOFError):
        while True:
            user, request = pipe.recv()
            with send_lock:
                pipe.send((user, "begun"))
            threading.Thread(target=answer, args=(user, request), daemon=True).start()


class DoomedReplica:
    """A replica in a child process that is killed in the middle of its requests.

    Attributes:
        users_hit: The users whose request had begun, and was unanswered, when the process died.
    """

    def __init__(self, shop: Shop, url: str, rng: random.Random) -> None:
        """Start the child process on the ledger at `url`, and wait until it is ready."""
        PROCESSES.set_forkserver_preload(PRELOADED)
        self._pipe, child_pipe = PROCESSES.Pipe()
        self._process = PROCESSES.Process(target=_serve_until_killed, args=(shop, url, child_pipe, rng), daemon=True)
        self._process.start()
        child_pipe.close()
        self._pipe.recv()
        self._answers: dict[str, Future[Any]] = {}
        self._lock = threading.Lock()
        self.dead = False
        self.users_hit: set[str] = set()
        self._listener = threading.Thread(target=self._receive_until_dead, daemon=True)
        self._listener.start()

    def serve(self, user: str, request: Request) -> Any:
        """Send a request to the child and return its result, or `LOST` if the child dies first."""
        with self._lock:
            if self.dead:
                return LOST
            answer: Future[Any] = Future()
            self._answers[user] = answer
            with suppress(OSError):
                self._pipe.send((user, request))
        return answer.result()

    def _receive_until_dead(self) -> None:
        """Hand each result to its waiting request. When the child dies, the rest get `LOST`."""
        users_in_progress: set[str] = set()
        with suppress(EOFError, OSError):
            while True:
                user, result = self._pipe.recv()
                if result == "begun":
                    users_in_progress.add(user)
                else:
                    users_in_progress.discard(user)
                    self._answers.pop(user).set_result(result)
        self._process.join()
        with self._lock:
            self.dead = True
            if self._process.exitcode == -signal.SIGKILL:
                self.users_hit = users_in_progress
            for answer in self._answers.values():
                answer.set_result(LOST)

    def close(self) -> None:
        """Kill the child if it is still alive, and wait for it to end."""
        if not self.dead:
            self._process.kill()
        self._listener.join()
        self._pipe.close()
