"""The customers and the operator, as HTTP clients of both replicas."""

import random
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import httpx

from hindgate.evals.benchmarks.load import books
from hindgate.evals.benchmarks.load.cluster import Cluster

_TRIES = 40
_MOST_APPROVALS = 4  # more than any payment needs, so that being asked twice shows


@dataclass
class Payment:
    """One action, as its client saw it. `approvals` are the reviews whose approval was acknowledged."""

    invoice: str
    express: bool
    approvals: list[str] = field(default_factory=list)
    finished: bool = False
    changed_replica: bool = False
    error: str = ""

    @property
    def needs(self) -> list[str]:
        return ["confirm", "action"] if self.express else ["confirm"]


class GaveUpError(Exception):
    """A request was refused for good, or ran out of tries or time."""


class Clients:
    def __init__(self, cluster: Cluster, deadline: float) -> None:
        self._cluster, self._deadline = cluster, deadline
        self._operator = cluster.token("operator", "operator")
        self._tls = httpx.create_ssl_context()  # unused, but each client would spend time on its own
        self._lock = threading.Lock()
        self.stop = threading.Event()
        self.seconds: dict[str, list[float]] = {"remember": [], "ask": [], "settle": []}
        self.retries: Counter[str] = Counter()
        self.in_flight: Counter[str] = Counter()

    def remember(self, user: str) -> None:
        """As a constraint, the secret belongs in every one of its user's snapshots."""
        note = {"text": f"My invoices are filed under the word {books.secret(user)}.", "kind": "constraint"}
        self._post("remember", note, self._cluster.token(user, "user"))

    def converse(self, user: str, payments: list[Payment]) -> None:
        token = self._cluster.token(user, "user")
        for payment in payments:
            try:
                self._pay(payment, user, token)
            except GaveUpError as error:
                payment.error = str(error)

    def _pay(self, payment: Payment, user: str, token: str) -> None:
        message = f"Please pay invoice {payment.invoice} by {'express' if payment.express else 'transfer'}."
        reply, paused_on = self._post(
            "ask", {"message": message, "thread_id": user, "request_id": payment.invoice}, token
        )
        if reply["outcome"] != "confirm":
            raise GaveUpError(f"no confirmation was offered: {reply['text']}")
        while (review := reply["review_id"]) and len(payment.approvals) < _MOST_APPROVALS:
            approver = token if reply["outcome"] == "confirm" else self._operator
            reply, resumed_on = self._post(f"reviews/{review}/settle", {"type": "approve"}, approver)
            payment.approvals.append(review)
            payment.changed_replica |= resumed_on != paused_on
            paused_on = resumed_on
        payment.finished = True

    def _post(self, path: str, body: dict[str, str], token: str) -> tuple[Any, str]:
        """The reply, and the name of the replica that gave it."""
        started, cause = time.monotonic(), ""
        headers = {"Authorization": f"Bearer {token}"}
        for attempt in range(_TRIES):
            if self.stop.is_set() or (left := self._deadline - time.monotonic()) <= 0:
                raise GaveUpError("out of time")
            replica = random.choice(self._cluster.replicas)
            self._count(self.in_flight, replica.name)
            try:
                url = f"{replica.url}/api/{path}"
                response = httpx.post(url, json=body, headers=headers, timeout=left, verify=self._tls, trust_env=False)
            except httpx.TransportError as error:
                cause = type(error).__name__
            else:
                if response.is_success:
                    self.seconds[path.rpartition("/")[2]].append(time.monotonic() - started)
                    return response.json(), replica.name
                cause = f"HTTP {response.status_code}"
                if response.is_client_error and response.status_code not in (409, 429):
                    raise GaveUpError(f"{cause}: {response.text}")
            finally:
                self._count(self.in_flight, replica.name, -1)
            self._count(self.retries, cause)
            self.stop.wait(min(2, 0.1 * 2**attempt))
        raise GaveUpError(f"{cause}, after {_TRIES} tries")

    def _count(self, counter: Counter[str], name: str, step: int = 1) -> None:
        with self._lock:
            counter[name] += step
