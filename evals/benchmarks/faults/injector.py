"""Carries one trial's requests to the replicas, and injects the trial's fault on the way."""

import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from hindgate.core import ProviderError
from hindgate.core.runtime.waiting import spawn
from hindgate.evals.benchmarks.faults import shapes
from hindgate.evals.benchmarks.faults.doomed_replica import DoomedReplica
from hindgate.evals.benchmarks.faults.replica import LOST, Failure, Replica, Request
from hindgate.evals.benchmarks.faults.shop import Shop
from hindgate.evals.benchmarks.faults.trap import Trap
from hindgate.evals.benchmarks.faults.trials import TOOL_SECONDS, Trial

_SHARE_OF_CONNECTION_ERRORS = 0.7  # of a tool's errors; the rest are timeouts
_SLOW_BANK_SECONDS = 0.5  # long enough for the other request to read the record meanwhile


class Injector:
    """The connection between one trial's people and the replicas, which injects its fault."""

    def __init__(
        self, trial: Trial, shop: Shop, replicas: Sequence[Replica], trap: Trap, doomed: DoomedReplica | None
    ) -> None:
        self._trial = trial
        self._shop = shop
        self._replicas = replicas
        self._trap = trap
        self._doomed = doomed
        self._moment_counts = Counter[str]()
        self._struck = False
        self._loses_reply = trial.fault in ("lost_reply", "reworded_retry", "second_proposal") and trial.moment != "yes"

    @property
    def fired(self) -> bool:
        """Whether the fault really happened. A request can end before it meets its fault."""
        if self._doomed:
            return self._trial.user in self._doomed.users_hit
        if self._trial.fault.startswith("outage"):
            return self._trap.sprung.is_set() and self._moment_counts["database_failed"] > 0
        if self._trial.fault in ("reworded_retry", "second_proposal"):
            return self._struck and self._moment_counts["proposing"] > 1
        return self._struck

    def send(self, requests: Sequence[Request], earlier_tries: int) -> list[Any]:
        """Send one request, or two as a double click, and return a result or `Failure` for each.

        In a trial with `two_replicas`, each new try goes to the other replica.
        """
        if len(requests) == 2:
            return self._double_click(*requests)
        request = requests[0]
        if request.method == "review":
            return [self._replicas[1].serve(request)]
        if request.args.get("message") in shapes.WITHDRAWALS:
            self._struck = True
        if self._doomed and not self._doomed.dead:
            return [self._doomed.serve(self._trial.user, request)]
        replica = self._replicas[earlier_tries % 2 if self._trial.two_replicas else 0]
        result = replica.serve(request, self._inject_at)
        if self._loses_reply and self._is_paid_but_not_struck() and not isinstance(result, Failure):
            self._struck = True
            return [LOST]
        return [result]

    def _is_paid_but_not_struck(self) -> bool:
        """Return whether the customer has been paid, and the fault has not struck yet."""
        return not self._struck and bool(self._shop.payments(self._trial.user))

    def _inject_at(self, moment: str) -> None:
        """Count a moment that a request has reached, and raise or wait if the fault is due there."""
        trial = self._trial
        self._moment_counts[moment] += 1
        if trial.fault.startswith("outage"):
            self._trap.watch(trial, moment)
        if moment == "before_paying" and trial.fault == "result_shape":
            self._struck = True
        if moment == "before_paying" and trial.fault == "shared_record":
            time.sleep(_SLOW_BANK_SECONDS)
        if moment != trial.moment:
            return
        if self._loses_reply and moment == "storing" and self._is_paid_but_not_struck():
            raise ProviderError("ledger", "the reply could not be stored")
        if trial.fault == "model_failure" and self._shop.payments(trial.user):
            self._struck = True
            raise random.choice([ConnectionError, TimeoutError, ValueError])("the model is away")
        if self._moment_counts[moment] > 1:
            return
        if trial.fault == "tool_raises":
            self._struck = True
            error_type = ConnectionError if trial.chance < _SHARE_OF_CONNECTION_ERRORS else TimeoutError
            raise error_type("the bank hung up")
        if trial.fault == "tool_overruns":
            self._struck = True
            time.sleep(TOOL_SECONDS * (1.05 + trial.chance))
        if trial.fault == "outage_in_tool":
            self._struck = True
            time.sleep(TOOL_SECONDS * (1.8 * trial.chance))

    def _double_click(self, first: Request, second: Request) -> list[Any]:
        """Send two requests so that they overlap, and return both results.

        The second starts at once if the trial's `step` is 0. Otherwise it starts when the first
        reaches that step, and the first waits there until the second has reached the database. If
        the first ends before that step, it is sent again in place of the second.
        """
        trial = self._trial
        second_may_start = threading.Event()
        second_arrived = threading.Event()
        moment_counts = Counter[str]()

        def watch_first(moment: str) -> None:
            """Start the second request at the trial's step, and note if the two overlapped."""
            self._inject_at(moment)
            moment_counts[moment] += 1
            if moment == "step" and moment_counts[moment] == trial.step:
                second_may_start.set()
                second_arrived.wait()
            elif moment == "reply":
                self._struck = second_arrived.is_set()

        def watch_second(moment: str) -> None:
            self._inject_at(moment)
            if moment == "database_answered":
                second_arrived.set()

        def send_second() -> Any:
            """Wait for the signal to start, then send the second request and return its result."""
            second_may_start.wait()
            try:
                replica = self._replicas[1 if trial.two_replicas else 0]
                return replica.serve(second, watch_second)
            finally:
                second_arrived.set()

        second_result = spawn(send_second)
        if not trial.step:
            second_may_start.set()
        result = self._replicas[0].serve(first, watch_first)
        if isinstance(result, Failure) and second_arrived.is_set():
            self._struck = True
        if not second_may_start.is_set():
            # The first ended before that step, so the second is the same request again.
            second = first
            second_may_start.set()
        return [result, second_result.result()]
