"""The ledger: what must outlive any process, checkpoint or replica."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime

from sqlalchemy import select

from hindgate.adapters.ledger import tables
from hindgate.adapters.ledger.audit import AuditLog
from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.effects import EffectStore
from hindgate.adapters.ledger.reviews import ReviewStore
from hindgate.adapters.ledger.tables import replies
from hindgate.adapters.ledger.threads import Threads
from hindgate.core.audit import Entry, Record
from hindgate.core.case import Reply
from hindgate.core.errors import ConfigError, ConflictError
from hindgate.core.values import Scope

_REPLIES_KEPT_SECONDS = 30 * 86400


class SqlLedger(ReviewStore, EffectStore):
    def __init__(self, url: str, *, migrate: bool = True, lease_seconds: float = 10) -> None:
        self.db = Database(url)
        self.audit = AuditLog(self.db)
        self.threads = Threads(self.db, lease_seconds)
        self._just_queued = deque()
        if self.db.revision() != tables.REVISION:
            if not migrate:
                raise ConfigError("the ledger's tables are missing or out of date; run `hindgate migrate`")
            self.db.migrate()

    def hold_thread(self, thread_id: str, scope: Scope, wait: float) -> AbstractContextManager[None]:
        return self.threads.hold(thread_id, scope, wait)

    def thread_scope(self, thread_id: str) -> Scope | None:
        return self.threads.scope(thread_id)

    def record(self, record: Record) -> None:
        self.audit.append(record)

    def denials(self, agent: str, tool: str, scope: Scope | None, since: datetime, most: int) -> Sequence[Entry]:
        return self.audit.recent(agent, tool, scope, since, most)

    def thread_ids(self, scope: Scope) -> list[str]:
        with self.db.read() as connection:
            return list(connection.scalars(select(tables.threads.c.id).where(tables.threads.c.scope == scope.key)))

    def stored_reply(self, scope: Scope, request_id: str, asked: str) -> Reply | None:
        """`asked` is a digest of the request, so that a reused id cannot fetch another's answer."""
        same = (replies.c.scope == scope.key) & (replies.c.request_id == request_id)
        with self.db.read() as connection:
            row = connection.execute(select(replies.c.asked, replies.c.body).where(same)).first()
        if row is not None and row.asked != asked:
            raise ConflictError("this request id was used for another message or thread; send a new id")
        return Reply.model_validate_json(row.body) if row else None

    def store_reply(self, scope: Scope, request_id: str, asked: str, reply: Reply) -> None:
        row = {"scope": scope.key, "request_id": request_id, "asked": asked, "at": time.time()}
        with self.db.write() as connection:
            connection.execute(
                self.db.insert(replies).on_conflict_do_nothing(), {**row, "body": reply.model_dump_json()}
            )

    def drop_old_replies(self) -> None:
        with self.db.write() as connection:
            connection.execute(replies.delete().where(replies.c.at < time.time() - _REPLIES_KEPT_SECONDS))

    def erase(self, scope: Scope) -> None:
        """Remove all that the ledger holds of a scope: open reviews, queued writes and audit payloads too."""
        scoped = (tables.reviews, tables.events, tables.effects, tables.outbox, replies, tables.threads)
        with self.db.write() as connection:
            for table in scoped:
                connection.execute(table.delete().where(table.c.scope == scope.key))
            self.audit.erase_within(connection, scope)
        if self.db.is_sqlite:  # the write-ahead log still holds the old pages
            with self.db.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.db.engine.dispose()
