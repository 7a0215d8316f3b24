"""Forgetting a scope or some documents: in memory, the ledger and the threads' checkpoints."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import cast

import structlog
from pydantic import TypeAdapter

from hindgate.adapters.ledger import checkpoints, savers
from hindgate.adapters.ledger.savers import Saver
from hindgate.adapters.ledger.thread_copies import UNKNOWN, Copy
from hindgate.core.case import Case, Request
from hindgate.core.errors import ConflictError
from hindgate.core.values import Scope
from hindgate.graph.compiled import GatedGraph, parts_of, saver_of
from hindgate.graph.state import State, case_of
from hindgate.graph.upkeep import thread_copies
from hindgate.graph.upkeep.thread_copies import Unerased
from hindgate.nodes.memory import documents
from hindgate.policies.memory.erasure import Traces
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
_MOST_ROUNDS = 3
_TRACES_LIST = TypeAdapter(list[Traces])


def forget_scope(scope: Scope, graph: GatedGraph, erased_elsewhere: bool) -> bool:
    """Erase a scope's threads, ledger rows and memory, and return whether there was anything.

    A request that starts meanwhile may have read what is being forgotten, so its thread is erased
    in a further round.

    Args:
        erased_elsewhere: The caller has deleted the threads that cannot be reached from here.

    Raises:
        ProviderError: A thread could not be erased. It stays the scope's, so that a later call
            finds it and nobody else is admitted to it.
        ConflictError: The user keeps starting new threads.
    """
    parts = parts_of(graph)
    had_anything = False
    for _ in range(_MOST_ROUNDS):
        thread_ids = parts.ledger.thread_ids(scope)
        with _hold_threads(thread_ids, scope, parts):
            unerased, unlocated = _delete_threads(thread_ids, scope, graph, erased_elsewhere)
            parts.ledger.erase(scope, thread_ids)
        had_memories = parts.memory().forget(scope, None)
        if had_memories or thread_ids:
            had_anything = True
        out_of_reach = {copy.thread_id for copy in [*unerased, *unlocated]}
        new_threads = set(parts.ledger.thread_ids(scope)) - out_of_reach
        if not new_threads:
            break
    else:
        raise ConflictError("this user keeps sending requests, whose threads are left; stop them, and forget again")

    if unlocated:
        fix = "if another agent has a checkpointer of its own, forget through it too"
        log.warning("older_threads_not_found", thread_ids=[copy.thread_id for copy in unlocated], fix=fix)
    _empty_sqlite_logs(parts)
    if unerased:
        raise thread_copies.error_for(unerased)
    return had_anything


def _delete_threads(
    thread_ids: Sequence[str], scope: Scope, graph: GatedGraph, erased_elsewhere: bool
) -> tuple[Unerased, list[Copy]]:
    """Delete the threads from every saver in reach, and take those copies off the ledger's list.

    Returns:
        The copies that could not be deleted, and those of older threads that no saver here has.
        With `erased_elsewhere` both are empty, since the caller has deleted them.
    """
    parts = parts_of(graph)
    with thread_copies.open_ledger_saver(graph) as ledger_saver:
        thread_copies.update_list(thread_ids, scope, graph, ledger_saver)
        if ledger_saver:
            for thread_id in thread_ids:
                ledger_saver.delete_thread(thread_id)

    def delete_copy(saver: Saver, copy: Copy) -> None:
        savers.delete_thread(saver, copy.stored_as)

    copies = [copy for copy in parts.ledger.copies.of_scope(scope) if copy.thread_id in thread_ids]
    unlocated = [copy for copy in copies if copy.saver == UNKNOWN]
    refused = [copy for copy in copies if copy.is_refused]
    erasable = [copy for copy in copies if _is_erasable(copy)]
    unerased = thread_copies.erase(erasable, delete_copy, scope, parts)
    unerased |= thread_copies.find_refused_still_stored(refused, parts)
    if erased_elsewhere:
        unerased = {}
        unlocated = []
    for copy in copies:
        if copy not in unerased and copy not in unlocated:
            parts.ledger.copies.remove(copy)
    return unerased, unlocated


def _is_erasable(copy: Copy) -> bool:
    """Return whether a thread's copy is in a known saver, and is not someone else's thread."""
    return copy.saver != UNKNOWN and not copy.is_refused


def forget_documents(scope: Scope, document_ids: Sequence[str], graph: GatedGraph, erased_elsewhere: bool) -> bool:
    """Erase documents from memory, the threads and the ledger, and return whether there was any.

    Memory goes first, so that no new request reads them. The audit log goes last, since it says
    what to look for.

    Args:
        erased_elsewhere: The caller has deleted the threads that cannot be reached from here.

    Raises:
        ProviderError: A thread that may have one of the documents could not be reached.
    """
    parts = parts_of(graph)
    all_traces = [Traces(document_id) for document_id in document_ids]
    removed_ids = _remove_from_memory(all_traces, scope, parts)

    thread_ids = parts.ledger.thread_ids(scope)
    with _hold_threads(thread_ids, scope, parts), thread_copies.open_ledger_saver(graph) as ledger_saver:
        parts.ledger.drop_prompt_logs(scope)
        thread_copies.update_list(thread_ids, scope, graph, ledger_saver)
        for case, rewrite in _stored_cases(thread_ids, scope, graph):
            for traces in all_traces:
                traces.add(case, scope, rewrite)
        all_traces = [traces for traces in all_traces if traces.own]

        # An earlier call that left a document in one copy has been to the other copies already.
        copies = parts.ledger.copies.of_scope(scope)
        unfinished_ids = {id for copy in copies for id in _pending_ids(copy)} - removed_ids
        new_traces = [traces for traces in all_traces if traces.document_id not in unfinished_ids]
        _add_pending(new_traces, scope, parts)

        for traces in all_traces:
            if ledger_saver:
                for thread_id in thread_ids:
                    checkpoints.rewrite_thread(ledger_saver, thread_id, traces.removed_from)
            parts.ledger.rewrite(scope, traces.removed_from, traces.requests)
        unerased = _erase_pending(scope, parts, erased_elsewhere)

    requested_ids = set(document_ids)
    unerased = {copy: reason for copy, reason in unerased.items() if _pending_ids(copy) & requested_ids}
    _empty_sqlite_logs(parts)
    if unerased:
        raise thread_copies.error_for(unerased)
    return bool(removed_ids or all_traces or unfinished_ids & requested_ids)


def _remove_from_memory(all_traces: Sequence[Traces], scope: Scope, parts: Wiring) -> set[str]:
    """Remove each document from the queue and from memory, after adding its text to its traces.

    Returns the ids of those that memory had.
    """
    memory = parts.memory()
    removed_ids = set()
    for traces in all_traces:
        parts.ledger.unqueue(scope, traces.document_id)
        for fact in documents.every_fact(memory, scope, traces.document_id):
            traces.add_text(fact.text)
        if memory.forget(scope, traces.document_id):
            removed_ids.add(traces.document_id)
    return removed_ids


def _stored_cases(thread_ids: Sequence[str], scope: Scope, graph: GatedGraph) -> Iterator[tuple[Case, str | None]]:
    """Yield each case of the scope's in the audit log, the reviews and our own graph's checkpoints.

    Each comes with the text that an operator sent in place of its draft, or None. Erasure searches
    them for what came from a forgotten document.
    """
    parts = parts_of(graph)
    saver = saver_of(graph)
    for logged in parts.ledger.audit.entries(scope=scope, with_payloads=True):
        if logged.payload and "case" in logged.payload:
            yield Case.model_validate(logged.payload["case"]), None
    for review in parts.ledger.reviews(scope, only_open=False):
        rewrite = review.settlement.text if review.settlement else None
        yield review.case, rewrite
    if saver is None or parts.host:
        return
    for thread_id in thread_ids:
        for stored in saver.list({"configurable": {"thread_id": thread_id}}):
            state = stored.checkpoint["channel_values"]
            if "evidence" in state and isinstance(state.get("request"), Request):
                yield case_of(cast(State, state)), None


def _pending_traces(copy: Copy) -> list[Traces]:
    """Return the traces of the documents that are yet to be erased from a thread's copy.

    The ledger keeps them as JSON in the copy's `to_erase`, which is empty if there are none.
    """
    return _TRACES_LIST.validate_json(copy.to_erase or "[]")


def _pending_ids(copy: Copy) -> set[str]:
    """Return the ids of the documents that are yet to be erased from a thread's copy."""
    return {traces.document_id for traces in _pending_traces(copy)}


def _add_pending(all_traces: Sequence[Traces], scope: Scope, parts: Wiring) -> None:
    """Record beside each of the scope's thread copies which of these documents to erase from it.

    The audit log is about to lose them, so a later attempt could not work that out again.
    """
    for copy in parts.ledger.copies.of_scope(scope):
        # A log that drops old payloads may not show every thread that had a document. A saver in
        # this process is easily searched.
        check_for_all = parts.settings.audit_days or savers.find_registered(copy.saver, parts.ledger.db)
        new_traces = [traces for traces in all_traces if check_for_all or copy.thread_id in traces.threads]
        if new_traces and _is_erasable(copy):
            pending = _TRACES_LIST.dump_json([*_pending_traces(copy), *new_traces])
            parts.ledger.copies.set_to_erase(copy, pending.decode())


def _erase_pending(scope: Scope, parts: Wiring, erased_elsewhere: bool) -> Unerased:
    """Erase from each of the scope's thread copies the documents that are pending there.

    Returns the copies that could not be reached. With `erased_elsewhere`, those count as done.
    """

    def erase_documents(saver: Saver, copy: Copy) -> None:
        for traces in _pending_traces(copy):
            checkpoints.rewrite_thread(saver, copy.stored_as, traces.removed_from)

    copies = [copy for copy in parts.ledger.copies.of_scope(scope) if copy.to_erase]
    unerased = thread_copies.erase(copies, erase_documents, scope, parts)
    if erased_elsewhere:
        unerased = {}
    for copy in copies:
        if copy not in unerased:
            parts.ledger.copies.set_to_erase(copy, "")
    return unerased


@contextmanager
def _hold_threads(thread_ids: Sequence[str], scope: Scope, parts: Wiring) -> Iterator[None]:
    """Hold the locks of all these threads, so that no request runs on them meanwhile."""
    wait_seconds = parts.policy.limits.thread_wait_seconds
    with ExitStack() as locks:
        for thread_id in sorted(thread_ids):
            locks.enter_context(parts.ledger.hold_thread(thread_id, scope, wait_seconds))
        yield


def _empty_sqlite_logs(parts: Wiring) -> None:
    """Empty the write-ahead logs of a SQLite ledger and its saver, which still hold erased text."""
    database = parts.ledger.db
    if database.is_sqlite:
        for path in (database.path, checkpoints.sqlite_file(database)):
            if path.exists():
                database.empty_log(path)
