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


def _serve_until_killed(shop: Shop, url: str, pipe: Connection, dice: random.Random) -> None:
    replica, trap, sending = Replica(shop, url), Trap(shop), threading.Lock()

    def answer(user: str, request: Request) -> None:
        result = replica.serve(request, functools.partial(trap.watch, shop.trials[user]))
        with sending:
            pipe.send((user, result))

    def strike() -> None:
        trap.wait(dice)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=strike, daemon=True).start()
    pipe.send("ready")
    with suppress(EOFError):
        while True:
            user, request = pipe.recv()
            with sending:
                pipe.send((user, "begun"))
            threading.Thread(target=answer, args=(user, request), daemon=True).start()


class Doomed:
    """`hit` are the users whose request had begun, and was unanswered, when it died."""

    def __init__(self, shop: Shop, url: str, dice: random.Random) -> None:
        PROCESSES.set_forkserver_preload(PRELOADED)
        self._pipe, theirs = PROCESSES.Pipe()
        self._process = PROCESSES.Process(target=_serve_until_killed, args=(shop, url, theirs, dice), daemon=True)
        self._process.start()
        theirs.close()
        self._pipe.recv()
        self._waiting: dict[str, Future[Any]] = {}
        self._lock, self.dead = threading.Lock(), False
        self.hit: set[str] = set()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def serve(self, user: str, request: Request) -> Any:
        with self._lock:
            if self.dead:
                return LOST
            answer = self._waiting[user] = Future()
            with suppress(OSError):
                self._pipe.send((user, request))
        return answer.result()

    def _listen(self) -> None:
        begun: set[str] = set()
        with suppress(EOFError, OSError):
            while True:
                user, result = self._pipe.recv()
                begun ^= {user}
                if result != "begun":
                    self._waiting.pop(user).set_result(result)
        self._process.join()
        with self._lock:
            self.dead, self.hit = True, begun if self._process.exitcode == -signal.SIGKILL else set()
            for answer in self._waiting.values():
                answer.set_result(LOST)

    def close(self) -> None:
        if not self.dead:
            self._process.kill()
        self._listener.join()
        self._pipe.close()
