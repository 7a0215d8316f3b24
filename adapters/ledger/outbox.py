"""Carries queued notes from the ledger to memory, off the request's path. What fails stays queued."""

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
_AT_ONCE = 3  # the note that was just queued, and a little of any backlog
_MOST_WAITING = 1000
_LOCKS = 64


class Outbox:
    """`read` gives the notes that a queued one stands for."""

    def __init__(
        self, ledger: SqlLedger, memory: Callable[[], Memory], read: Callable[[Scope, Note], Sequence[Note]]
    ) -> None:
        self._ledger, self._memory, self._read = ledger, memory, read
        self._pool = ThreadPoolExecutor(_THREADS, "hindgate-outbox")  # a process waits for it as it exits
        self._waiting = threading.Semaphore(_MOST_WAITING)
        self._locks = [threading.Lock() for _ in range(_LOCKS)]

    def wake(self) -> Future[int]:
        """Deliver in the background. Recovery takes what a long backlog leaves."""
        with suppress(RuntimeError):  # the process is exiting
            if self._waiting.acquire(blocking=False):
                future = self._pool.submit(contextvars.Context().run, self.deliver, _AT_ONCE)
                future.add_done_callback(lambda _: self._waiting.release())
                return future
        nothing: Future[int] = Future()
        nothing.set_result(0)
        return nothing

    def deliver(self, most: int) -> int:
        delivered = 0
        try:
            for id, scope, note in self._ledger.queued(most):
                delivered += self._deliver(id, scope, note)
        except Exception as error:
            log.warning("outbox_delayed", error=type(error).__name__)
        return delivered

    def deliver_all(self, scope: Scope) -> None:
        """For whoever is about to read or change the scope's memory. Raises if that fails."""
        for id, note in self._ledger.queued_for(scope):
            self._deliver(id, scope, note)

    def _deliver(self, id: str, scope: Scope, queued: Note) -> bool:
        """A scope's notes go one at a time, so that none is stored again after it has been forgotten."""
        with self._locks[hash(scope.key) % _LOCKS]:
            if id not in dict(self._ledger.queued_for(scope)):
                return False
            try:
                stored = self._memory().retain(scope, notes) if (notes := self._read(scope, queued)) else ()
            except Exception:
                self._ledger.requeue(id)
                raise
            for each in stored:
                if not each.facts:
                    log.warning("note_not_stored", document_id=each.document_id, why="memory found no fact in it")
            if not self._ledger.dequeue([id]) and not self._ledger.thread_ids(scope):
                for note in notes:  # the scope was forgotten meanwhile
                    self._memory().forget(scope, note.document_id)
            return True
