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
from hindgate.graph.upkeep import copies
from hindgate.nodes.memory import documents
from hindgate.policies.memory.erasure import Traces
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
_ROUNDS = 3
_TO_ERASE = TypeAdapter(list[Traces])


def forget_scope(scope: Scope, graph: GatedGraph, erased_elsewhere: bool) -> bool:
    """Erase all of a scope, and return whether there was anything. Raises `ProviderError` if a thread is left.

    A thread that is left stays the scope's, so that a later call finds it and nobody else is admitted to it. A request
    that starts meanwhile may have read what is being forgotten, so its thread goes in the next round.
    """
    parts, found = parts_of(graph), False
    for _ in range(_ROUNDS):
        thread_ids = parts.ledger.thread_ids(scope)
        with _held(thread_ids, scope, parts):
            left, unfound = _delete_threads(thread_ids, scope, graph, erased_elsewhere)
            parts.ledger.erase(scope, thread_ids)
        found = parts.memory().forget(scope, None) or found or bool(thread_ids)
        if set(parts.ledger.thread_ids(scope)) <= {copy.thread_id for copy in [*left, *unfound]}:
            break
    else:
        raise ConflictError("this user keeps sending requests, whose threads are left; stop them, and forget again")
    if unfound:
        fix = "if another agent has a checkpointer of its own, forget through it too"
        log.warning("older_threads_not_found", thread_ids=[copy.thread_id for copy in unfound], fix=fix)
    _finish(left, parts)
    return found


def _delete_threads(
    thread_ids: Sequence[str], scope: Scope, graph: GatedGraph, erased_elsewhere: bool
) -> tuple[copies.Left, list[Copy]]:
    """Return the copies that are left, and those of older threads that no saver here has."""
    parts = parts_of(graph)
    with copies.ledgers_saver(graph) as beside_ledger:
        copies.update_list(thread_ids, scope, graph, beside_ledger)
        if beside_ledger:
            for thread_id in thread_ids:
                beside_ledger.delete_thread(thread_id)
    listed = [copy for copy in parts.ledger.copies.of_scope(scope) if copy.thread_id in thread_ids]
    unfound = [copy for copy in listed if copy.saver == UNKNOWN]
    located = [copy for copy in listed if copy.saver != UNKNOWN and not copy.is_refused]
    left = copies.erase(located, lambda saver, copy: savers.delete_thread(saver, copy.stored_as), scope, parts)
    left |= copies.still_refused([copy for copy in listed if copy.is_refused], parts)
    if erased_elsewhere:
        left, unfound = {}, []
    for copy in listed:
        if copy not in left and copy not in unfound:
            parts.ledger.copies.remove(copy)
    return left, unfound


def forget_documents(scope: Scope, document_ids: Sequence[str], graph: GatedGraph, erased_elsewhere: bool) -> bool:
    """Erase documents in order, and return whether there was anything. Raises `ProviderError` if a thread is left.

    Memory goes first, so that no new request reads them. The audit log goes last: it says what to look for.
    """
    parts = parts_of(graph)
    memory, every_trace, in_memory = parts.memory(), [Traces(id) for id in document_ids], set()
    for traces in every_trace:
        parts.ledger.unqueue(scope, traces.document_id)
        for fact in documents.every_fact(memory, scope, traces.document_id):
            traces.add_text(fact.text)
        if memory.forget(scope, traces.document_id):
            in_memory.add(traces.document_id)

    thread_ids = parts.ledger.thread_ids(scope)
    with _held(thread_ids, scope, parts), copies.ledgers_saver(graph) as beside_ledger:
        parts.ledger.drop_prompt_logs(scope)
        copies.update_list(thread_ids, scope, graph, beside_ledger)
        for case, rewrite in _cases(thread_ids, scope, graph):
            for traces in every_trace:
                traces.add(case, scope, rewrite)
        every_trace = [traces for traces in every_trace if traces.own]
        # An earlier call that left a copy has been to the others already.
        unfinished = set().union(*map(_documents_in, parts.ledger.copies.of_scope(scope))) - in_memory
        _note_to_erase([traces for traces in every_trace if traces.document_id not in unfinished], scope, parts)
        for traces in every_trace:
            if beside_ledger:
                for thread_id in thread_ids:
                    checkpoints.rewrite_thread(beside_ledger, thread_id, traces.removed_from)
            parts.ledger.rewrite(scope, traces.removed_from, traces.requests)
        left = _erase_as_noted(scope, parts, erased_elsewhere)

    _finish({copy: reason for copy, reason in left.items() if _documents_in(copy) & set(document_ids)}, parts)
    return bool(in_memory or every_trace or unfinished & set(document_ids))


def _cases(thread_ids: Sequence[str], scope: Scope, graph: GatedGraph) -> Iterator[tuple[Case, str | None]]:
    """Yield each stored state of the scope's requests, with any text that an operator sent in place of its draft."""
    parts, saver = parts_of(graph), saver_of(graph)
    for logged in parts.ledger.audit.entries(scope=scope, with_payloads=True):
        if logged.payload and "case" in logged.payload:
            yield Case.model_validate(logged.payload["case"]), None
    for review in parts.ledger.reviews(scope, only_open=False):
        yield review.case, review.settlement.text if review.settlement else None
    if saver is None or parts.host:
        return
    for thread_id in thread_ids:
        for stored in saver.list({"configurable": {"thread_id": thread_id}}):
            state = stored.checkpoint["channel_values"]
            if "evidence" in state and isinstance(state.get("request"), Request):
                yield case_of(cast(State, state)), None


def _to_erase(copy: Copy) -> list[Traces]:
    return _TO_ERASE.validate_json(copy.to_erase or "[]")


def _documents_in(copy: Copy) -> set[str]:
    """Return the ids of the documents that are yet to be erased from a copy."""
    return {traces.document_id for traces in _to_erase(copy)}


def _note_to_erase(every_trace: Sequence[Traces], scope: Scope, parts: Wiring) -> None:
    """Keep beside each copy what to erase from it, since the audit log will no longer say."""
    for copy in parts.ledger.copies.of_scope(scope):
        needs_a_look = parts.settings.audit_days or savers.registered(copy.saver, parts.ledger.db)
        new = [traces for traces in every_trace if needs_a_look or copy.thread_id in traces.threads]
        if new and copy.saver != UNKNOWN and not copy.is_refused:
            parts.ledger.copies.set_to_erase(copy, _TO_ERASE.dump_json([*_to_erase(copy), *new]).decode())


def _erase_as_noted(scope: Scope, parts: Wiring, erased_elsewhere: bool) -> copies.Left:
    """Erase from each copy what this call, or an earlier one, has noted. Returns the copies that are left."""

    def erase_one(saver: Saver, copy: Copy) -> None:
        for traces in _to_erase(copy):
            checkpoints.rewrite_thread(saver, copy.stored_as, traces.removed_from)

    noted = [copy for copy in parts.ledger.copies.of_scope(scope) if copy.to_erase]
    left = copies.erase(noted, erase_one, scope, parts)
    if erased_elsewhere:
        left = {}
    for copy in noted:
        if copy not in left:
            parts.ledger.copies.set_to_erase(copy, "")
    return left


@contextmanager
def _held(thread_ids: Sequence[str], scope: Scope, parts: Wiring) -> Iterator[None]:
    with ExitStack() as held:
        for id in sorted(thread_ids):
            held.enter_context(parts.ledger.hold_thread(id, scope, parts.policy.limits.thread_wait_seconds))
        yield


def _finish(left: copies.Left, parts: Wiring) -> None:
    """Empty the write-ahead logs of a SQLite ledger, and raise if anything is left."""
    database = parts.ledger.db
    if database.is_sqlite:
        for path in (database.path, checkpoints.sqlite_file(database)):
            if path.exists():
                database.empty_log(path)
    if left:
        raise copies.error_for(left)
