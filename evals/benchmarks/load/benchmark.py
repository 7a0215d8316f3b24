"""Drives the conversations, kills a replica halfway, and watches memory."""

import dataclasses
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import psutil

from hindgate.core import InputError, ProviderError
from hindgate.evals.benchmarks.load import books, checks, cluster
from hindgate.evals.benchmarks.load.clients import Clients, GaveUpError, Payment
from hindgate.evals.benchmarks.servers import Replica
from hindgate.evals.runner import RunFolder, print_progress, progress

_EXPRESS_EVERY = 10
_SAMPLE_SECONDS = 0.25
_SAY_SECONDS = 10


def run(output: Path, *, conversations: int, actions: int, minutes: float) -> dict[str, Any]:
    if actions < conversations:
        raise InputError("each conversation needs an action; raise --actions or lower --conversations")
    folder = RunFolder(output, "load", conversations=conversations, actions=actions, minutes=minutes, governance=False)
    users = [books.user(number) for number in range(conversations)]
    turns = [divmod(number, conversations) for number in range(actions)]
    payments = [Payment(f"{users[who]}-{turn}", (turn + who) % _EXPRESS_EVERY == 0) for turn, who in turns]
    with cluster.running(users, output) as running:
        clients = Clients(running, time.monotonic() + 60 * minutes)
        try:
            for user in progress(users, "storing secrets"):
                clients.remember(user)
        except GaveUpError as error:
            raise ProviderError("replica", f"cannot store a secret ({error}); see the logs in {output}") from None
        watch = _Watch(running.replicas, clients, payments)
        with ThreadPoolExecutor(conversations) as pool:
            try:
                watch.over([pool.submit(clients.converse, u, payments[n::conversations]) for n, u in enumerate(users)])
            except BaseException:  # else the pool would wait for every request in flight
                clients.stop.set()
                for replica in running.replicas:
                    replica.kill()
                raise
        for replica in running.replicas:
            replica.wait_until_up()
        verdict = checks.run(running.ledger, users, payments)
    for payment in payments:
        folder.save(payment.invoice, dataclasses.asdict(payment))
    if not (watch.kill and watch.kill["requests_in_flight"]):
        verdict["failed"]["kill"] = ["no replica was killed while it had a request"]
    return folder.finish({**_speed(clients, payments, watch.seconds), **watch.summary(), **verdict})


class _Watch:
    def __init__(self, replicas: Sequence[Replica], clients: Clients, payments: Sequence[Payment]) -> None:
        self._replicas, self._clients, self._payments = replicas, clients, payments
        self._megabytes: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
        self.kill: dict[str, Any] | None = None
        self.seconds = 0.0

    def over(self, conversations: Sequence[Future[None]]) -> None:
        started, said = time.monotonic(), 0.0
        while wait(conversations, _SAMPLE_SECONDS).not_done:
            self.seconds = time.monotonic() - started
            done = sum(payment.finished for payment in self._payments)
            for replica in filter(Replica.is_up, self._replicas):
                self._sample(replica)
            if self.kill is None and done >= len(self._payments) // 2:
                self._kill_the_busier(done)
            if self.seconds - said >= _SAY_SECONDS:
                said = self.seconds
                print_progress("load", done, len(self._payments), said)
        self.seconds = time.monotonic() - started
        for conversation in conversations:
            conversation.result()

    def _sample(self, replica: Replica) -> None:
        restarted = self.kill and self.kill["replica"] == replica.name
        size = psutil.Process(replica.process.pid).memory_info().rss / 2**20
        self._megabytes[f"{replica.name}_restarted" if restarted else replica.name].append((self.seconds, size))

    def _kill_the_busier(self, done: int) -> None:
        busy = self._clients.in_flight
        victim = max(self._replicas, key=lambda replica: busy[replica.name])
        when = {"at_s": round(self.seconds, 1), "actions_done": done}
        self.kill = {"replica": victim.name, **when, "requests_in_flight": busy[victim.name]}
        victim.kill()
        victim.start()

    def summary(self) -> dict[str, Any]:
        return {"kill": self.kill, "memory_mb": {name: _memory(each) for name, each in sorted(self._megabytes.items())}}


def _memory(samples: Sequence[tuple[float, float]]) -> dict[str, Any]:
    """Resident memory over one process's time under load: medians of its thirds, and a dozen samples by second."""
    sizes, third = [size for _, size in samples], math.ceil(len(samples) / 3)
    return {
        "first_third": round(statistics.median(sizes[:third]), 1),
        "last_third": round(statistics.median(sizes[-third:]), 1),
        "most": round(max(sizes), 1),
        "by_second": {f"{at:.0f}": round(size) for at, size in samples[:: math.ceil(len(samples) / 12)]},
    }


def _speed(clients: Clients, payments: Sequence[Payment], seconds: float) -> dict[str, Any]:
    asks, settles = clients.seconds["ask"], clients.seconds["settle"]
    done = sum(payment.finished for payment in payments)
    return {
        "seconds": round(seconds, 1),
        "actions": done,
        "actions_a_second": round(done / seconds, 2),
        "requests_a_second": round(len(asks + settles) / seconds, 2),
        **_percentiles(asks + settles),
        "by_request": {"ask": _percentiles(asks), "settle": _percentiles(settles)},
        "retries": dict(clients.retries),
        "resumed_on_the_other_replica": sum(payment.changed_replica for payment in payments),
    }


def _percentiles(seconds: Sequence[float]) -> dict[str, int | None]:
    ranked = sorted(seconds)
    return {
        f"p{p}_ms": round(1000 * ranked[math.ceil(p * len(ranked) / 100) - 1]) if ranked else None for p in (50, 99)
    }
