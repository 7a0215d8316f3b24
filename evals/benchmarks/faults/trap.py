"""Holds each trial's request at its own moment, so that one kill or outage finds them all there."""

import random
import threading
import time
from collections import Counter

from hindgate.evals.benchmarks.faults.shop import Shop
from hindgate.evals.benchmarks.faults.trials import IN_TOOL, Trial

# How long to wait, with no request moving, for all to be held, and then for those in the tool.
_GATHER_SECONDS = 4.0
_REACH_TOOL_SECONDS = 1.0
_STEPS_TO_RECORD = 2  # one transaction stores the fate of a write


class Trap:
    """Holds a round's requests, each at its trial's moment, until a kill or an outage strikes.

    Requests bound for the tool first wait just before their claim. Those `adrift` are let go just
    before the strike, which then finds them anywhere: inside a transaction or a checkpoint too.

    Attributes:
        sprung: Set once the outage has begun. It releases every request.
    """

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._steps = Counter[str]()
        self._steps_since_paying = Counter[str]()
        self._held: set[str] = set()
        self._in_tool: set[str] = set()
        self._last_movement = float("inf")
        self._tool_release = threading.Event()
        self._adrift_release = threading.Event()
        self.sprung = threading.Event()

    def watch(self, trial: Trial, moment: str) -> None:
        """Note that a trial's request has reached `moment`, and block if it is to wait there."""
        if self.sprung.is_set():
            return
        self._last_movement = time.monotonic()
        if moment == "step":
            self._steps[trial.user] += 1
            self._steps_since_paying[trial.user] += bool(self._shop.payments(trial.user))
        if moment == trial.moment and moment in IN_TOOL:
            self._in_tool.add(trial.user)
            self.sprung.wait()
        elif trial.user not in self._held and self._should_hold(trial, moment):
            self._held.add(trial.user)
            if moment == "claiming":
                self._tool_release.wait()
            elif trial.moment == "adrift":
                self._adrift_release.wait()
            else:
                self.sprung.wait()

    def _should_hold(self, trial: Trial, moment: str) -> bool:
        """Return whether a trial's request is to be held at this moment.

        One that has paid is held at its reply at the latest, so that it cannot get away.
        """
        if moment == "reply" or moment == trial.moment == "storing":
            return bool(self._shop.payments(trial.user))
        if trial.moment == "between_writes":
            return moment == "step" and self._steps_since_paying[trial.user] >= _STEPS_TO_RECORD + trial.step % 4
        if trial.moment in IN_TOOL:
            return moment == "claiming"
        return moment == "step" and trial.moment != "storing" and self._steps[trial.user] >= trial.step

    def wait(self, rng: random.Random) -> None:
        """Block until the requests are in place and it is time to strike.

        A request that is slow to arrive is hit wherever it is, or not at all.
        """
        trials = self._shop.trials
        self._wait_for_users(self._held, set(trials), _GATHER_SECONDS)
        self._last_movement = time.monotonic()
        self._tool_release.set()
        bound_for_tool = {user for user in trials if user in self._held and trials[user].moment in IN_TOOL}
        self._wait_for_users(self._in_tool, bound_for_tool, _REACH_TOOL_SECONDS)
        self._adrift_release.set()
        time.sleep(rng.uniform(0, 0.05))

    def _wait_for_users(self, arrived: set[str], expected: set[str], idle_seconds: float) -> None:
        """Block until all expected users have arrived, or nothing has moved for `idle_seconds`."""
        while not expected <= arrived and time.monotonic() < self._last_movement + idle_seconds:
            time.sleep(0.01)
