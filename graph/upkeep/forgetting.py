"""Forgetting a scope or one document: in memory, the ledger and the threads' checkpoints."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from langgraph.checkpoint.base import BaseCheckpointSaver

from hindgate.adapters.ledger import checkpoints
from hindgate.core.case import Case
from hindgate.core.errors import ConflictError
from hindgate.core.values import Scope
from hindgate.graph.compiled import GatedGraph, parts_of, saver_of
from hindgate.graph.state import State, case_of
from hindgate.policies.memory.erasing import Traces
from hindgate.wiring.parts import Wiring

Saver = BaseCheckpointSaver[Any] | None
_ROUNDS = 3


def forget(scope: Scope, document_id: str | None, graph: GatedGraph) -> bool:
    parts, saver = parts_of(graph), saver_of(graph)
    found = _document(scope, document_id, saver, parts) if document_id is not None else _scope(scope, saver, parts)
    database = parts.ledger.db
    for path in (database.path, checkpoints.sqlite_file(database)) if database.is_sqlite else ():
        if path.exists():
            database.empty_log(path)
    return found


@contextmanager
def _held(thread_ids: list[str], scope: Scope, parts: Wiring) -> Iterator[None]:
    with ExitStack() as held:
        for id in sorted(thread_ids):
            held.enter_context(parts.ledger.hold_thread(id, scope, parts.policy.limits.thread_wait_seconds))
        yield


def _scope(scope: Scope, saver: Saver, parts: Wiring) -> bool:
    """A request that starts meanwhile may have read what is being forgotten, so its thread goes in the next round."""
    found = False
    for _ in range(_ROUNDS):
        thread_ids = parts.ledger.thread_ids(scope)
        with _held(thread_ids, scope, parts):
            if saver:
                for id in thread_ids:
                    saver.delete_thread(id)
            parts.ledger.erase(scope, thread_ids)
        found = parts.memory().forget(scope, None) or found or bool(thread_ids)
        if not parts.ledger.thread_ids(scope):
            return found
    raise ConflictError("this user keeps sending requests, whose threads are left; stop them, and forget again")


def _document(scope: Scope, document_id: str, saver: Saver, parts: Wiring) -> bool:
    """Memory goes first, so that no new request reads it. The audit log goes last: it says what to look for."""
    ledger = parts.ledger
    ledger.unqueue(scope, document_id)
    found, traces = parts.memory().forget(scope, document_id), Traces(document_id)
    thread_ids = ledger.thread_ids(scope)
    with _held(thread_ids, scope, parts):
        for logged in ledger.audit.entries(scope=scope, with_payloads=True):
            if logged.payload and "case" in logged.payload:
                traces.add(Case.model_validate(logged.payload["case"]))
        for review in ledger.reviews(scope, only_open=False):
            traces.add(review.case, review.settlement.text if review.settlement else None)
        for id in thread_ids:
            for stored in saver.list({"configurable": {"thread_id": id}}) if saver and not parts.host else ():
                if "evidence" in (state := stored.checkpoint["channel_values"]):
                    traces.add(case_of(cast(State, state)))
        if not traces.own:
            return found
        for id in thread_ids:
            if saver and (last := saver.get_tuple({"configurable": {"thread_id": id}})):
                checkpoints.keep_only(saver, last, traces.removed_from)
        ledger.rewrite(scope, traces.removed_from)
    return True
