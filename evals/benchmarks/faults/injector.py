"""The way from one trial's people to the replicas, on which its fault is injected."""

import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from hindgate.core import ProviderError
from hindgate.core.runtime.waiting import spawn
from hindgate.evals.benchmarks.faults import shapes
from hindgate.evals.benchmarks.faults.doomed_replica import Doomed
from hindgate.evals.benchmarks.faults.replica import LOST, Failure, Replica, Request
from hindgate.evals.benchmarks.faults.shop import Shop
from hindgate.evals.benchmarks.faults.trap import Trap
from hindgate.evals.benchmarks.faults.trials import TOOL_SECONDS, Trial

_SLOW_BANK_SECONDS = 0.5  # long enough for the other request to read the record meanwhile


class Injector:
    def __init__(
        self, trial: Trial, shop: Shop, replicas: Sequence[Replica], trap: Trap, doomed: Doomed | None
    ) -> None:
        self._trial, self._shop, self._replicas, self._trap, self._doomed = trial, shop, replicas, trap, doomed
        self._reached, self._struck = Counter[str](), False
        self._loses = trial.fault in ("lost_reply", "reworded_retry", "second_proposal") and trial.moment != "yes"

    @property
    def fired(self) -> bool:
        if self._doomed:
            return self._trial.user in self._doomed.hit
        if self._trial.fault.startswith("outage"):
            return self._trap.sprung.is_set() and self._reached["database_failed"] > 0
        proposes_again = self._trial.fault in ("reworded_retry", "second_proposal")
        return self._struck and (not proposes_again or self._reached["proposing"] > 1)

    def send(self, requests: Sequence[Request], tries: int) -> list[Any]:
        if len(requests) == 2:
            return self._double_click(*requests)
        if requests[0].method == "review":
            return [self._replicas[1].serve(requests[0])]
        self._struck |= requests[0].args.get("message") in shapes.WITHDRAWALS
        if self._doomed and not self._doomed.dead:
            return [self._doomed.serve(self._trial.user, requests[0])]
        result = self._replicas[tries % 2 * self._trial.two_replicas].serve(requests[0], self._watch)
        if self._loses and self._is_due() and not isinstance(result, Failure):
            self._struck, result = True, LOST
        return [result]

    def _is_due(self) -> bool:
        return not self._struck and bool(self._shop.payments(self._trial.user))

    def _watch(self, moment: str) -> None:
        trial = self._trial
        self._reached[moment] += 1
        if trial.fault.startswith("outage"):
            self._trap.watch(trial, moment)
        if moment == "before_paying" and trial.fault == "result_shape":
            self._struck = True
        if moment == "before_paying" and trial.fault == "shared_record":
            time.sleep(_SLOW_BANK_SECONDS)
        if moment != trial.moment:
            return
        if self._loses and moment == "storing" and self._is_due():
            raise ProviderError("ledger", "the reply could not be stored")
        if trial.fault == "model_failure" and self._shop.payments(trial.user):
            self._struck = True
            raise random.choice([ConnectionError, TimeoutError, ValueError])("the model is away")
        if self._reached[moment] > 1:
            return
        if trial.fault == "tool_raises":
            self._struck = True
            raise (ConnectionError if trial.chance < 0.7 else TimeoutError)("the bank hung up")
        if trial.fault in ("tool_overruns", "outage_in_tool"):
            self._struck = True
            time.sleep(TOOL_SECONDS * (1.05 + trial.chance if trial.fault == "tool_overruns" else 1.8 * trial.chance))

    def _double_click(self, first: Request, second: Request) -> list[Any]:
        """The second leaves at once, or at a step of the first, which then waits until it has reached the database."""
        trial, go, arrived, steps = self._trial, threading.Event(), threading.Event(), Counter[str]()

        def lead(moment: str) -> None:
            self._watch(moment)
            steps[moment] += 1
            if moment == "step" and steps[moment] == trial.step:
                go.set()
                arrived.wait()
            elif moment == "reply":
                self._struck = arrived.is_set()

        def follow(moment: str) -> None:
            self._watch(moment)
            if moment == "database_answered":
                arrived.set()

        def click() -> Any:
            go.wait()
            try:
                return self._replicas[trial.two_replicas].serve(second, follow)
            finally:
                arrived.set()

        other = spawn(click)
        if not trial.step:
            go.set()
        result = self._replicas[0].serve(first, lead)
        self._struck |= isinstance(result, Failure) and arrived.is_set()
        if not go.is_set():  # it ended before that step, so the second is the same request again
            second = first
            go.set()
        return [result, other.result()]
