"""Keeping what finished conversations have stored from growing for ever."""

from contextlib import suppress

from hindgate.adapters.ledger.checkpoints import Checkpoints
from hindgate.core.errors import ConflictError
from hindgate.graph.compiled import GatedGraph, parts_of, saver_of
from hindgate.graph.upkeep import thread_copies

_TRIM_AFTER_SECONDS = 3600
_SECONDS_A_DAY = 86400
_BATCH = 500


def prune(graph: GatedGraph) -> None:
    """Delete replies, threads, events and audit payloads that are past their retention.

    In our own saver it also trims each idle thread to its last checkpoint. One call does a bounded
    amount, and reads nothing that an earlier call has dealt with.
    """
    parts = parts_of(graph)
    saver = saver_of(graph)
    ledger = parts.ledger
    ledger.drop_old_replies()
    if thread_days := parts.settings.thread_days:
        _empty_idle_threads(graph, thread_days * _SECONDS_A_DAY)
        _delete_emptied_copies(graph)
        ledger.drop_old_events(thread_days * _SECONDS_A_DAY, _BATCH)
    if isinstance(saver, Checkpoints) and saver.database:
        for thread_id, _ in ledger.threads.list_idle(_TRIM_AFTER_SECONDS, "trimmed", _BATCH):
            saver.trim(thread_id, 1)
            ledger.threads.mark_trimmed(thread_id, _TRIM_AFTER_SECONDS)
    if audit_days := parts.settings.audit_days:
        ledger.audit.erase_older(audit_days * _SECONDS_A_DAY, 10 * _BATCH)


def _empty_idle_threads(graph: GatedGraph, seconds: float) -> None:
    """Empty the threads that have been idle for `seconds`, in the ledger and in the ledger's saver.

    One that a request has taken meanwhile is skipped.
    """
    threads = parts_of(graph).ledger.threads
    idle_threads = threads.list_idle(seconds, "emptied", _BATCH)
    if not idle_threads:
        return
    with thread_copies.open_ledger_saver(graph) as ledger_saver:
        for thread_id, scope in idle_threads:
            with suppress(ConflictError), threads.hold(thread_id, scope, idle_for=seconds):
                thread_copies.update_list([thread_id], scope, graph, ledger_saver)
                if ledger_saver:
                    ledger_saver.delete_thread(thread_id)
                threads.empty(thread_id)


def _delete_emptied_copies(graph: GatedGraph) -> None:
    """Delete from the graph's own saver the threads that this agent, or another, has emptied."""
    ledger = parts_of(graph).ledger
    saver = saver_of(graph)
    address = thread_copies.saver_address(graph)
    if saver is None or address is None:
        return
    for copy, scope in ledger.copies.of_emptied_threads(address, _BATCH):
        with suppress(ConflictError), ledger.threads.hold(copy.thread_id, scope, only_emptied=True):
            saver.delete_thread(copy.thread_id)
            ledger.copies.remove(copy)
            ledger.threads.empty(copy.thread_id)
