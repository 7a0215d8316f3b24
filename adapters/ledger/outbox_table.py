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
    """The part of `SqlLedger` that queues notes for memory.

    Attributes:
        _just_queued: The ids that this process has queued, and has yet to hand out.
    """

    db: Database
    _just_queued: deque[str]

    def _is_request_running(self, chars: int = NAME_CHARS) -> ColumnElement[bool]:
        """Return the SQL condition that the request which claimed an effect still holds its thread.

        `chars` is how much of the holder's name has to match. With twice the default, it has to be
        the same step of that request.
        """
        return exists().where(
            threads.c.id == effects.c.thread_id,
            func.substr(threads.c.holder, 1, chars) == func.substr(effects.c.holder, 1, chars),
            threads.c.held_until >= self.db.now,
        )

    def _queue(self, connection: Connection, id: str, scope: Scope, note: Note) -> None:
        """Queue a note in the caller's transaction, in place of any with the same id."""
        body = json.dumps([scope.model_dump(), note.model_dump(mode="json")])
        row = {"id": id, "scope": scope.key, "at": time.time(), "body": body}
        upsert = self.db.insert(outbox).on_conflict_do_update(index_elements=["id"], set_=row)
        connection.execute(upsert, row)

    def queue(self, scope: Scope, note: Note) -> None:
        """Queue a note for memory, under its `document_id`."""
        assert note.document_id
        with self.db.write() as connection:
            self._queue(connection, note.document_id, scope, note)
        self._just_queued.append(note.document_id)

    def queued_for(self, scope: Scope) -> list[tuple[str, Note]]:
        """Return a scope's queued notes as `(id, note)`, oldest first."""
        query = select(outbox.c.id, outbox.c.body).where(outbox.c.scope == scope.key).order_by(outbox.c.at)
        notes = []
        for id, body in self.db.rows(query):
            _, note = json.loads(body)
            notes.append((id, Note.model_validate(note)))
        return notes

    def queued(self, limit: int) -> list[tuple[str, Scope, Note]]:
        """Return up to `limit` notes to deliver, as `(id, scope, note)`.

        First comes one that this process has just queued, then any that no running request will
        deliver. Those go to the back, so that concurrent callers do not all deliver the same few.
        """
        try:
            own_id = self._just_queued.popleft()
        except IndexError:
            own_id = ""
        is_own = outbox.c.id == own_id
        has_running_request = exists().where(effects.c.key == outbox.c.id, self._is_request_running())
        query = select(outbox.c.id, outbox.c.body).where(is_own | ~has_running_request)
        rows = self.db.rows(query.order_by(is_own.desc(), outbox.c.at).limit(limit))
        for row in rows:
            if row.id != own_id:
                self.requeue(row.id)
        notes = []
        for id, body in rows:
            scope, note = json.loads(body)
            notes.append((id, Scope.model_validate(scope), Note.model_validate(note)))
        return notes

    def requeue(self, id: str) -> None:
        """Send a note to the back of the queue, so that one which memory refuses holds up no other."""
        with self.db.write() as connection:
            connection.execute(outbox.update().where(outbox.c.id == id).values(at=time.time()))

    def unqueue(self, scope: Scope, document_id: str) -> None:
        """Drop an action's queued outcome, so that it does not reach memory once forgotten."""
        # An outcome is queued under its effect's key, and stored as the document `action-KEY`.
        is_the_outcome = "action-" + outbox.c.id == document_id
        with self.db.write() as connection:
            connection.execute(outbox.delete().where(outbox.c.scope == scope.key, is_the_outcome))

    def dequeue(self, ids: Sequence[str]) -> list[str]:
        """Remove notes from the queue, and return the ids that were still in it.

        One that was not has been delivered twice, or forgotten.
        """
        delete = outbox.delete().where(outbox.c.id.in_(ids)).returning(outbox.c.id)
        with self.db.write() as connection:
            return list(connection.scalars(delete))
