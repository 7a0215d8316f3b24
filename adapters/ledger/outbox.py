"""Carries queued outcomes from the ledger to memory. What fails stays queued for the next time."""

from collections.abc import Callable
from dataclasses import dataclass

import structlog

from hindgate.adapters.ledger import SqlLedger
from hindgate.core.protocols import Memory

log = structlog.get_logger()


@dataclass(frozen=True)
class Outbox:
    ledger: SqlLedger
    memory: Callable[[], Memory]

    def deliver(self, most: int) -> int:
        delivered = 0
        try:
            for id, scope, note in self.ledger.queued(most):
                try:
                    self.memory().retain(scope, [note])
                except Exception:
                    self.ledger.requeue(id)
                    raise
                if not self.ledger.dequeue([id]) and not self.ledger.thread_ids(scope):
                    self.memory().forget(scope, note.document_id)  # the scope was forgotten meanwhile
                delivered += 1
        except Exception as error:  # the action has run, and its reply must not be lost to this
            log.warning("outbox_delayed", error=type(error).__name__)
        return delivered
