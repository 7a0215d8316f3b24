"""Permissions for writes, their atomic claim, and the outbox of outcomes bound for memory."""

import json
import time
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime

from sqlalchemy import ColumnElement, case, exists, func, or_, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import effects, outbox, threads, turns
from hindgate.adapters.ledger.threads import NAME_CHARS, Threads
from hindgate.adapters.ledger.turns import SqlTurn
from hindgate.core.errors import ConflictError
from hindgate.core.evidence import Note
from hindgate.core.protocols import Turn
from hindgate.core.reviews import TIMED_OUT, Effect
from hindgate.core.values import Scope

_UNSETTLED = ("running", "unknown", "abandoned")
_ABANDONED = {"status": "unknown", "result": TIMED_OUT, "error": "timeout"}


class EffectStore:
    db: Database
    threads: Threads
    _just_queued: deque[str]

    def take_turn(self, scope: Scope, seconds: float) -> AbstractContextManager[Turn]:
        return SqlTurn(self.db, scope, seconds)

    def end_turn(self, effect: Effect) -> None:
        with self.db.write() as connection:
            connection.execute(turns.delete().where(turns.c.scope == effect.scope.key, turns.c.effect == effect.key))

    def _attended(self, chars: int = NAME_CHARS) -> ColumnElement[bool]:
        """Whether the request that claimed an effect is still running. With twice the `chars`: that very step of it."""
        return exists().where(
            threads.c.id == effects.c.thread_id,
            func.substr(threads.c.holder, 1, chars) == func.substr(effects.c.holder, 1, chars),
            threads.c.held_until >= self.db.now,
        )

    def _effects(self, *where: ColumnElement[bool]) -> list[Effect]:
        row = effects.c
        status = case(((row.status == "running") & ~self._attended(2 * NAME_CHARS), "unknown"), else_=row.status)
        untold = (row.status == "executed") & ~row.told & ~self._attended()
        with self.db.read() as connection:
            rows = connection.execute(select(row.body, status, untold).where(*where).order_by(row.expires_at)).all()
        return [
            Effect.model_validate_json(body).model_copy(
                update=_ABANDONED if now == "abandoned" else {"status": now, "untold": bool(lost)}
            )
            for body, now, lost in rows
        ]

    def effects(self, call_hash: str) -> list[Effect]:
        return self._effects(effects.c.call_hash == call_hash)

    def effects_near(self, scope: Scope, thread_id: str, call_hash: str = "") -> list[Effect]:
        row = effects.c
        near = or_(row.thread_id == thread_id, row.call_hash == call_hash, ~row.told, row.status.in_(_UNSETTLED))
        return self._effects(row.scope == scope.key, near)

    def unknown_effects(self) -> list[Effect]:
        return [e for e in self._effects(effects.c.status.in_(_UNSETTLED)) if e.status == "unknown"]

    def untold_effects(self) -> list[Effect]:
        return [effect for effect in self._effects(~effects.c.told) if effect.untold]

    def mark_told(self, keys: Sequence[str]) -> None:
        with self.db.write() as connection:
            connection.execute(effects.update().where(effects.c.key.in_(keys)).values(told=True))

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

    def claim(self, effect: Effect, now: datetime, turn: Turn) -> bool:
        assert isinstance(turn, SqlTurn)
        row, holder = effects.c, self.threads.holders.get(effect.thread_id)
        live = (row.key == effect.key) & (row.status == "permitted") & (row.expires_at > now.timestamp())
        claim = effects.update().where(live & (row.version == effect.version)).values(status="running", holder=holder)
        still_held = exists().where(threads.c.id == effect.thread_id, threads.c.holder == holder)
        with self.db.write() as connection:
            if not connection.execute(claim).rowcount:
                return False
            if not connection.scalar(select(still_held)) or not turn.start(connection, effect.key):
                raise ConflictError("this request was out of touch for too long, and another took over; try again")
        return True

    def conclude(self, effect: Effect, outcome: Note | None, *, first_hand: bool = False) -> None:
        values = {
            "status": effect.status,
            "expires_at": effect.expires_at.timestamp(),
            "body": effect.model_dump_json(),
            "told": effect.status != "executed",
        }
        update = effects.update().where(effects.c.key == effect.key).values(values)
        open_to_it = effects.c.status != effect.status if first_hand else effects.c.status.in_(_UNSETTLED)
        with self.db.write() as connection:
            if connection.execute(update.where(open_to_it)).rowcount and outcome:
                body = json.dumps([effect.scope.model_dump(), outcome.model_dump(mode="json")])
                row = {"id": effect.key, "scope": effect.scope.key, "at": time.time(), "body": body}
                connection.execute(self.db.insert(outbox).on_conflict_do_update(index_elements=["id"], set_=row), row)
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
