"""The process's one background thread that keeps every governance bank caught up and pruned."""

import math
import os
import threading
import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import structlog

from hindgate.governance.bank import Bank

# The wait before new entries are stored. A burst becomes one batch, and a short command has ended.
GATHER_SECONDS = 2.0
_PRUNE_SECONDS = 3600
_LONGEST_BACKOFF_SECONDS = 300

log = structlog.get_logger()


@dataclass
class _Schedule:
    """When one bank is next worked on. Times are by `time.monotonic`.

    Attributes:
        due: When it is next caught up with the audit log.
        prune_due: From when it is pruned as well.
        backoff: The seconds between retries during an outage, and otherwise 0.
    """

    due: float = math.inf
    prune_due: float = -math.inf
    backoff: float = 0


class _Keeper:
    """The schedules of all banks, and the background thread that works through them."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Start afresh, with no banks and no thread."""
        self._changed = threading.Condition()
        # The keys are weak, so that a graph which is dropped leaves no work.
        self._schedules: WeakKeyDictionary[Bank, _Schedule] = WeakKeyDictionary()
        self._has_thread = False

    def wake(self, bank: Bank) -> None:
        """Have the background thread catch a bank up with its audit log soon, and return at once.

        In an outage, new entries wait for the retry that is already set.
        """
        with self._changed:
            schedule = self._schedules.setdefault(bank, _Schedule())
            if not schedule.backoff:
                schedule.due = min(schedule.due, time.monotonic() + GATHER_SECONDS)
            self._changed.notify()
            if not self._has_thread:
                try:
                    threading.Thread(target=self._run_forever, name="hindgate-governance", daemon=True).start()
                except RuntimeError:  # no thread to be had; the next request tries again
                    return
                self._has_thread = True

    def _run_forever(self) -> None:
        while True:
            self._update(*self._wait_for_due_bank())

    def _wait_for_due_bank(self) -> tuple[Bank, _Schedule]:
        """Wait until a bank is due, set its next routine visit, and return it with its schedule."""
        with self._changed:
            while True:
                now = time.monotonic()
                due_banks = [bank for bank, schedule in self._schedules.items() if schedule.due <= now]
                if due_banks:
                    bank = min(due_banks, key=lambda bank: self._schedules[bank].due)
                    schedule = self._schedules[bank]
                    schedule.due = now + _PRUNE_SECONDS
                    return bank, schedule
                waits = [schedule.due - now for schedule in self._schedules.values()]
                self._changed.wait(min(waits, default=None))

    def _update(self, bank: Bank, schedule: _Schedule) -> None:
        """Store a bank's new audit entries, and prune it if that is due.

        An error is not raised. It schedules a retry, with a growing wait.
        """
        try:
            bank.catch_up()
            if schedule.prune_due <= time.monotonic():
                bank.prune()
                schedule.prune_due = time.monotonic() + _PRUNE_SECONDS / 2
            with self._changed:
                if schedule.backoff:  # wakes were ignored until now, so there may be new entries
                    schedule.backoff = 0
                    schedule.due = time.monotonic()
        except Exception as error:
            # At exit the client is closed during our call, which is worth no warning.
            if not schedule.backoff and threading.main_thread().is_alive():
                log.warning("governance_delayed", error=type(error).__name__)
            with self._changed:
                last_wait = schedule.backoff or GATHER_SECONDS
                schedule.backoff = min(2 * last_wait, _LONGEST_BACKOFF_SECONDS)
                schedule.due = time.monotonic() + schedule.backoff


_keeper = _Keeper()
wake = _keeper.wake

if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_keeper.reset)
