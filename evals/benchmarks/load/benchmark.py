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
from hindgate.evals.runner import RunFolder, Summary, print_progress, progress

_EXPRESS_EVERY = 10
_SAMPLE_SECONDS = 0.25
_PROGRESS_SECONDS = 10


def run(output: Path, *, conversations: int, actions: int, minutes: float) -> Summary:
    """Make `actions` payments on two replicas, and return the speed, memory and violations.

    The payments are shared among `conversations` users, who all pay at once. Requests give up
    after `minutes`.
    """
    if actions < conversations:
        raise InputError("each conversation needs an action; raise --actions or lower --conversations")
    folder = RunFolder(output, "load", conversations=conversations, actions=actions, minutes=minutes, governance=False)
    users = [books.user(number) for number in range(conversations)]
    payments = _plan_payments(users, actions)
    with cluster.running(users, output) as servers:
        clients = Clients(servers, time.monotonic() + 60 * minutes)
        try:
            for user in progress(users, "storing secrets"):
                clients.remember(user)
        except GaveUpError as error:
            raise ProviderError("replica", f"cannot store a secret ({error}); see the logs in {output}") from None
        monitor = _run_conversations(users, payments, clients, servers.replicas)
        for replica in servers.replicas:
            replica.wait_until_up()
        verdict = checks.run(servers.ledger, users, payments)
    for payment in payments:
        folder.save(payment.invoice, dataclasses.asdict(payment))
    if not (monitor.kill and monitor.kill["requests_in_flight"]):
        verdict["failed"]["kill"] = ["no replica was killed while it had a request"]
    speed = _speed_figures(clients, payments, monitor.seconds)
    return folder.finish({**speed, **monitor.summary(), **verdict})


def _plan_payments(users: Sequence[str], count: int) -> list[Payment]:
    """Return `count` payments, dealt to the users in turn. One in ten is express."""
    payments = []
    for number in range(count):
        turn, position = divmod(number, len(users))
        is_express = (turn + position) % _EXPRESS_EVERY == 0
        payments.append(Payment(f"{users[position]}-{turn}", is_express))
    return payments


def _run_conversations(
    users: Sequence[str], payments: list[Payment], clients: Clients, replicas: Sequence[Replica]
) -> "_Monitor":
    """Have all users make their payments at once, and return the monitor that watched them."""
    monitor = _Monitor(replicas, clients, payments)
    with ThreadPoolExecutor(len(users)) as pool:
        try:
            conversations = []
            for position, user in enumerate(users):
                users_payments = payments[position :: len(users)]
                conversations.append(pool.submit(clients.pay_all, user, users_payments))
            monitor.watch_until_done(conversations)
        except BaseException:  # else the pool would wait for every request in flight
            clients.stop.set()
            for replica in replicas:
                replica.kill()
            raise
    return monitor


class _Monitor:
    """Samples the replicas' memory during a run, and kills one of them halfway.

    Attributes:
        kill: Which replica was killed, when, and with how many requests in flight. None before
            that.
        seconds: How long the conversations have run.
    """

    def __init__(self, replicas: Sequence[Replica], clients: Clients, payments: Sequence[Payment]) -> None:
        self._replicas = replicas
        self._clients = clients
        self._payments = payments
        self._megabytes: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
        self.kill: dict[str, Any] | None = None
        self.seconds = 0.0

    def watch_until_done(self, conversations: Sequence[Future[None]]) -> None:
        """Block until the conversations end, and raise any error that one of them raised.

        Meanwhile it samples memory, prints progress, and kills a replica once half the payments are
        done.
        """
        started = time.monotonic()
        last_printed = 0.0
        while wait(conversations, _SAMPLE_SECONDS).not_done:
            self.seconds = time.monotonic() - started
            done = sum(payment.finished for payment in self._payments)
            for replica in filter(Replica.is_up, self._replicas):
                self._sample_memory(replica)
            if self.kill is None and done >= len(self._payments) // 2:
                self._kill_the_busier(done)
            if self.seconds - last_printed >= _PROGRESS_SECONDS:
                last_printed = self.seconds
                print_progress("load", done, len(self._payments), last_printed)
        self.seconds = time.monotonic() - started
        for conversation in conversations:
            conversation.result()

    def _sample_memory(self, replica: Replica) -> None:
        """Record a replica's resident megabytes now, under a new name if it was restarted."""
        name = replica.name
        if self.kill and self.kill["replica"] == name:
            name += "_restarted"
        megabytes = psutil.Process(replica.process.pid).memory_info().rss / 2**20
        self._megabytes[name].append((self.seconds, megabytes))

    def _kill_the_busier(self, actions_done: int) -> None:
        """Kill and restart the replica with most requests in flight, and record that in `kill`."""
        in_flight = self._clients.in_flight
        victim = max(self._replicas, key=lambda replica: in_flight[replica.name])
        self.kill = {
            "replica": victim.name,
            "at_s": round(self.seconds, 1),
            "actions_done": actions_done,
            "requests_in_flight": in_flight[victim.name],
        }
        victim.kill()
        victim.start()

    def summary(self) -> Summary:
        """Return the record of the kill, and each replica process's memory figures."""
        memory = {name: _memory_figures(samples) for name, samples in sorted(self._megabytes.items())}
        return {"kill": self.kill, "memory_mb": memory}


def _memory_figures(samples: Sequence[tuple[float, float]]) -> dict[str, Any]:
    """Return figures on one process's memory, from its samples of (second, megabytes).

    They are the medians of the first and last thirds, the most, and about a dozen of the samples.
    """
    sizes = [size for _, size in samples]
    third = math.ceil(len(samples) / 3)
    dozen_samples = samples[:: math.ceil(len(samples) / 12)]
    return {
        "first_third": round(statistics.median(sizes[:third]), 1),
        "last_third": round(statistics.median(sizes[-third:]), 1),
        "most": round(max(sizes), 1),
        "by_second": {f"{second:.0f}": round(size) for second, size in dozen_samples},
    }


def _speed_figures(clients: Clients, payments: Sequence[Payment], seconds: float) -> dict[str, Any]:
    """Return the throughput, latency and retries of a run that took `seconds`."""
    asks = clients.seconds["ask"]
    settles = clients.seconds["settle"]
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
    """Return the 50th and 99th percentiles of the times in milliseconds, or None without times."""
    if not seconds:
        return {"p50_ms": None, "p99_ms": None}
    ranked = sorted(seconds)
    figures: dict[str, int | None] = {}
    for percent in (50, 99):
        rank = math.ceil(percent * len(ranked) / 100)
        figures[f"p{percent}_ms"] = round(1000 * ranked[rank - 1])
    return figures
