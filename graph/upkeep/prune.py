"""Keeping what finished conversations have stored from growing for ever."""

from contextlib import suppress

from hindgate.adapters.ledger.checkpoints import Checkpoints
from hindgate.core.errors import ConflictError
from hindgate.graph.compiled import GatedGraph, parts_of, saver_of
from hindgate.graph.upkeep import copies

IDLE_SECONDS = 3600
_DAY = 86400
_AT_ONCE = 500


def prune(graph: GatedGraph) -> None:
    """Does a bounded amount each time, and reads nothing that it has already seen to."""
    parts, saver = parts_of(graph), saver_of(graph)
    ledger, threads = parts.ledger, parts.ledger.threads
    ledger.drop_old_replies()
    if days := parts.settings.thread_days:
        _empty_idle_threads(graph, days * _DAY)
        _delete_own_copies(graph)
        ledger.drop_old_events(days * _DAY, _AT_ONCE)
    if isinstance(saver, Checkpoints) and saver.database:
        for thread_id, _ in threads.idle(IDLE_SECONDS, "trimmed", _AT_ONCE):
            saver.trim(thread_id, 1)
            threads.mark_trimmed(thread_id, IDLE_SECONDS)
    if days := parts.settings.audit_days:
        ledger.audit.erase_older(days * _DAY, 10 * _AT_ONCE)


def _empty_idle_threads(graph: GatedGraph, seconds: float) -> None:
    threads = parts_of(graph).ledger.threads
    if not (idle := threads.idle(seconds, "emptied", _AT_ONCE)):
        return
    with copies.ledgers_saver(graph) as beside_ledger:
        for thread_id, scope in idle:
            with suppress(ConflictError), threads.hold(thread_id, scope, idle_for=seconds):
                copies.update_list([thread_id], scope, graph, beside_ledger)
                if beside_ledger:
                    beside_ledger.delete_thread(thread_id)
                threads.empty(thread_id)


def _delete_own_copies(graph: GatedGraph) -> None:
    """Delete the emptied threads from the graph's own saver. Another agent's call may have emptied them."""
    ledger, saver, address = parts_of(graph).ledger, saver_of(graph), copies.own_address(graph)
    if saver is None or address is None:
        return
    for copy, scope in ledger.copies.of_emptied_threads(address, _AT_ONCE):
        with suppress(ConflictError), ledger.threads.hold(copy.thread_id, scope, only_emptied=True):
            saver.delete_thread(copy.thread_id)
            ledger.copies.remove(copy)
            ledger.threads.empty(copy.thread_id)
