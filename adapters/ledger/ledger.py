"""The ledger: what must outlive any process, checkpoint or replica."""

import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any

from sqlalchemy import Table, exists, select

from hindgate.adapters.ledger import tables
from hindgate.adapters.ledger.audit import AuditLog
from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.effects import EffectStore
from hindgate.adapters.ledger.model_lines import ModelLines
from hindgate.adapters.ledger.open_reviews import OpenReviews, search_columns
from hindgate.adapters.ledger.prompt_logs import PromptLogStore
from hindgate.adapters.ledger.reviews import ReviewStore
from hindgate.adapters.ledger.tables import prompt_logs, refused, replies, under_way
from hindgate.adapters.ledger.thread_copies import Copies
from hindgate.adapters.ledger.threads import Threads
from hindgate.adapters.ledger.under_way import UnderWay
from hindgate.core.audit import Entry, Record
from hindgate.core.case import Reply
from hindgate.core.errors import ConfigError, ConflictError
from hindgate.core.protocols import Hold
from hindgate.core.reviews import Event, Review
from hindgate.core.runtime import waiting
from hindgate.core.values import Frozen, Scope

_REPLIES_KEPT_SECONDS = 30 * 86400
_TABLES_WITH_SCOPE = (
    tables.reviews,
    tables.events,
    tables.effects,
    tables.outbox,
    replies,
    refused,
    under_way,
    prompt_logs,
    tables.model_lines,
)


class SqlLedger(ReviewStore, EffectStore, PromptLogStore):
    """The ledger in SQLite or PostgreSQL: reviews, effects, replies, threads and the audit log.

    Args:
        url: `sqlite:///PATH` or `postgresql://HOST/NAME`.
        migrate: Whether to create or upgrade the tables. If not, old ones raise `ConfigError`.
        lease_seconds: How long a thread stays held after the process that holds it has died.
    """

    def __init__(self, url: str, *, migrate: bool = True, lease_seconds: float = 10) -> None:
        self.db = Database(url)
        self.audit = AuditLog(self.db)
        self.threads = Threads(self.db, lease_seconds)
        self.copies = Copies(self.db)
        self.under_way = UnderWay(self.db)
        self.model_lines = ModelLines(self.db)
        self.waiting = OpenReviews(self.db)
        self._just_queued = deque(maxlen=1000)
        if self.db.revision() != tables.REVISION:
            if not migrate:
                raise ConfigError("the ledger's tables are missing or out of date; run `hindgate migrate`")
            self.db.migrate()

    def hold_thread(self, thread_id: str, scope: Scope, wait: float) -> AbstractContextManager[Hold]:
        """Return a blocking context that keeps every request off a thread.

        Entering it waits up to `wait` seconds for the request that has the thread.
        """
        return waiting.blocking_context(waiting.locked(lambda: self.threads.hold(thread_id, scope), wait))

    def record(self, *records: Record) -> None:
        """Append the records to the audit log, in one transaction."""
        self.audit.append(*records)

    def denials(self, agent: str, tool: str, scope: Scope | None, since: datetime, most: int) -> Sequence[Entry]:
        """Return an agent's denials for a tool, newest first.

        With no `scope`, those of all scopes.
        """
        return self.audit.recent_denials(agent, tool, scope, since, most)

    def thread_ids(self, scope: Scope) -> list[str]:
        query = select(tables.threads.c.id).filter_by(scope=scope.key)
        return [row.id for row in self.db.rows(query)]

    def stored_reply(self, scope: Scope, request_id: str, request_digest: str) -> Reply | None:
        """Return the reply that a request has had already, or None.

        Raises `ConflictError` if the id was used with another digest, so that a reused id cannot
        fetch another request's answer.
        """
        query = select(replies.c.asked, replies.c.body).filter_by(scope=scope.key, request_id=request_id)
        rows = self.db.rows(query)
        if not rows:
            return None
        if rows[0].asked != request_digest:
            raise ConflictError("this request id was used for another message or thread; send a new id")
        return Reply.model_validate_json(rows[0].body)

    def store_reply(self, scope: Scope, request_id: str, request_digest: str, reply: Reply) -> None:
        """Keep a reply for a retry of its request. If the request has one already, that stays."""
        row = {
            "scope": scope.key,
            "request_id": request_id,
            "asked": request_digest,
            "at": time.time(),
            "body": reply.model_dump_json(),
        }
        with self.db.write() as connection:
            connection.execute(self.db.insert(replies).on_conflict_do_nothing(), row)

    def note_crossed_reply(self, scope: Scope, request_id: str) -> None:
        """Note that a request predates the next reply, so that its retry is no answer to that."""
        row = {"scope": scope.key, "request_id": request_id, "at": time.time()}
        with self.db.write() as connection:
            connection.execute(self.db.insert(refused).on_conflict_do_nothing(), row)

    def has_crossed_reply(self, scope: Scope, request_id: str) -> bool:
        """Return whether a request was noted as sent before a reply, and so is no answer to it."""
        query = select(refused.c.at).filter_by(scope=scope.key, request_id=request_id)
        return self.db.scalar(query) is not None

    def drop_old_replies(self) -> None:
        """Delete the stored replies, notes of early requests and prompt logs that are 30 days old."""
        with self.db.write() as connection:
            for table in (replies, refused, prompt_logs):
                connection.execute(table.delete().where(table.c.at < time.time() - _REPLIES_KEPT_SECONDS))

    def erase(self, scope: Scope, thread_ids: Sequence[str] | None = None) -> None:
        """Delete a scope's rows, open reviews and queued notes too, and erase its audit payloads.

        Checkpoints are the caller's to delete, and `thread_ids` are the threads that it has dealt
        with (by default, all). Any other thread keeps its row, as does one with a listed copy. Its
        checkpoints can then still be found, and no other scope can take it.
        """
        threads = tables.threads
        if thread_ids is None:
            thread_ids = self.thread_ids(scope)
        with self.db.write(numbered=True) as connection:
            for table in _TABLES_WITH_SCOPE:
                connection.execute(table.delete().where(table.c.scope == scope.key))
            has_a_copy = exists().where(tables.copies.c.thread_id == threads.c.id)
            is_erased = (threads.c.scope == scope.key) & threads.c.id.in_(thread_ids) & ~has_a_copy
            connection.execute(threads.delete().where(is_erased))
            self.audit.erase_within(connection, scope)

    def rewrite(self, scope: Scope, change: Callable[[Any], Any], erased_requests: Collection[str]) -> None:
        """Erase text from a scope's replies, reviews, events, paused requests and audit payloads.

        `change` takes each, and gives it back without that text. A payload that it would alter is
        erased whole if its request's id is in `erased_requests`.
        """
        erased_numbers = []
        new_payloads = {}
        for logged in self.audit.entries(scope=scope, with_payloads=True):
            payload = change(logged.payload)
            if payload == logged.payload:
                continue
            if logged.entry.correlation_id in erased_requests:
                erased_numbers.append(logged.number)
            else:
                new_payloads[logged.number] = payload
        self._rewrite_table(replies, Reply, scope, change)
        self._rewrite_table(tables.reviews, Review, scope, change)
        self._rewrite_table(tables.events, Event, scope, change)
        self.under_way.rewrite(scope, change)
        with self.db.write(numbered=True) as connection:
            self.audit.erase_within(connection, scope, erased_numbers)
            self.audit.rewrite_within(connection, scope, new_payloads)

    def _rewrite_table(self, table: Table, model: type[Frozen], scope: Scope, change: Callable[[Any], Any]) -> None:
        """Apply `change` to the `model` in each of a scope's rows, and store those that it alters."""
        for row in self.db.rows(select(table).where(table.c.scope == scope.key)):
            stored = model.model_validate_json(row.body)
            changed = change(stored)
            if changed == stored:
                continue
            values = {"body": changed.model_dump_json()}
            if isinstance(changed, Review):
                values |= search_columns(changed)
            same_key = [column == getattr(row, column.name) for column in table.primary_key]
            with self.db.write() as connection:
                connection.execute(table.update().where(*same_key).values(values))

    def close(self) -> None:
        self.db.close()
