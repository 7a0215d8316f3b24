"""One daemon thread for the whole process, which keeps every governance bank caught up and pruned."""

import math
import os
import threading
import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import structlog

from hindgate.governance.bank import Bank

GATHER_SECONDS = 2.0  # a burst becomes one batch, and a short command has ended by then
_PRUNE_SECONDS = 3600
_LONGEST_BACKOFF = 300

log = structlog.get_logger()


@dataclass
class _Schedule:
    due: float = math.inf
    prune_due: float = -math.inf
    backoff: float = 0


class _Keeper:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._banks: WeakKeyDictionary[Bank, _Schedule] = WeakKeyDictionary()  # a dropped graph leaves no work
        self._started = False

    def wake(self, bank: Bank) -> None:
        """Returns at once. In an outage, new entries wait for the retry that is already set."""
        with self._changed:
            schedule = self._banks.setdefault(bank, _Schedule())
            if not schedule.backoff:
                schedule.due = min(schedule.due, time.monotonic() + GATHER_SECONDS)
            self._changed.notify()
            if not self._started:
                try:
                    threading.Thread(target=self._serve, name="hindgate-governance", daemon=True).start()
                except RuntimeError:  # no thread to be had; the next request tries again
                    return
                self._started = True

    def _serve(self) -> None:
        while True:
            self._tend(*self._next())

    def _next(self) -> tuple[Bank, _Schedule]:
        with self._changed:
            while True:
                now = time.monotonic()
                if ready := [pair for pair in self._banks.items() if pair[1].due <= now]:
                    bank, schedule = min(ready, key=lambda pair: pair[1].due)
                    schedule.due = now + _PRUNE_SECONDS
                    return bank, schedule
                self._changed.wait(min((each.due - now for each in self._banks.values()), default=None))

    def _tend(self, bank: Bank, schedule: _Schedule) -> None:
        try:
            bank.catch_up()
            if schedule.prune_due <= time.monotonic():
                bank.prune()
                schedule.prune_due = time.monotonic() + _PRUNE_SECONDS / 2
            with self._changed:
                if schedule.backoff:  # wakes were ignored until now
                    schedule.backoff, schedule.due = 0, time.monotonic()
        except Exception as error:
            if not schedule.backoff and threading.main_thread().is_alive():  # at exit, the client closes under us
                log.warning("governance_delayed", error=type(error).__name__)
            with self._changed:
                schedule.backoff = min(2 * (schedule.backoff or GATHER_SECONDS), _LONGEST_BACKOFF)
                schedule.due = time.monotonic() + schedule.backoff


_keeper = _Keeper()
wake = _keeper.wake

if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_keeper.reset)
