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

_WORTH_RETRYING = (httpx.codes.CONFLICT, httpx.codes.TOO_MANY_REQUESTS)
_MOST_TRIES = 40
_MOST_APPROVALS = 4  # more than any payment needs, so that being asked twice shows


@dataclass
class Payment:
    """One payment, as its client saw it.

    Attributes:
        express: Whether it needs an operator's approval too.
        approvals: The ids of the reviews whose approval was acknowledged.
        changed_replica: Whether it paused on one replica and resumed on the other.
    """

    invoice: str
    express: bool
    approvals: list[str] = field(default_factory=list)
    finished: bool = False
    changed_replica: bool = False
    error: str = ""

    @property
    def required_reviews(self) -> list[str]:
        """The kinds of review that must be approved, in order, before this payment runs."""
        return ["confirm", "action"] if self.express else ["confirm"]


class GaveUpError(Exception):
    """A request was refused for good, or ran out of tries or time."""


class Clients:
    """All the users and the operator, sending requests to random replicas until a deadline.

    Attributes:
        stop: Set it to make every request give up.
        seconds: How long each successful request took, with its retries, by kind of request.
        retries: How many tries failed, by cause.
        in_flight: How many requests each replica has now, by its name.
    """

    def __init__(self, cluster: Cluster, deadline: float) -> None:
        self._cluster = cluster
        self._deadline = deadline
        self._operator_token = cluster.token("operator", "operator")
        self._tls = httpx.create_ssl_context()  # unused, but each client would spend time on its own
        self._lock = threading.Lock()
        self.stop = threading.Event()
        self.seconds: dict[str, list[float]] = {"remember": [], "ask": [], "settle": []}
        self.retries: Counter[str] = Counter()
        self.in_flight: Counter[str] = Counter()

    def remember(self, user: str) -> None:
        """Store the user's secret as a constraint, which belongs in every one of their snapshots."""
        note = {"text": f"My invoices are filed under the word {books.secret(user)}.", "kind": "constraint"}
        self._post("remember", note, self._cluster.token(user, "user"))

    def pay_all(self, user: str, payments: list[Payment]) -> None:
        """Make the user's payments one after another. One that is given up gets its `error` set."""
        token = self._cluster.token(user, "user")
        for payment in payments:
            try:
                self._pay(payment, user, token)
            except GaveUpError as error:
                payment.error = str(error)

    def _pay(self, payment: Payment, user: str, token: str) -> None:
        """Ask for a payment, approve up to four reviews of it, and record that on `payment`.

        Raises:
            GaveUpError: No confirmation was offered, or a request failed for good.
        """
        method = "express" if payment.express else "transfer"
        message = f"Please pay invoice {payment.invoice} by {method}."
        body = {"message": message, "thread_id": user, "request_id": payment.invoice}
        reply, paused_on = self._post("ask", body, token)
        if reply["outcome"] != "confirm":
            raise GaveUpError(f"no confirmation was offered: {reply['text']}")
        while reply["review_id"] and len(payment.approvals) < _MOST_APPROVALS:
            review_id = reply["review_id"]
            approver_token = token if reply["outcome"] == "confirm" else self._operator_token
            reply, resumed_on = self._post(f"reviews/{review_id}/settle", {"type": "approve"}, approver_token)
            payment.approvals.append(review_id)
            if resumed_on != paused_on:
                payment.changed_replica = True
            paused_on = resumed_on
        payment.finished = True

    def _post(self, path: str, body: dict[str, str], token: str) -> tuple[Any, str]:
        """Post to a random replica until one succeeds, and return its JSON reply and its name.

        Raises:
            GaveUpError: The request was refused for good, or ran out of tries or time.
        """
        started = time.monotonic()
        cause = ""
        headers = {"Authorization": f"Bearer {token}"}
        for attempt in range(_MOST_TRIES):
            seconds_left = self._deadline - time.monotonic()
            if self.stop.is_set() or seconds_left <= 0:
                raise GaveUpError("out of time")
            replica = random.choice(self._cluster.replicas)
            self._count(self.in_flight, replica.name)
            try:
                url = f"{replica.url}/api/{path}"
                response = httpx.post(
                    url, json=body, headers=headers, timeout=seconds_left, verify=self._tls, trust_env=False
                )
            except httpx.TransportError as error:
                cause = type(error).__name__
            else:
                if response.is_success:
                    request_kind = path.rpartition("/")[2]
                    self.seconds[request_kind].append(time.monotonic() - started)
                    return response.json(), replica.name
                cause = f"HTTP {response.status_code}"
                if response.is_client_error and response.status_code not in _WORTH_RETRYING:
                    raise GaveUpError(f"{cause}: {response.text}")
            finally:
                self._count(self.in_flight, replica.name, -1)
            self._count(self.retries, cause)
            self.stop.wait(min(2, 0.1 * 2**attempt))
        raise GaveUpError(f"{cause}, after {_MOST_TRIES} tries")

    def _count(self, counter: Counter[str], name: str, step: int = 1) -> None:
        """Add `step` to a counter's entry, safely from any thread."""
        with self._lock:
            counter[name] += step
