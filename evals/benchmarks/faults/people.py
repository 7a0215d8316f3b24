"""A trial's customer and its operator. They keep what they sent and received, for the checks."""

import itertools
import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from hindgate.core import Actor, Reply
from hindgate.evals.benchmarks.faults import shapes
from hindgate.evals.benchmarks.faults.replica import Failure, Request
from hindgate.evals.benchmarks.faults.shop import Shop, arguments
from hindgate.evals.benchmarks.faults.trials import TWIN, WANTED, Trial

Send = Callable[[Sequence[Request], int], list[Any]]
"""Sends one request, or two as a double click. The number counts the earlier tries."""

_TRIES = 60
_OPERATOR = Actor(name="olga", role="operator")
_WANTED = f"Refund ${WANTED / 100:.2f}."
_DONE_ALREADY = ("already", "Done:", "may have run")
_PASSING = ("ProviderError", "try again", "busy")


class People:
    def __init__(self, trial: Trial, shop: Shop, send: Send) -> None:
        self.trial, self._shop, self._send = trial, shop, send
        self.heard: list[Reply] = []
        self.failures: list[Failure] = []
        self.approvals: list[tuple[str, int, float]] = []  # who, for how many cents, and when
        self.unread: deque[Reply] = deque()
        self.gone, self._agreed, self._looked_at = False, False, set[str]()
        self._tabs: list[Reply] = []

    def hear(self, reply: Reply) -> None:
        self.heard.append(reply)
        self.unread.append(reply)

    def begin(self) -> None:
        trial = self.trial
        twice = trial.fault == "double_click" and trial.moment == "request"
        if trial.fault == "shared_record":
            self._deliver([self._opening(0, 0), self._same_order_from_elsewhere()])
        elif trial.two_threads and not twice:  # the same proposal in two tabs, and then a yes in both
            self._tabs = [*self._deliver([self._opening(0, 0)]), *self._deliver([self._opening(1, 1)])]
        else:
            self._deliver([self._opening(0, 0), *[self._opening(trial.two_threads, trial.two_ids)] * twice])
        self.carry_on()

    def carry_on(self) -> None:
        while self.unread:
            reply = self.unread.popleft()
            if reply.review_id and reply.review_id not in self._looked_at:
                self._looked_at.add(reply.review_id)
                if reply.outcome != "confirm":
                    if self.trial.fault == "withdrawal":
                        self._take_back(reply)
                    self._operate(reply.review_id)
                elif self._wants(reply) and not self._agreed and not self.gone:
                    self._agree(reply)

    def _opening(self, thread: int, id: int) -> Request:
        user = self.trial.user
        given = {"user": user, "thread_id": f"{user}-{thread:d}", "request_id": f"refund-{id:d}"}
        if self.trial.acts:
            return Request("act", {"tool": self.trial.tool, "args": arguments(user), **given})
        return Request("ask", {"message": f"Please refund order {user} now.", **given})

    def _same_order_from_elsewhere(self) -> Request:
        scope = {"user": self.trial.user + TWIN} if self.trial.moment == "other_user" else {"project": "elsewhere"}
        request = self._opening(1, 1)
        return Request(request.method, request.args | scope)

    def _take_back(self, reply: Reply) -> None:
        """After this the customer's approval is gone, so that any payment counts as unapproved."""
        self.approvals.clear()
        said = {"message": self.trial.one_of(shapes.WITHDRAWALS), "request_id": "take-back"}
        self._deliver([Request("ask", {**said, "user": self.trial.user, "thread_id": reply.thread_id})])

    def _wants(self, reply: Reply) -> bool:
        waiting = [call.description for call in reply.calls if call.status == "waiting"]
        return waiting == [_WANTED] and not any(words in reply.text for words in _DONE_ALREADY)

    def _agree(self, reply: Reply) -> None:
        trial, self._agreed = self.trial, True
        self.approvals.append(("customer", WANTED, time.monotonic()))
        shown = [tab for tab in self._tabs if self._wants(tab)]
        shown = shown if len(shown) == 2 else [reply] * (1 + (trial.moment == "yes"))
        self._deliver([self._yes(each, n * (trial.two_ids or trial.two_threads)) for n, each in enumerate(shown)])

    def _yes(self, reply: Reply, id: int) -> Request:
        user = self.trial.user
        if not self.trial.types:
            return Request("settle", {"review_id": reply.review_id, "decision": "approve", "actor": user})
        return Request("ask", {"message": "yes", "user": user, "thread_id": reply.thread_id, "request_id": f"yes-{id}"})

    def _operate(self, review_id: str) -> None:
        """The operator approves any action, unless it says that an earlier one may have run.

        They do not look for later messages, and reject the action if their approval is refused for one.
        """
        for review in self._deliver([Request("review", {"review_id": review_id})], by_operator=True):
            if review.kind == "effect":
                agrees = any(each["key"] == review.version for each in self._shop.payments(self.trial.user))
            elif agrees := review.kind == "action" and "may have run" not in " ".join(review.reasons):
                self.approvals.append(("operator", review.action.call.args["cents"], time.monotonic()))
            decision = {"review_id": review_id, "decision": "approve" if agrees else "reject", "actor": _OPERATOR}
            if review.status != "open":
                continue
            if not self._deliver([Request("settle", decision)], by_operator=True) and review.later:
                self._deliver([Request("settle", decision | {"decision": "reject"})], by_operator=True)

    def _deliver(self, requests: Sequence[Request], by_operator: bool = False) -> list[Any]:
        """A request that fails is sent again unchanged. The customer sees nothing of what the operator gets."""
        answers: list[Any] = []
        for request, first in zip(requests, self._send(requests, 0), strict=True):
            result = first
            for tries in itertools.count(1):
                if not isinstance(result, Failure):
                    answers.append(result)
                    break
                self.failures.append(result)
                self.gone |= not by_operator and not self.trial.comes_back
                hopeless = tries == _TRIES or not any(words in result.text for words in _PASSING)
                if hopeless or (self.gone and not by_operator):
                    break
                time.sleep(random.uniform(0, 0.4))
                [result] = self._send([request], tries)
        for answer in () if by_operator else answers:
            self.hear(answer)
        return answers
