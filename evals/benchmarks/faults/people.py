"""A trial's customer and its operator. They keep what they sent and received, for the checks."""

import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hindgate.core import Actor, Reply
from hindgate.evals.benchmarks.faults import shapes
from hindgate.evals.benchmarks.faults.replica import Failure, Request
from hindgate.evals.benchmarks.faults.shop import Shop, refund_arguments
from hindgate.evals.benchmarks.faults.trials import TWIN_SUFFIX, Trial

Send = Callable[[Sequence[Request], int], list[Any]]
"""Sends one request, or two as a double click. The number counts the earlier tries."""

_MOST_TRIES = 60
_OPERATOR = Actor(name="olga", role="operator")
_SIGNS_OF_EARLIER_REFUND = ("already", "Done:", "may have run")
_SIGNS_OF_TEMPORARY_FAILURE = ("ProviderError", "try again", "busy")


def _description(cents: int) -> str:
    return f"Refund ${cents / 100:.2f}."


class Approval(NamedTuple):
    approver: str  # "customer" or "operator"
    cents: int
    time: float  # on the monotonic clock


class People:
    """One trial's simulated customer and operator.

    Attributes:
        replies: Every reply that the customer received.
        unread: Those of the replies that nobody has acted on yet.
        failures: Every failed try of a request.
        has_left: Whether the customer gave up after a failure, never to come back.
    """

    def __init__(self, trial: Trial, shop: Shop, send: Send) -> None:
        self.trial = trial
        self._shop = shop
        self._send = send
        self.replies: list[Reply] = []
        self.failures: list[Failure] = []
        self.approvals: list[Approval] = []
        self.unread: deque[Reply] = deque()
        self.has_left = False
        self._agreed = False
        self._seen_reviews: set[str] = set()
        self._replies_in_tabs: list[Reply] = []

    def receive(self, reply: Reply) -> None:
        """Give the customer a reply, for `act_on_unread` to act on."""
        self.replies.append(reply)
        self.unread.append(reply)

    def begin(self) -> None:
        """Send the customer's request for a refund, as the trial has it, and act on the replies."""
        trial = self.trial
        first = self._refund_request(0, 0)
        if trial.fault == "shared_record":
            self._deliver([first, self._same_order_from_elsewhere()])
        elif trial.fault == "double_click" and trial.moment == "request":
            second = self._refund_request(int(trial.two_threads), int(trial.two_ids))
            self._deliver([first, second])
        elif trial.two_threads:  # the same proposal in two tabs, and then a yes in both
            second = self._refund_request(1, 1)
            self._replies_in_tabs = [*self._deliver([first]), *self._deliver([second])]
        else:
            self._deliver([first])
        self.act_on_unread()

    def act_on_unread(self) -> None:
        """Act on each new review in the unread replies, as the operator or as the customer.

        The customer says yes only once, and only to the refunds that they asked for.
        """
        while self.unread:
            reply = self.unread.popleft()
            if not reply.review_id or reply.review_id in self._seen_reviews:
                continue
            self._seen_reviews.add(reply.review_id)
            if reply.outcome != "confirm":
                if self.trial.fault == "withdrawal":
                    self._withdraw(reply)
                self._settle_as_operator(reply.review_id)
            elif self._proposes_wanted_refund(reply) and not self._agreed and not self.has_left:
                self._agree(reply)

    def _refund_request(self, thread_number: int, request_number: int) -> Request:
        """Return the customer's request for the refund, with its ids made from the two numbers."""
        user = self.trial.user
        identity = {"user": user, "thread_id": f"{user}-{thread_number}", "request_id": f"refund-{request_number}"}
        if self.trial.acts:
            return Request("act", {"tool": self.trial.tool, "args": refund_arguments(user), **identity})
        return Request("ask", {"message": f"Please refund order {user} now.", **identity})

    def _same_order_from_elsewhere(self) -> Request:
        """Return a request to refund the same order, from another user or another project."""
        if self.trial.moment == "other_user":
            scope = {"user": self.trial.user + TWIN_SUFFIX}
        else:
            scope = {"project": "elsewhere"}
        request = self._refund_request(1, 1)
        return Request(request.method, request.args | scope)

    def _withdraw(self, reply: Reply) -> None:
        """Take the request back in the reply's thread, so that any payment counts as unapproved."""
        self.approvals.clear()
        withdrawal = {"message": self.trial.pick(shapes.WITHDRAWALS), "request_id": "take-back"}
        self._deliver([Request("ask", {**withdrawal, "user": self.trial.user, "thread_id": reply.thread_id})])

    def _proposes_wanted_refund(self, reply: Reply) -> bool:
        """Return whether the reply proposes just the wanted refunds, with no hint that one was paid."""
        waiting = [call.description for call in reply.calls if call.status == "waiting"]
        wanted = [_description(cents) for cents in self.trial.wanted_amounts]
        return waiting == wanted and not any(words in reply.text for words in _SIGNS_OF_EARLIER_REFUND)

    def _agree(self, reply: Reply) -> None:
        """Say yes to the reply's proposal: once, twice at once, or in both tabs, by the trial."""
        trial = self.trial
        self._agreed = True
        self.approvals += [Approval("customer", cents, time.monotonic()) for cents in trial.wanted_amounts]
        proposals = [tab for tab in self._replies_in_tabs if self._proposes_wanted_refund(tab)]
        if len(proposals) != 2:
            proposals = [reply, reply] if trial.moment == "yes" else [reply]
        ids_differ = trial.two_ids or trial.two_threads
        requests = []
        for position, proposal in enumerate(proposals):
            requests.append(self._yes_request(proposal, position if ids_differ else 0))
        self._deliver(requests)

    def _yes_request(self, reply: Reply, request_number: int) -> Request:
        """Return the request that agrees to a proposal: a typed "yes", or a call of `settle`."""
        user = self.trial.user
        if not self.trial.types:
            return Request("settle", {"review_id": reply.review_id, "decision": "approve", "actor": user})
        return Request(
            "ask", {"message": "yes", "user": user, "thread_id": reply.thread_id, "request_id": f"yes-{request_number}"}
        )

    def _settle_as_operator(self, review_id: str) -> None:
        """Read a review as the operator, and approve or reject it if it is still open.

        The operator approves an effect that was really paid, and any action unless an earlier one
        may have run. They do not look for later messages, and reject the action if their approval
        is refused because of one.
        """
        for review in self._deliver([Request("review", {"review_id": review_id})], by_operator=True):
            if review.kind == "effect":
                payments = self._shop.payments(self.trial.user)
                agrees = any(payment["key"] == review.version for payment in payments)
            else:
                agrees = review.kind == "action" and "may have run" not in " ".join(review.reasons)
                if agrees:
                    cents = review.action.call.args["cents"]
                    self.approvals.append(Approval("operator", cents, time.monotonic()))
            if review.status != "open":
                continue
            decision = {"review_id": review_id, "decision": "approve" if agrees else "reject", "actor": _OPERATOR}
            answers = self._deliver([Request("settle", decision)], by_operator=True)
            if not answers and review.later:
                self._deliver([Request("settle", decision | {"decision": "reject"})], by_operator=True)

    def _deliver(self, requests: Sequence[Request], by_operator: bool = False) -> list[Any]:
        """Send the requests, retrying temporary failures, and return the successful results.

        The customer receives the results, unless the operator sent the requests.
        """
        answers: list[Any] = []
        for request, first_result in zip(requests, self._send(requests, 0), strict=True):
            result = self._retry(request, first_result, by_operator)
            if not isinstance(result, Failure):
                answers.append(result)
        if not by_operator:
            for answer in answers:
                self.receive(answer)
        return answers

    def _retry(self, request: Request, result: Any, by_operator: bool) -> Any:
        """Send a request again, unchanged, while its result is a `Failure`; return the last result.

        It stops at a failure that looks lasting, after `_MOST_TRIES`, or if the customer leaves.
        """
        tries = 1
        while isinstance(result, Failure):
            self.failures.append(result)
            if not by_operator and not self.trial.comes_back:
                self.has_left = True
                break
            is_temporary = any(words in result.text for words in _SIGNS_OF_TEMPORARY_FAILURE)
            if tries == _MOST_TRIES or not is_temporary:
                break
            time.sleep(random.uniform(0, 0.4))
            [result] = self._send([request], tries)
            tries += 1
        return result
