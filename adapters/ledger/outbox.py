"""Carries queued notes from the ledger to memory, off the request's path.

What fails stays queued.
"""

import contextvars
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import structlog

from hindgate.adapters.ledger import SqlLedger
from hindgate.core.evidence import Note
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope

log = structlog.get_logger()
_THREADS = 2
_NOTES_PER_WAKE = 3  # the note that was just queued, and a little of any backlog
_MOST_PENDING_WAKES = 1000
_LOCK_COUNT = 64


class Outbox:
    """Delivers the notes that are queued in the ledger to memory.

    Args:
        memory: Gives the memory, when it is first needed.
        read: Gives the notes to store for a queued one, which may be none.
    """

    def __init__(
        self, ledger: SqlLedger, memory: Callable[[], Memory], read: Callable[[Scope, Note], Sequence[Note]]
    ) -> None:
        self._ledger = ledger
        self._memory = memory
        self._prepare_notes = read
        self._pool = ThreadPoolExecutor(_THREADS, "hindgate-outbox")  # a process waits for it as it exits
        self._wake_slots = threading.Semaphore(_MOST_PENDING_WAKES)
        self._scope_locks = [threading.Lock() for _ in range(_LOCK_COUNT)]

    def wake(self) -> Future[int]:
        """Deliver a few notes in the background, and return a future of how many were delivered.

        If too many deliveries are waiting, none is started. Recovery takes what is left.
        """
        with suppress(RuntimeError):  # the process is exiting
            if self._wake_slots.acquire(blocking=False):
                future = self._pool.submit(contextvars.Context().run, self.deliver, _NOTES_PER_WAKE)
                future.add_done_callback(lambda _: self._wake_slots.release())
                return future
        no_delivery: Future[int] = Future()
        no_delivery.set_result(0)
        return no_delivery

    def deliver(self, most: int) -> int:
        """Deliver up to `most` notes, and return how many.

        A failure is logged, and ends the round.
        """
        delivered_count = 0
        try:
            for id, scope, note in self._ledger.queued(most):
                delivered_count += self._deliver_one(id, scope, note)
        except Exception as error:
            log.warning("outbox_delayed", error=type(error).__name__)
        return delivered_count

    def deliver_all(self, scope: Scope) -> None:
        """Deliver all of a scope's notes, before its memory is read or changed.

        A failure is raised.
        """
        for id, note in self._ledger.queued_for(scope):
            self._deliver_one(id, scope, note)

    def _deliver_one(self, id: str, scope: Scope, queued_note: Note) -> bool:
        """Store a queued note in memory, and dequeue it. Returns False if it is no longer queued.

        A scope's notes go one at a time, so that none is stored again after it has been forgotten.
        """
        with self._scope_locks[hash(scope.key) % _LOCK_COUNT]:
            if id not in dict(self._ledger.queued_for(scope)):
                return False
            try:
                notes = self._prepare_notes(scope, queued_note)
                stored_notes = self._memory().retain(scope, notes) if notes else ()
            except Exception:
                self._ledger.requeue(id)
                raise
            for stored in stored_notes:
                if not stored.facts:
                    log.warning("note_not_stored", document_id=stored.document_id, why="memory found no fact in it")
            # A `forget` may have run meanwhile, and this delivery must not undo it.
            was_still_queued = bool(self._ledger.dequeue([id]))
            was_scope_forgotten = not was_still_queued and not self._ledger.thread_ids(scope)
            if was_scope_forgotten:
                for note in notes:
                    self._memory().forget(scope, note.document_id)
            return True
