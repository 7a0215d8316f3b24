"""The outbox's table: notes that are bound for memory."""

import json
import time
from collections import deque
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, exists, func, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import effects, outbox, threads
from hindgate.adapters.ledger.threads import NAME_CHARS
from hindgate.core.evidence import Note
from hindgate.core.values import Scope


class QueueStore:
    db: Database
    _just_queued: deque[str]

    def _attended(self, chars: int = NAME_CHARS) -> ColumnElement[bool]:
        """Whether the request that claimed an effect is still running. With twice the `chars`: that very step of it."""
        return exists().where(
            threads.c.id == effects.c.thread_id,
            func.substr(threads.c.holder, 1, chars) == func.substr(effects.c.holder, 1, chars),
            threads.c.held_until >= self.db.now,
        )

    def _queue(self, connection: Connection, id: str, scope: Scope, note: Note) -> None:
        body = json.dumps([scope.model_dump(), note.model_dump(mode="json")])
        row = {"id": id, "scope": scope.key, "at": time.time(), "body": body}
        connection.execute(self.db.insert(outbox).on_conflict_do_update(index_elements=["id"], set_=row), row)

    def queue(self, scope: Scope, note: Note) -> None:
        assert note.document_id
        with self.db.write() as connection:
            self._queue(connection, note.document_id, scope, note)
        self._just_queued.append(note.document_id)

    def queued_for(self, scope: Scope) -> list[tuple[str, Note]]:
        """Oldest first."""
        query = select(outbox.c.id, outbox.c.body).where(outbox.c.scope == scope.key).order_by(outbox.c.at)
        return [(id, Note.model_validate(json.loads(body)[1])) for id, body in self.db.rows(query)]

    def queued(self, limit: int) -> list[tuple[str, Scope, Note]]:
        """One note that this process has just queued, then any that no running request will deliver.

        Those go to the back as they are handed out, so that concurrent callers do not all deliver the same few.
        """
        try:
            own = self._just_queued.popleft()
        except IndexError:
            own = ""
        is_own = outbox.c.id == own
        attended = exists().where(effects.c.key == outbox.c.id, self._attended())
        query = select(outbox.c.id, outbox.c.body).where(is_own | ~attended).order_by(is_own.desc(), outbox.c.at)
        rows = self.db.rows(query.limit(limit))
        for id in [row.id for row in rows if row.id != own]:
            self.requeue(id)
        parsed = ((id, *json.loads(body)) for id, body in rows)
        return [(id, Scope.model_validate(scope), Note.model_validate(note)) for id, scope, note in parsed]

    def requeue(self, id: str) -> None:
        """Send a note to the back, so that one which memory refuses holds up no other."""
        with self.db.write() as connection:
            connection.execute(outbox.update().where(outbox.c.id == id).values(at=time.time()))

    def unqueue(self, scope: Scope, document_id: str) -> None:
        """Keep an outcome that is to be forgotten from reaching memory afterwards."""
        with self.db.write() as connection:
            connection.execute(
                outbox.delete().where(outbox.c.scope == scope.key, "action-" + outbox.c.id == document_id)
            )

    def dequeue(self, ids: Sequence[str]) -> list[str]:
        """The ids that were still queued. One that was not has been delivered twice, or forgotten."""
        with self.db.write() as connection:
            return list(connection.scalars(outbox.delete().where(outbox.c.id.in_(ids)).returning(outbox.c.id)))
