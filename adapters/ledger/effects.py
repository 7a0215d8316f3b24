"""Permissions for writes, their atomic claim, and the outbox of outcomes bound for memory."""

import json
import time
from collections import deque
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, case, exists, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import effects, outbox, threads
from hindgate.adapters.ledger.threads import Threads
from hindgate.core.evidence import Note
from hindgate.core.reviews import Effect
from hindgate.core.values import Scope

_UNSETTLED = ("running", "unknown")


class EffectStore:
    db: Database
    threads: Threads
    _just_queued: deque[str]

    def _attended(self) -> ColumnElement[bool]:
        """Whether the request that claimed an effect is still running."""
        return exists().where(
            threads.c.id == effects.c.thread_id,
            threads.c.holder == effects.c.holder,
            threads.c.held_until >= self.threads.now(),
        )

    def _effects(self, where: ColumnElement[bool]) -> list[Effect]:
        status = case(((effects.c.status == "running") & ~self._attended(), "unknown"), else_=effects.c.status)
        with self.db.read() as connection:
            rows = connection.execute(select(effects.c.body, status).where(where))
            return [Effect.model_validate_json(body).model_copy(update={"status": now}) for body, now in rows]

    def effects(self, call_hash: str) -> list[Effect]:
        return self._effects(effects.c.call_hash == call_hash)

    def unknown_effects(self) -> list[Effect]:
        return [e for e in self._effects(effects.c.status.in_(_UNSETTLED)) if e.status == "unknown"]

    def permit(self, effect: Effect) -> None:
        row = {
            "version": effect.version,
            "expires_at": effect.expires_at.timestamp(),
            "body": effect.model_dump_json(),
        }
        permit = (
            self.db.insert(effects)
            .values(
                key=effect.key,
                scope=effect.scope.key,
                thread_id=effect.thread_id,
                call_hash=effect.call.hash(effect.scope),
                status="permitted",
                **row,
            )
            .on_conflict_do_update(index_elements=["key"], set_=row, where=effects.c.status == "permitted")
        )
        with self.db.write() as connection:
            connection.execute(permit)

    def claim(self, key: str, version: str, now: datetime) -> Effect | None:
        row = effects.c
        live = (row.key == key) & (row.status == "permitted") & (row.expires_at > now.timestamp())
        holder = select(threads.c.holder).where(threads.c.id == row.thread_id).scalar_subquery()
        claim = effects.update().where(live & (row.version == version)).values(status="running", holder=holder)
        with self.db.write() as connection:
            body = connection.scalar(claim.returning(row.body))
        return Effect.model_validate_json(body) if body else None

    def conclude(self, effect: Effect, outcome: Note | None) -> None:
        values = {
            "status": effect.status,
            "expires_at": effect.expires_at.timestamp(),
            "body": effect.model_dump_json(),
        }
        unsettled = (effects.c.key == effect.key) & effects.c.status.in_(_UNSETTLED)
        with self.db.write() as connection:
            if connection.execute(effects.update().where(unsettled).values(values)).rowcount and outcome:
                body = json.dumps([effect.scope.model_dump(), outcome.model_dump(mode="json")])
                row = {"id": effect.key, "scope": effect.scope.key, "at": time.time(), "body": body}
                connection.execute(outbox.insert(), row)
        if outcome:
            self._just_queued.append(effect.key)

    def queued(self, limit: int) -> list[tuple[str, Scope, Note]]:
        """One outcome that this process has just queued, then any that no running request will deliver.

        Those go to the back as they are handed out, so that concurrent callers do not all deliver the same few.
        """
        try:
            own = self._just_queued.popleft()
        except IndexError:
            own = ""
        is_own = outbox.c.id == own
        attended = exists().where(effects.c.key == outbox.c.id, self._attended())
        query = select(outbox.c.id, outbox.c.body).where(is_own | ~attended).order_by(is_own.desc(), outbox.c.at)
        with self.db.read() as connection:
            rows = connection.execute(query.limit(limit)).all()
        for id in [row.id for row in rows if row.id != own]:
            self.requeue(id)
        parsed = ((id, *json.loads(body)) for id, body in rows)
        return [(id, Scope.model_validate(scope), Note.model_validate(note)) for id, scope, note in parsed]

    def requeue(self, id: str) -> None:
        """Send an outcome to the back, so that one which memory refuses holds up no other."""
        with self.db.write() as connection:
            connection.execute(outbox.update().where(outbox.c.id == id).values(at=time.time()))

    def dequeue(self, ids: Sequence[str]) -> list[str]:
        """The ids that were still queued. One that was not has been delivered twice, or forgotten."""
        with self.db.write() as connection:
            return list(connection.scalars(outbox.delete().where(outbox.c.id.in_(ids)).returning(outbox.c.id)))
