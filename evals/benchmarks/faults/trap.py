"""Holds each trial's request at its own moment, so that one kill or outage finds them all there."""

import random
import threading
import time
from collections import Counter

from hindgate.evals.benchmarks.faults.shop import Shop
from hindgate.evals.benchmarks.faults.trials import IN_TOOL, Trial

_GATHER_SECONDS, _TOOL_SECONDS = 4.0, 1.0  # with no request moving


class Trap:
    """Those bound for the tool wait just before their claim, and those `adrift` are let go just before the strike,
    which then finds them anywhere: inside a transaction or a checkpoint too."""

    def __init__(self, shop: Shop) -> None:
        self._shop, self._steps = shop, Counter[str]()
        self._held: set[str] = set()
        self._in_tool: set[str] = set()
        self._moved = float("inf")
        self._to_tool, self._adrift, self.sprung = threading.Event(), threading.Event(), threading.Event()

    def watch(self, trial: Trial, moment: str) -> None:
        if self.sprung.is_set():
            return
        self._moved = time.monotonic()
        self._steps[trial.user] += moment == "step"
        if moment == trial.moment and moment in IN_TOOL:
            self._in_tool.add(trial.user)
            self.sprung.wait()
        elif trial.user not in self._held and self._is_due(trial, moment):
            self._held.add(trial.user)
            gate = self._to_tool if moment == "claiming" else self._adrift if trial.moment == "adrift" else self.sprung
            gate.wait()

    def _is_due(self, trial: Trial, moment: str) -> bool:
        if moment in ("storing", "reply") and moment in (trial.moment, "reply"):
            return bool(self._shop.payments(trial.user))
        if trial.moment in IN_TOOL:
            return moment == "claiming"
        return moment == "step" and trial.moment != "storing" and self._steps[trial.user] >= trial.step

    def wait(self, dice: random.Random) -> None:
        """Returns when it is time to strike. A request that is slow to arrive is hit wherever it is, or not at all."""
        trials = self._shop.trials
        self._until(self._held, set(trials), _GATHER_SECONDS)
        self._moved = time.monotonic()
        self._to_tool.set()
        bound = {user for user in trials if user in self._held and trials[user].moment in IN_TOOL}
        self._until(self._in_tool, bound, _TOOL_SECONDS)
        self._adrift.set()
        time.sleep(dice.uniform(0, 0.05))

    def _until(self, arrived: set[str], expected: set[str], patience: float) -> None:
        while not expected <= arrived and time.monotonic() < self._moved + patience:
            time.sleep(0.01)
