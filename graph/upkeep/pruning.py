"""Keeping what finished conversations have stored from growing for ever."""

from contextlib import suppress

from hindgate.adapters.ledger.checkpoints import Checkpoints
from hindgate.core.errors import ConflictError
from hindgate.graph.compiled import GatedGraph, parts_of, saver_of

IDLE_SECONDS = 3600
_DAY = 86400
_AT_ONCE = 500


def prune(graph: GatedGraph) -> None:
    """Does a bounded amount each time, and reads nothing that it has already seen to."""
    parts, saver = parts_of(graph), saver_of(graph)
    ledger, threads = parts.ledger, parts.ledger.threads
    ledger.drop_old_replies()
    if days := parts.settings.thread_days:
        for thread_id, scope in threads.idle(days * _DAY, "emptied", _AT_ONCE):
            with suppress(ConflictError), threads.hold(thread_id, scope, idle_for=days * _DAY):
                if saver:
                    saver.delete_thread(thread_id)
                threads.empty(thread_id)
        ledger.drop_old_events(days * _DAY, _AT_ONCE)
    if isinstance(saver, Checkpoints) and saver.database:
        for thread_id, _ in threads.idle(IDLE_SECONDS, "trimmed", _AT_ONCE):
            saver.trim(thread_id, 1)
            threads.mark_trimmed(thread_id, IDLE_SECONDS)
    if days := parts.settings.audit_days:
        ledger.audit.erase_older(days * _DAY, 10 * _AT_ONCE)
