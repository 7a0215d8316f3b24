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
from hindgate.adapters.ledger.open_reviews import Waiting, columns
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
_OF_A_SCOPE = (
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
    def __init__(self, url: str, *, migrate: bool = True, lease_seconds: float = 10) -> None:
        self.db = Database(url)
        self.audit = AuditLog(self.db)
        self.threads = Threads(self.db, lease_seconds)
        self.copies = Copies(self.db)
        self.under_way = UnderWay(self.db)
        self.model_lines = ModelLines(self.db)
        self.waiting = Waiting(self.db)
        self._just_queued = deque(maxlen=1000)
        if self.db.revision() != tables.REVISION:
            if not migrate:
                raise ConfigError("the ledger's tables are missing or out of date; run `hindgate migrate`")
            self.db.migrate()

    def hold_thread(self, thread_id: str, scope: Scope, wait: float) -> AbstractContextManager[Hold]:
        """For code that blocks: keep every request off a thread, after waiting for the one that has it."""
        return waiting.blocking_context(waiting.locked(lambda: self.threads.hold(thread_id, scope), wait))

    def record(self, *records: Record) -> None:
        self.audit.append(*records)

    def denials(self, agent: str, tool: str, scope: Scope | None, since: datetime, most: int) -> Sequence[Entry]:
        return self.audit.recent(agent, tool, scope, since, most)

    def thread_ids(self, scope: Scope) -> list[str]:
        return [row.id for row in self.db.rows(select(tables.threads.c.id).filter_by(scope=scope.key))]

    def stored_reply(self, scope: Scope, request_id: str, asked: str) -> Reply | None:
        """`asked` is a digest of the request, so that a reused id cannot fetch another's answer."""
        found = self.db.rows(select(replies.c.asked, replies.c.body).filter_by(scope=scope.key, request_id=request_id))
        if found and found[0].asked != asked:
            raise ConflictError("this request id was used for another message or thread; send a new id")
        return Reply.model_validate_json(found[0].body) if found else None

    def store_reply(self, scope: Scope, request_id: str, asked: str, reply: Reply) -> None:
        row = {"scope": scope.key, "request_id": request_id, "asked": asked, "at": time.time()}
        with self.db.write() as connection:
            connection.execute(
                self.db.insert(replies).on_conflict_do_nothing(), {**row, "body": reply.model_dump_json()}
            )

    def note_early(self, scope: Scope, request_id: str) -> None:
        row = {"scope": scope.key, "request_id": request_id, "at": time.time()}
        with self.db.write() as connection:
            connection.execute(self.db.insert(refused).on_conflict_do_nothing(), row)

    def was_early(self, scope: Scope, request_id: str) -> bool:
        return self.db.scalar(select(refused.c.at).filter_by(scope=scope.key, request_id=request_id)) is not None

    def drop_old_replies(self) -> None:
        """And the prompt logs of threads that have been idle for as long."""
        with self.db.write() as connection:
            for table in (replies, refused, prompt_logs):
                connection.execute(table.delete().where(table.c.at < time.time() - _REPLIES_KEPT_SECONDS))

    def erase(self, scope: Scope, thread_ids: Sequence[str] | None = None) -> None:
        """Remove all that the ledger holds of a scope: open reviews, queued writes and audit payloads too.

        A thread that still has a copy, or is not among any given `thread_ids`, keeps its row. Its checkpoints can
        then still be found, and no other scope can take it.
        """
        threads, thread_ids = tables.threads, self.thread_ids(scope) if thread_ids is None else thread_ids
        with self.db.write(numbered=True) as connection:
            for table in _OF_A_SCOPE:
                connection.execute(table.delete().where(table.c.scope == scope.key))
            has_a_copy = exists().where(tables.copies.c.thread_id == threads.c.id)
            gone = (threads.c.scope == scope.key) & threads.c.id.in_(thread_ids) & ~has_a_copy
            connection.execute(threads.delete().where(gone))
            self.audit.erase_within(connection, scope)

    def rewrite(self, scope: Scope, change: Callable[[Any], Any], erased_requests: Collection[str]) -> None:
        """Change a scope's replies, reviews, events, paused requests and audit payloads. Some payloads are erased."""
        erased, rewritten = [], {}
        for logged in self.audit.entries(scope=scope, with_payloads=True):
            if (payload := change(logged.payload)) == logged.payload:
                continue
            if logged.entry.correlation_id in erased_requests:
                erased.append(logged.number)
            else:
                rewritten[logged.number] = payload
        kinds: dict[Table, type[Frozen]] = {replies: Reply, tables.reviews: Review, tables.events: Event}
        for table, kind in kinds.items():
            for row in self.db.rows(select(table).where(table.c.scope == scope.key)):
                if (changed := change(stored := kind.model_validate_json(row.body))) != stored:
                    same = [column == getattr(row, column.name) for column in table.primary_key]
                    more = columns(changed) if isinstance(changed, Review) else {}
                    with self.db.write() as connection:
                        connection.execute(table.update().where(*same).values(body=changed.model_dump_json(), **more))
        self.under_way.rewrite(scope, change)
        with self.db.write(numbered=True) as connection:
            self.audit.erase_within(connection, scope, erased)
            self.audit.rewrite_within(connection, scope, rewritten)

    def close(self) -> None:
        self.db.close()
